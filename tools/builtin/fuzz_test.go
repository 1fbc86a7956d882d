package builtin

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"
)

// edited is the edit tool without the disk, whose syncs would leave time for few inputs.
func edited(t *testing.T, file string, edit replacement) (string, error) {
	doc := newDocument(file)
	changes, err := plan(t.Context(), doc.text, []replacement{edit})
	if err != nil {
		return "", err
	}
	want, _ := udiff.Apply(doc.text, changes)
	if shown, err := udiff.Apply(doc.text, joinByLine(doc.text, changes)); err != nil || shown != want {
		t.Fatalf("the changes %v are shown as %q, %v", changes, shown, err)
	}
	return string(doc.splice(changes)), nil
}

// gist is what is left of a text without all that a near match may overlook.
func gist(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf || strings.ContainsRune(" \t\r'\"-", r) {
			return -1
		}
		return r
	}, text)
}

func FuzzEdit(f *testing.F) {
	f.Add("one\r\ntwo\r\nthree\n", "one\ntwo", "one\n2\n")
	f.Add("say(“hi”) \t\nx – y\n", "(\"hi\")\nx - y", "(\"hi\")\nx + y")
	f.Add("caf\xe9\nn = 1", "caf\uFFFD\nn = 1", "caf\uFFFD\nn = 2")
	f.Add("aaa\r\n", "aa", "🙂")
	f.Add("\xff\xfea\x00\x00\xd8\n\x00b\x00!", "\nb", "c")
	f.Fuzz(func(t *testing.T, file, old, fresh string) {
		if old == "" || !utf8.ValidString(old) || !utf8.ValidString(fresh) {
			return // no call can carry these
		}
		edit := replacement{old, fresh}
		got, err := edited(t, file, edit)
		if utf16Order([]byte(file)) != nil {
			if err == nil && len(got)%2 != len(file)%2 {
				t.Fatalf("half a unit was lost or gained: %q", got)
			}
			return
		}
		start, end, missed := newFinder(file, 1).find(old)
		if from, to, err := newFinder(file, indexedFrom).find(old); from != start || to != end || fmt.Sprint(err) != fmt.Sprint(missed) {
			t.Fatalf("an index finds %d to %d, %v, and a search %d to %d, %v", from, to, err, start, end, missed)
		}
		if err == nil {
			middle, before := strings.CutPrefix(got, file[:start])
			middle, after := strings.CutSuffix(middle, file[end:])
			if !before || !after || gist(file[start:end]) != gist(old) || gist(middle) != gist(fresh) {
				t.Fatalf("the match is %q, and the file became %q", file[start:end], got)
			}
		}
		agreesWithReplace(t, file, edit, got, err)
		if utf8.ValidString(file) && !strings.Contains(old, "\uFEFF") {
			wide := func(text string) string { return string(document{order: binary.BigEndian}.encode(nil, "\uFEFF"+text)) }
			if inWide, wideErr := edited(t, wide(file), edit); (err == nil) != (wideErr == nil) || err == nil && inWide != wide(got) {
				t.Fatalf("in UTF-8: %q, %v\nin UTF-16: %q, %v", got, err, inWide, wideErr)
			}
		}
	})
}

// agreesWithReplace holds an edit whose text is in the file, line ends aside, against strings.Replace.
func agreesWithReplace(t *testing.T, file string, edit replacement, got string, err error) {
	plain := strings.NewReplacer("\r\n", "\n").Replace
	text, old, fresh := plain(file), plain(edit.Old), plain(edit.New)
	at := strings.Index(text, old)
	if at < 0 {
		return
	}
	if refuse := at != strings.LastIndex(text, old) || old == fresh; refuse != (err != nil) {
		t.Fatalf("got %q, %v", got, err)
	}
	want := strings.Replace(text, old, fresh, 1)
	if strings.Contains(text+fresh, "\r") { // a lone CR may come to stand before a line feed
		got, want = strings.ReplaceAll(got, "\r", ""), strings.ReplaceAll(want, "\r", "")
	}
	if err == nil && plain(got) != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestANearMatchOverlooksOnlyTheSpaceAtALinesEnd(t *testing.T) {
	trailing := regexp.MustCompile(`[ \t\r]+\n`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[ab \t\r\né’]{0,30}`).Draw(t, "text")
		if got, want := newView(text, foldLookalikes).text, strings.ReplaceAll(trailing.ReplaceAllString(text, "\n"), "’", "'"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
