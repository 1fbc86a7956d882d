package journal_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"primed/internal/journal"
	"primed/internal/journal/postgres"
	"primed/internal/journal/postgres/pgtest"
	"primed/schema"
)

var database pgtest.Shared

func TestMain(m *testing.M) {
	defer database.Close()
	m.Run()
}

func inDatabase(t *testing.T) *postgres.Store {
	store, err := postgres.Open(t.Context(), postgres.Config{URL: database.URL(t)})
	check(t, err)
	t.Cleanup(store.Close)
	return store
}

// eachStore runs a test on an empty store of each kind.
func eachStore(t *testing.T, test func(*testing.T, journal.Store)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { t.Parallel(); test(t, &journal.Memory{}) })
	t.Run("files", func(t *testing.T) { t.Parallel(); test(t, journal.NewFiles(t.TempDir(), "")) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, inDatabase(t)) })
}

func claim(t *testing.T, store journal.Store, id string) journal.Medium {
	t.Helper()
	medium, err := store.Claim(id, true)
	check(t, err)
	return medium
}

func kindOf[T any](_ T, err error) schema.Kind { return schema.KindOf(err) }

func TestAJournalThatDoesNotExistIsNotFound(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		same(t, kindOf(store.Claim("j", false)), schema.NotFound)
		same(t, kindOf(store.View("j")), schema.NotFound)
		log, _, err := journal.Open(store, "j", "/project")
		check(t, err)
		same(t, kindOf(journal.Describe(store, "j")), schema.NotFound)
		check(t, log.Close(time.Time{}))
		same(t, kindOf(store.Claim("j", false)), schema.NotFound)
	})
}

func TestAJournalHasOneClaimAtATime(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		put(t, store, []byte("x"))
		won := make(chan journal.Medium, 8)
		var claimants sync.WaitGroup
		for range cap(won) {
			claimants.Go(func() {
				if medium, err := store.Claim("j", false); err == nil {
					won <- medium
				} else if schema.KindOf(err) != schema.InUse {
					t.Error(err)
				}
			})
		}
		claimants.Wait()
		same(t, len(won), 1)
		(<-won).Release()
		claim(t, store, "j").Release()
	})
}

func TestAViewKeepsTheLengthThatItHadWhenItWasMade(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		medium := claim(t, store, "j")
		defer medium.Release()
		check(t, medium.Append([]byte("before"), false))
		view, err := store.View("j")
		check(t, err)
		defer view.Close()
		own := medium.View()
		check(t, medium.Append([]byte(" and after"), true))
		for _, view := range []journal.View{view, own} {
			text, err := io.ReadAll(view)
			check(t, err)
			same(t, string(text), "before")
		}
	})
}

func TestAnyBytesReadBackFromAnyOffsetAfterAppendsAndCuts(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		noise := rand.NewChaCha8([32]byte{})
		random, medium := rand.New(noise), claim(t, store, "j")
		defer medium.Release()
		var want []byte
		for i, size := range []int{1, 256 << 10, 0, 5000, 256<<10 + 1, 3, 6 << 20, 70_000, 256<<10 - 1, 2} {
			data := make([]byte, size) // with NUL, and what is not UTF-8
			_, _ = noise.Read(data)
			check(t, medium.Append(data, false))
			if want = append(want, data...); i%3 == 1 {
				want = want[:len(want)-random.IntN(size+1)]
				check(t, medium.Truncate(int64(len(want))))
			}
		}
		same(t, bytes.Equal(bytesOf(t, store), want), true)
		view := medium.View()
		var readers sync.WaitGroup
		for range 24 {
			at := random.IntN(len(want))
			got := make([]byte, min(random.IntN(400_000), len(want)-at))
			readers.Go(func() {
				if _, err := view.ReadAt(got, int64(at)); err != nil || !bytes.HasPrefix(want[at:], got) {
					t.Errorf("%d bytes at %d differ: %v", len(got), at, err)
				}
			})
		}
		readers.Wait()
	})
}

func TestADeletedJournalsIDBeginsAfresh(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		check(t, journal.Delete(put(t, store, []byte("the first, and longer")), "j"))
		same(t, kindOf(store.View("j")), schema.NotFound)
		medium := claim(t, store, "j")
		defer medium.Release()
		check(t, medium.Append([]byte("second"), false))
		same(t, string(bytesOf(t, store)), "second")
	})
}

func TestPagesListEachJournalOfAFolderOnceInOrderOfUse(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		want := map[string][]string{}
		for i := range 1500 { // for files, past the size of one read of the index, and of a rebuild
			number := i * i % 701
			id, folder := fmt.Sprint("journal-", number), []string{"/project", "/other"}[min(number%9, 1)]
			medium := claim(t, store, id)
			if medium.View().Size() == 0 {
				check(t, medium.Append([]byte("\n"), false))
			}
			medium.Touch(schema.SessionInfo{Cwd: folder})
			medium.Release()
			for _, cwd := range []string{folder, ""} {
				want[cwd] = slices.Insert(slices.DeleteFunc(want[cwd], func(other string) bool { return other == id }), 0, id)
			}
		}
		for cwd := range want {
			var got []string
			for cursor, more := "", true; more; {
				more = false
				for listed, err := range store.Recent(cwd, cursor) {
					check(t, err)
					if got, cursor = append(got, listed.ID), listed.Cursor; len(got)%150 == 30 {
						more = true
						break
					}
				}
			}
			same(t, got, want[cwd])
		}
	})
}
