package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"primed/internal/journal"
	"primed/internal/journal/postgres"
	"primed/internal/journal/postgres/pgtest"
	"primed/schema"
)

// brief is the lease of a node that a test lets die. The others have the default, which no test outlasts.
const brief = 400 * time.Millisecond

var database pgtest.Shared

func TestMain(m *testing.M) {
	defer database.Close()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%.2000s", diff)
	}
}

func fails(t *testing.T, err error, kind schema.Kind, cause error) {
	t.Helper()
	if schema.KindOf(err) != kind || cause != nil && !errors.Is(err, cause) {
		t.Fatalf("got %v, want kind %s because %v", err, kind, cause)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what)
		}
	}
}

func ended(t *testing.T, ctx context.Context) {
	t.Helper()
	eventually(t, "a context to end", func() bool { return ctx.Err() != nil })
}

func sql(t *testing.T, url, statements string) string {
	t.Helper()
	rows, err := pgtest.Exec(url, statements)
	check(t, err)
	return rows
}

func join(t *testing.T, config postgres.Config) *postgres.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), config)
	check(t, err)
	t.Cleanup(store.Close)
	return store
}

// pair returns the URL of an empty database, and two nodes on it.
func pair(t *testing.T) (url string, a, b *postgres.Store) {
	t.Parallel()
	url = database.URL(t)
	return url, join(t, postgres.Config{URL: url, Address: "ws://a"}), join(t, postgres.Config{URL: url, Address: "ws://b"})
}

func behindProxy(t *testing.T, url string, lease time.Duration) (*postgres.Store, *pgtest.Proxy) {
	proxy, err := pgtest.NewProxy(url)
	check(t, err)
	t.Cleanup(proxy.Close)
	return join(t, postgres.Config{URL: proxy.URL, Lease: lease, Address: "ws://far"}), proxy
}

// begin claims a session and writes its id to it.
func begin(t *testing.T, store *postgres.Store, id, parent string) journal.Medium {
	t.Helper()
	medium, err := store.Claim(id, true)
	check(t, err)
	check(t, medium.Append([]byte(id), false))
	medium.Touch(schema.SessionInfo{Cwd: "/project", Parent: parent})
	return medium
}

// text returns the journal of the session "s".
func text(t *testing.T, store *postgres.Store) string {
	t.Helper()
	view, err := store.View("s")
	check(t, err)
	data, err := io.ReadAll(view)
	check(t, err)
	return string(data)
}

// ownerOf returns the address of the node that a session is located at, or "none".
func ownerOf(t *testing.T, store *postgres.Store, id string) string {
	t.Helper()
	node, err := store.Locate(t.Context(), id)
	check(t, err)
	if node == nil {
		return "none"
	}
	return node.Address
}

func freed(t *testing.T, url, id string) {
	t.Helper()
	eventually(t, id+" to be free", func() bool {
		return sql(t, url, "SELECT count(owner) FROM primed_sessions WHERE id = '"+id+"'") == "0"
	})
}

func due(t *testing.T, store *postgres.Store, limit int) string {
	t.Helper()
	ids, err := store.Due(t.Context(), limit)
	check(t, err)
	return strings.Join(ids, " ")
}

func TestNodesThatStartTogetherOnAnEmptyDatabaseAllJoin(t *testing.T) {
	t.Parallel()
	url := database.URL(t)
	var starting sync.WaitGroup
	for range 6 {
		starting.Go(func() {
			if store, err := postgres.Open(t.Context(), postgres.Config{URL: url}); err != nil {
				t.Error(err)
			} else {
				t.Cleanup(store.Close)
			}
		})
	}
	starting.Wait()
	same(t, sql(t, url, "SELECT count(*), (SELECT count(*) FROM primed_schema) FROM primed_nodes"), "6|1")
}

func TestNewerTablesAreRefused(t *testing.T) {
	url, _, _ := pair(t)
	sql(t, url, "UPDATE primed_schema SET version = version + 1")
	err := errorOf(postgres.Open(t.Context(), postgres.Config{URL: url}))
	fails(t, err, schema.Storage, nil)
	same(t, strings.HasSuffix(err.Error(), "upgrade primed"), true)
}

// asNewRole returns a URL for a role that may use the tables and nothing else, and its name.
func asNewRole(t *testing.T, url string) (string, string) {
	role := sql(t, url, "SELECT current_schema()")
	sql(t, url, fmt.Sprintf(`CREATE ROLE %[1]s LOGIN; GRANT USAGE ON SCHEMA %[1]s TO %[1]s;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %[1]s TO %[1]s`, role))
	return strings.Replace(url, "primed@", role+"@", 1), role
}

func TestARefusedWriteIsAnErrorThatWritesNothingAndKeepsTheLease(t *testing.T) {
	url, _, _ := pair(t)
	limited, role := asNewRole(t, url)
	store := join(t, postgres.Config{URL: limited})
	medium := begin(t, store, "s", "")
	sql(t, url, "REVOKE INSERT ON primed_chunks FROM "+role)
	same(t, strings.Contains(fmt.Sprint(medium.Append([]byte("-refused"), false)), "permission denied"), true)
	sql(t, url, "GRANT INSERT ON primed_chunks TO "+role)
	check(t, medium.Append([]byte("-taken"), false))
	same(t, text(t, store), "s-taken")
}

func TestCommitsAreNeverAsynchronousAndNeverWeakened(t *testing.T) {
	url, _, _ := pair(t)
	sql(t, url, "ALTER TABLE primed_chunks ADD committed text DEFAULT current_setting('synchronous_commit')")
	for _, level := range []string{"off", "remote_apply"} {
		begin(t, join(t, postgres.Config{URL: url + "&synchronous_commit=" + level}), level, "")
	}
	same(t, sql(t, url, "SELECT committed FROM primed_chunks ORDER BY session"), "on\nremote_apply")
}

func TestNoErrorShowsThePassword(t *testing.T) {
	t.Parallel()
	parsed, err := url.Parse(database.URL(t))
	check(t, err)
	for _, form := range []string{
		"postgres://absent:tulip@HOST/postgres", "postgres://absent@HOST/postgres?password=tulip", "postgres://u:tulip@HOST/db?sslmode=perhaps",
		"postgres://u:tulip/x@HOST/db", "postgres://u:x@tulip@HOST/db?sslmode=perhaps", "postgres://u:%zztulip@HOST/db", "postgres://u:tulip",
		"postgres://HOST/db?password=x&tulip", "user=u password=tulip", "mysql://u:tulip@HOST/db",
	} {
		err := errorOf(postgres.Open(t.Context(), postgres.Config{URL: strings.Replace(form, "HOST", parsed.Host, 1)}))
		if schema.KindOf(err) == "" || strings.Contains(err.Error(), "tulip") {
			t.Errorf("%s: got %v", form, err)
		}
	}
	same(t, postgres.Password("postgres://u:a%2Fb@"+parsed.Host+"/db"), "a/b")
}

func TestAListingNamesOtherOwnersAndHidesWhatWasNeverWritten(t *testing.T) {
	_, a, b := pair(t)
	begin(t, a, "theirs", "")
	begin(t, b, "mine", "")
	check(t, errorOf(a.Claim("empty", true)))
	var got []string
	for listed, err := range b.Recent("", "") {
		check(t, err)
		if got = append(got, listed.ID); listed.Owner != nil {
			got = append(got, listed.Owner.Address)
		}
	}
	same(t, got, []string{"mine", "theirs", "ws://a"})
	fails(t, errorOf(b.View("empty")), schema.NotFound, nil)
}

func TestACursorFromElsewhereIsInvalid(t *testing.T) {
	_, a, _ := pair(t)
	for _, cursor := range []string{"x", "12", "12:name", "1:2:3", "-1:2", "9223372036854775807:1"} {
		var got error
		for _, got = range a.Recent("", cursor) {
			break
		}
		fails(t, got, schema.Invalid, nil)
	}
}

func TestAJournalThatIsReplacedDuringAReadIsNotFound(t *testing.T) {
	_, a, b := pair(t)
	fill := func() journal.Medium {
		medium := begin(t, a, "s", "")
		check(t, medium.Append(make([]byte, 10_000), false))
		return medium
	}
	first := fill()
	view, err := b.View("s")
	check(t, err)
	check(t, first.Remove())
	fill()
	fails(t, errorOf(io.ReadAll(view)), schema.NotFound, nil)
}

func TestAJournalThatCannotBeReadWholeIsNotCutShort(t *testing.T) {
	url, a, _ := pair(t)
	medium, err := a.Claim("s", true)
	check(t, err)
	check(t, medium.Append([]byte(`{"type":"session","version":3,"id":"s"}`+"\n"+`{"type":"label","label":"`+strings.Repeat("x", 600_000)+`"}`+"\n"), false))
	medium.Release()
	sql(t, url, "DELETE FROM primed_chunks WHERE start > 500000")
	before := sql(t, url, "SELECT size FROM primed_sessions")
	_, _, err = journal.Open(a, "s", "")
	same(t, strings.Contains(fmt.Sprint(err), "the database has"), true)
	same(t, sql(t, url, "SELECT size FROM primed_sessions"), before)
}
