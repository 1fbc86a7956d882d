// Package columns measures, cuts and wraps text by the columns that it takes on a terminal.
//
// Escape sequences take none, and neither they nor graphemes are ever split.
package columns

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	tabWidth = 3
	reset    = "\x1b[0m"
	keycap   = "\ufe0f\u20e3"
)

// A cell is a grapheme or an escape sequence.
type cell struct {
	text   string
	width  int
	escape bool
}

// cells yields each cell with its offset.
func cells(text string) iter.Seq2[int, cell] {
	return func(yield func(int, cell) bool) {
		for at := 0; at < len(text); {
			c := firstCell(text[at:])
			if !yield(at, c) {
				return
			}
			at += len(c.text)
		}
	}
}

func firstCell(text string) cell {
	switch first := text[0]; {
	case first == '\x1b':
		return cell{text: text[:escapeLength(text)], escape: true}
	case first == '\t':
		return cell{text: "\t", width: tabWidth}
	case first >= ' ' && first <= '~' && (len(text) == 1 || text[1] < utf8.RuneSelf):
		return cell{text: text[:1], width: 1}
	}
	grapheme, _, width, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	if strings.HasSuffix(grapheme, keycap) {
		width = 2
	}
	return cell{text: grapheme, width: width}
}

// escapeLength measures the sequence that text begins with. Of an unfinished one, only the escape character counts.
func escapeLength(text string) int {
	if len(text) < 3 {
		return 1
	}
	body := text[2:]
	switch text[1] {
	case '[':
		if i := strings.IndexFunc(body, func(r rune) bool { return r < ' ' || r > '?' }); i >= 0 && body[i] >= '@' && body[i] <= '~' {
			return i + 3
		}
	case ']', '_':
		switch i := strings.IndexAny(body, "\a\x1b"); {
		case i >= 0 && body[i] == '\a':
			return i + 3
		case i >= 0 && strings.HasPrefix(body[i:], "\x1b\\"):
			return i + 4
		}
	}
	return 1
}

// Width returns the columns that text takes. A tab takes three.
func Width(text string) (width int) {
	for _, c := range cells(text) {
		width += c.width
	}
	return width
}

// Plain returns text without its escape sequences.
func Plain(text string) string { return only(text, false) }

func only(text string, escapes bool) string {
	var kept strings.Builder
	for _, c := range cells(text) {
		if c.escape == escapes {
			kept.WriteString(c.text)
		}
	}
	return kept.String()
}

// head returns the longest start of text that fits and does not end in an escape sequence.
func head(text string, width int) string {
	end := 0
	for at, c := range cells(text) {
		if width -= c.width; width < 0 {
			break
		}
		if !c.escape {
			end = at + len(c.text)
		}
	}
	return text[:end]
}

// Truncate returns text if it fits, and otherwise its start and the ellipsis, each followed by a reset of styles.
func Truncate(text string, width int, ellipsis string) string {
	switch room := width - Width(ellipsis); {
	case width <= 0:
		return ""
	case Width(text) <= width:
		return text
	case ellipsis == "":
		return head(text, room) + reset
	case room > 0:
		return head(text, room) + reset + ellipsis + reset
	}
	if ellipsis = head(ellipsis, width); ellipsis == "" {
		return ""
	}
	return reset + ellipsis + reset
}

// Slice returns the graphemes that begin in length columns from start, with the
// styles set before them. If strict, one that ends past those columns is left out.
func Slice(line string, start, length int, strict bool) string {
	var slice, earlier strings.Builder
	column := -start
	for _, c := range cells(line) {
		switch {
		case column >= length || length <= 0:
			return slice.String()
		case column >= 0 && (!strict || column+c.width <= length):
			slice.WriteString(earlier.String() + c.text)
			earlier.Reset()
		case c.escape && !strings.HasPrefix(c.text, "\x1b_"):
			earlier.WriteString(c.text)
		}
		column += c.width
	}
	return slice.String()
}

// Unpad joins lines without the spaces that end each, or blank lines at either end. Escape sequences among such spaces stay.
func Unpad(lines []string) string {
	var kept []string
	filled := 0
	for _, line := range lines {
		end := 0
		for at, c := range cells(line) {
			if !c.escape && c.text != " " {
				end = at + len(c.text)
			}
		}
		if end > 0 || filled > 0 {
			kept = append(kept, line[:end]+only(line[end:], true))
		}
		if end > 0 {
			filled = len(kept)
		}
	}
	return strings.Join(kept[:filled], "\n")
}
