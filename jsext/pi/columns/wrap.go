package columns

import (
	"bytes"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

type wordKind int

const (
	letters wordKind = iota + 1
	spaces
	// ideograph is a character of a script that may be broken anywhere.
	ideograph
)

// A word is what a line is not broken within, if it fits. It has the escape sequences that come before it.
type word struct {
	text  string
	width int
	kind  wordKind
}

func kindOf(grapheme string) wordKind {
	switch r, _ := utf8.DecodeRuneInString(grapheme); {
	case grapheme == " ":
		return spaces
	case r < utf8.RuneSelf:
		return letters
	case r >= '、' && r <= '〿', r == 'ー', r == '・', unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Bopomofo):
		return ideograph
	}
	return letters
}

func words(line string) iter.Seq[word] {
	return func(yield func(word) bool) {
		var w word
		start, end := 0, 0
		for at, c := range cells(line) {
			if c.escape {
				continue
			}
			kind := kindOf(c.text)
			if end > 0 && (kind != w.kind || kind == ideograph) {
				if w.text = line[start:end]; !yield(w) {
					return
				}
				start, w.width = end, 0
			}
			end, w.width, w.kind = at+len(c.text), w.width+c.width, kind
		}
		w.text = line[start:]
		yield(w)
	}
}

// Wrap breaks text into lines of at most width columns, between words where it
// can. Each line sets the styles that are in force where it begins.
func Wrap(text string, width int) []string {
	w := wrapper{width: width}
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\n") {
		if Width(line) <= width {
			w.lines = append(w.lines, w.style.opening()+line)
			w.style.follow(line)
			continue
		}
		w.begin()
		for next := range words(line) {
			w.add(next)
		}
		if len(w.line) > 0 {
			w.lines = append(w.lines, string(trimEnd(w.line)))
		}
	}
	return w.lines
}

type wrapper struct {
	width int
	lines []string
	style style
	// line is the one being filled, of which used columns are taken.
	line []byte
	used int
}

func (w *wrapper) begin() { w.line, w.used = append(w.line[:0], w.style.opening()...), 0 }

func (w *wrapper) write(text string, width int) {
	w.line, w.used = append(w.line, text...), w.used+width
	w.style.follow(text)
}

func (w *wrapper) breakLine() {
	w.lines = append(w.lines, string(trimEnd(w.line))+w.style.closing())
	w.begin()
}

func (w *wrapper) add(next word) {
	if w.used+next.width <= w.width {
		w.write(next.text, next.width)
		return
	}
	w.line = trimEnd(w.line)
	if next.kind == spaces {
		w.write(only(next.text, true), 0)
	}
	if w.used > 0 {
		w.breakLine()
	}
	if next.kind == spaces {
		return
	}
	for _, c := range cells(next.text) {
		if w.used > 0 && c.width > 0 && w.used+c.width > w.width {
			w.breakLine()
		}
		w.write(c.text, c.width)
	}
}

func trimEnd(line []byte) []byte { return bytes.TrimRightFunc(line, unicode.IsSpace) }
