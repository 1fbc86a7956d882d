package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"primed/internal/journal"
	"primed/schema"
)

type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t failer, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%.2000s", diff)
	}
}

func said(text string) *schema.Entry {
	return schema.MessageEntry("", &schema.Message{Role: schema.RoleUser, Content: schema.Text(text)})
}

func saidIn(entries []*schema.Entry) []string {
	texts := []string{}
	for _, e := range entries {
		if e.Message != nil {
			texts = append(texts, e.Message.Content.Text())
		}
	}
	return texts
}

func collect(t failer, entries iter.Seq2[*schema.Entry, error]) []*schema.Entry {
	t.Helper()
	all := []*schema.Entry{}
	for e, err := range entries {
		check(t, err)
		all = append(all, e)
	}
	return all
}

func seqsOf(entries []*schema.Entry) []int64 {
	seqs := []int64{}
	for _, e := range entries {
		seqs = append(seqs, e.Seq)
	}
	return seqs
}

func bytesOf(t failer, store journal.Store) []byte {
	t.Helper()
	view, err := store.View("j")
	check(t, err)
	defer view.Close()
	data := make([]byte, view.Size())
	_, err = view.ReadAt(data, 0)
	check(t, err)
	return data
}

// put replaces a store's journal "j" with these bytes.
func put(t failer, store journal.Store, data []byte) journal.Store {
	t.Helper()
	medium, err := store.Claim("j", true)
	check(t, err)
	check(t, medium.Truncate(0))
	check(t, medium.Append(data, false))
	medium.Release()
	return store
}

func holding(t failer, data []byte) journal.Store { return put(t, &journal.Memory{}, data) }

// written returns the bytes of a closed journal of these messages.
func written(t failer, texts ...string) []byte {
	t.Helper()
	store := &journal.Memory{}
	log, _, err := journal.Open(store, "j", "/project")
	check(t, err)
	for _, text := range texts {
		check(t, log.Append(said(text)))
	}
	check(t, log.Close(time.Time{}))
	return bytesOf(t, store)
}

// reopenCut checks a store whose journal is the first cut bytes of whole, which holds texts.
func reopenCut(t failer, store journal.Store, whole []byte, cut int, texts []string) {
	// A line that lacks only its line feed is whole. The first two are the header and the opening.
	lines := bytes.Count(whole[:min(cut+1, len(whole))], []byte("\n"))
	want := slices.Clone(texts[:min(max(lines-2, 0), len(texts))])
	log, entries, err := journal.Open(store, "j", "/project")
	if err != nil {
		t.Fatalf("cut at %d: %v", cut, err)
	}
	same(t, saidIn(entries), want)
	next := said("next")
	check(t, log.Append(next))
	check(t, log.Close(time.Time{}))
	if unclosed := lines >= 2 && lines < len(texts)+3; unclosed && next.Seq <= int64(len(texts)+2) {
		t.Fatalf("cut at %d: seq %d may have been announced before", cut, next.Seq)
	}

	log, entries, err = journal.Open(store, "j", "")
	check(t, err)
	same(t, saidIn(journal.Branch(entries)), append(want, "next"))
	check(t, log.Close(time.Time{}))
	kept := bytes.Join(bytes.SplitAfter(whole, []byte("\n"))[:lines], nil)
	if !bytes.HasPrefix(bytesOf(t, store), kept) {
		t.Fatalf("cut at %d: the whole lines before the cut have changed", cut)
	}
}

func TestAJournalCutAtAnyByteKeepsEveryWholeEntryAndGoesOn(t *testing.T) {
	t.Parallel()
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", "😀", "\n", `"`, `\`, "}", `"}]}}`, "\u2028", "\x00"}), 1, 6)
	text := rapid.Map(pieces, func(pieces []string) string { return strings.Join(pieces, "") })
	for seed := range 12 {
		texts := rapid.SliceOfN(text, 1, 4).Example(seed)
		whole := written(t, texts...)
		for cut := range len(whole) + 1 {
			reopenCut(t, holding(t, whole[:cut]), whole, cut, texts)
		}
	}
}

func TestEachStoreKeepsEveryWholeEntryOfAJournalCutInOrNearTheEndOfALine(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		texts := []string{"één\n}"}
		whole := written(t, texts...)
		for cut := range len(whole) + 1 {
			if cut%16 == 0 || bytes.ContainsAny(whole[max(cut-2, 0):min(cut+2, len(whole))], "\né") {
				reopenCut(t, put(t, store, whole[:cut]), whole, cut, texts)
			}
		}
	})
}

func TestReadAfterASeqAgreesWithAScanFromTheStart(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) { readsAgree(t, t, &journal.Memory{}) })
}

func TestEachStoreReadsAfterASeqAsItDoesFromTheStart(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		for seed := range 10 {
			rapid.Custom(func(random *rapid.T) bool { readsAgree(t, random, store); return true }).Example(seed)
		}
	})
}

func readsAgree(t failer, random *rapid.T, store journal.Store) {
	put(t, store, nil)
	for range rapid.IntRange(1, 3).Draw(random, "writers") {
		medium, err := store.Claim("j", true)
		check(t, err)
		log, _, err := journal.Open(claimed{store, medium}, "j", "/project")
		check(t, err)
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 3, 40, 400, 4000}), 1, 8).Draw(random, "sizes") {
			check(t, log.Append(said(strings.Repeat(`{"seq":1}`+"\n", size))))
		}
		if rapid.Bool().Draw(random, "foreign line") {
			check(t, medium.Append([]byte(`{"type":"label","data":{"seq":2}}`+"\n\n"), false))
		}
		medium.Release() // as a crash would
	}
	all := seqsOf(collect(t, journal.Read(store, "j", 0)))
	for range 4 {
		after := rapid.SampledFrom(all).Draw(random, "seq") + rapid.Int64Range(-1, 1).Draw(random, "off")
		want := slices.DeleteFunc(slices.Clone(all), func(seq int64) bool { return seq <= after })
		same(t, seqsOf(collect(t, journal.Read(store, "j", after))), want)
	}
}

// claimed gives a log a claim that the test keeps a hold of.
type claimed struct {
	journal.Store
	medium journal.Medium
}

func (c claimed) Claim(string, bool) (journal.Medium, error) { return c.medium, nil }

func TestDamageOnAnyEndedLineIsReportedWithItsNumberAndChangesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, store journal.Store) {
		lines := strings.SplitAfter(string(written(t, "one", "two")), "\n")
		for at := range len(lines) - 1 {
			for _, spoilt := range []string{lines[at][:30], "\x00\x00\x00", "[]", `{"id":"no type"}`} {
				data := []byte(strings.Join(slices.Concat(lines[:at], []string{spoilt + "\n"}, lines[at+1:]), ""))
				_, _, err := journal.Open(put(t, store, data), "j", "/project")
				if known, ok := errors.AsType[*schema.Error](err); !ok || known.Kind != schema.Storage || known.Line != at+1 {
					t.Errorf("line %d as %q: got %v", at+1, spoilt, err)
				}
				same(t, bytesOf(t, store), data)
			}
		}
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	_, _, err := journal.Open(holding(t, bytes.Replace(written(t, "one"), []byte(`"version":3`), []byte(`"version":4`), 1)), "j", "")
	if !strings.Contains(fmt.Sprint(err), "upgrade primed") {
		t.Errorf("got %v", err)
	}
}

func TestAJournalHasOneWriterAndTheOtherIsToldWho(t *testing.T) {
	state := t.TempDir()
	log, _, err := journal.Open(journal.NewFiles(state, ""), "j", "/project")
	check(t, err)
	check(t, log.Append(said("one")))
	_, _, err = journal.Open(journal.NewFiles(state, ""), "j", "")
	same(t, schema.KindOf(err), schema.InUse)
	same(t, strings.Contains(err.Error(), fmt.Sprint("process ", os.Getpid())), true)
	check(t, log.Close(time.Time{}))
	check(t, journal.Delete(journal.NewFiles(state, ""), "j"))
}

func TestAnOwnerFindsTheJournalsThatItLeftOpenOrUnfinished(t *testing.T) {
	state := t.TempDir()
	for id, due := range map[string]time.Time{"finished": {}, "unfinished": time.Now(), "open": {}} {
		log, _, err := journal.Open(journal.NewFiles(state, "mine"), id, "/project")
		check(t, err)
		check(t, log.Append(said("one")))
		if id != "open" {
			check(t, log.Close(due))
		}
	}
	for owner, want := range map[string][]string{"mine": {"open", "unfinished"}, "other": nil} {
		marked, err := journal.NewFiles(state, owner).Marked()
		check(t, err)
		same(t, marked, want)
	}
}

func TestMarksOutlastTheIndexAndNeedNone(t *testing.T) {
	state := t.TempDir()
	files := journal.NewFiles(state, "mine")
	before, _, err := journal.Open(files, "before", "/project")
	check(t, err)
	check(t, before.Append(said("one")))
	after, _, err := journal.Open(files, "after", "/project")
	check(t, err)
	check(t, os.Remove(filepath.Join(state, "index")))
	check(t, os.Remove(filepath.Join(state, "index.lock")))
	check(t, after.Append(said("one")))
	marked, err := files.Marked()
	check(t, err)
	same(t, marked, []string{"after", "before"})
}
