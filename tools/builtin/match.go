package builtin

import (
	"fmt"
	"index/suffixarray"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"primed/tools"
)

// A fold takes the next piece of text and returns its length, and the one character that it counts as, if not itself.
type fold func(text string) (size int, as string)

func foldNothing(text string) (int, string) { return len(text), "" }

func foldLineEnds(text string) (int, string) {
	switch i := strings.Index(text, "\r\n"); {
	case i == 0:
		return 2, "\n"
	case i > 0:
		return i, ""
	}
	return len(text), ""
}

// foldLookalikes ignores what a model cannot see or seldom copies: space at a
// line's end, typographic quotes, dashes and spaces, and bytes that are not UTF-8.
func foldLookalikes(text string) (int, string) {
	if blank := len(text) - len(strings.TrimLeft(text, " \t\r")); blank > 0 {
		if strings.HasPrefix(text[blank:], "\n") {
			return blank + 1, "\n"
		}
		return blank, ""
	}
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r < utf8.RuneSelf:
		size = plainStart(text)
	case r == utf8.RuneError && size == 1:
		for size < len(text) && text[size] >= utf8.RuneSelf {
			if _, next := utf8.DecodeRuneInString(text[size:]); next > 1 {
				break
			}
			size++
		}
		return size, "\uFFFD"
	case '‘' <= r && r <= '‛':
		return size, "'"
	case '“' <= r && r <= '‟':
		return size, `"`
	case '‐' <= r && r <= '―' || r == '−':
		return size, "-"
	case unicode.Is(unicode.Zs, r):
		return size, " "
	}
	return size, ""
}

// plainStart measures the ASCII that text begins with, up to the space at a line's end. Its first byte is no such space.
func plainStart(text string) (size int) {
	for i := 0; i < len(text) && text[i] < utf8.RuneSelf && (text[i] != '\n' || size == i); i++ {
		if c := text[i]; c != ' ' && c != '\t' && c != '\r' {
			size = i + 1
		}
	}
	return size
}

// A view is a folded text, and the way back to its source. It has the source's lines.
type view struct {
	text   string
	shifts []shift
}

// A shift pairs the offsets just after a folded piece.
type shift struct{ view, source int32 }

func newView(source string, next fold) view {
	var text strings.Builder
	var shifts []shift
	copied := 0
	for at := 0; at < len(source); {
		size, as := next(source[at:])
		if as != "" {
			text.WriteString(source[copied:at])
			text.WriteString(as)
			copied = at + size
			shifts = append(shifts, shift{int32(text.Len()), int32(copied)})
		}
		at += size
	}
	if copied == 0 {
		return view{text: source}
	}
	text.WriteString(source[copied:])
	return view{text.String(), shifts}
}

func (v view) source(offset int) int {
	i := sort.Search(len(v.shifts), func(i int) bool { return int(v.shifts[i].view) > offset })
	if i == 0 {
		return offset
	}
	return offset + int(v.shifts[i-1].source-v.shifts[i-1].view)
}

// A finder locates text in a file, by the strictest of its comparisons that finds it at all.
type finder struct {
	text  string
	folds []fold
	views []func() searcher
}

// A searcher is a view, with an index if it is searched often enough to repay one.
type searcher struct {
	view
	index *suffixarray.Index
}

// indexedFrom is how many searches cost about as much as an index.
const indexedFrom = 500

// places returns up to two offsets of wanted.
func (s searcher) places(wanted string) []int {
	if s.index != nil {
		return s.index.Lookup([]byte(wanted), 2)
	}
	first := strings.Index(s.text, wanted)
	if first < 0 {
		return nil
	}
	if gap := strings.Index(s.text[first+1:], wanted); gap >= 0 {
		return []int{first, first + 1 + gap}
	}
	return []int{first}
}

func newFinder(text string, searches int) *finder {
	// foldNothing is for text that ends between a CR and its LF.
	f := &finder{text: text, folds: []fold{foldLineEnds, foldNothing, foldLookalikes}}
	for _, next := range f.folds {
		f.views = append(f.views, sync.OnceValue(func() searcher {
			s := searcher{view: newView(text, next)}
			if searches >= indexedFrom {
				s.index = suffixarray.New([]byte(s.text))
			}
			return s
		}))
	}
	return f
}

// find returns the one place of wanted, or says why there is not exactly one.
func (f *finder) find(wanted string) (start, end int, err error) {
	for i, next := range f.folds {
		within, folded := f.views[i](), newView(wanted, next).text
		switch at := within.places(folded); len(at) {
		case 1:
			return within.source(at[0]), within.source(at[0] + len(folded)), nil
		case 2:
			return 0, 0, ambiguity(within.text, folded)
		}
	}
	line, similar := nearest(f.text, wanted)
	if similar == "" {
		return 0, 0, fmt.Errorf("was not found, nor anything like it; read the file again")
	}
	similar = tools.Head(similar, 40, len(similar)) // a cut within a line could halve a secret, so that is left to the runner
	return 0, 0, fmt.Errorf("was not found. The nearest text is at line %d:\n%s", line, strings.TrimRight(similar, "\r\n"))
}

func ambiguity(text, wanted string) error {
	const listed = 8
	places := strings.Count(text, wanted)
	step := len(wanted)
	if places == 1 { // they overlap
		places, step = 2, 1
	}
	var lines []string
	for from := 0; len(lines) < min(places, listed); {
		at := from + strings.Index(text[from:], wanted)
		lines = append(lines, fmt.Sprint(lineOf(text, at)))
		from = at + step
	}
	if places > listed {
		lines = append(lines, "...")
	}
	return fmt.Errorf("matches %d places, at lines %s; add some of the text around the one that you mean", places, strings.Join(lines, ", "))
}

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
