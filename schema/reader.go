package schema

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A reader checks and decodes compact JSON in one pass, without reflection. It
// explains nothing: at whatever it does not expect it gives up, and the library has the last word.
type reader struct {
	rest   []byte
	gaveUp bool
	depth  int
	// labels has strings that were read before, so that they are shared.
	labels [64]string
	// scratch takes a string until its size is known.
	scratch [16 << 10]byte
}

// readerDepth is the deepest nesting that a reader follows.
const readerDepth = 64

// giveUp makes all further reading find nothing.
func (r *reader) giveUp() { r.rest, r.gaveUp = nil, true }

func (r *reader) at(c byte) bool { return len(r.rest) > 0 && r.rest[0] == c }

// take passes over text if it comes next.
func (r *reader) take(text string) bool {
	if len(r.rest) < len(text) || string(r.rest[:len(text)]) != text {
		return false
	}
	r.rest = r.rest[len(text):]
	return true
}

func (r *reader) expect(c byte) {
	if r.at(c) {
		r.rest = r.rest[1:]
	} else {
		r.giveUp()
	}
}

// items yields once for each item between two brackets, which the caller then reads.
func (r *reader) items(opening, closing byte) func(yield func() bool) {
	return func(yield func() bool) {
		if r.depth++; r.depth > readerDepth {
			r.giveUp()
		}
		r.expect(opening)
		for more := !r.at(closing) && !r.gaveUp; more && yield(); {
			more = r.take(",")
		}
		r.expect(closing)
		r.depth--
	}
}

// members yields the names in an object. The caller reads each one's value.
func (r *reader) members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for range r.items('{', '}') {
			name := r.word()
			if r.expect(':'); !yield(name) {
				return
			}
		}
	}
}

// plain reads a string if it is short and needs no decoding. The result is part of the input.
func (r *reader) plain() (text string, ok bool) {
	if rest := r.rest[:min(len(r.rest), stretch)]; r.at('"') {
		for i, c := range rest[1:] {
			if c == '"' {
				r.rest = r.rest[i+2:]
				return View(rest[1 : i+1]), true
			}
			if c < ' ' || c > '~' || c == '\\' {
				break
			}
		}
	}
	return "", false
}

// word reads a string that the caller will not keep.
func (r *reader) word() string {
	if text, ok := r.plain(); ok {
		return text
	}
	return r.text()
}

// label reads a string that is likely to come again.
func (r *reader) label() string {
	word := r.word()
	if word == "" || len(word) > stretch {
		return word
	}
	known := &r.labels[(len(word)*7+int(word[0])+int(word[len(word)-1]))%len(r.labels)]
	if *known != word {
		*known = strings.Clone(word)
	}
	return *known
}

func (r *reader) text() string {
	if text, ok := r.plain(); ok {
		return strings.Clone(text)
	}
	r.expect('"')
	room, long := r.scratch[:0], len(r.rest) > len(r.scratch)
	if long {
		room = make([]byte, 0, closingQuote(r.rest))
	}
	text, rest, ok := appendUnquoted(room, r.rest)
	if r.rest = rest; !ok {
		r.giveUp()
	}
	if long {
		return View(text)
	}
	return string(text)
}

func (r *reader) boolean() bool {
	yes := r.take("true")
	if !yes && !r.take("false") {
		r.giveUp()
	}
	return yes
}

// number returns a number as it is written.
func (r *reader) number() string {
	end, digits := 0, true
	for ; end < len(r.rest); end++ {
		if c := r.rest[end]; c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E' {
			digits = false
		} else if c < '0' || c > '9' {
			break
		}
	}
	written := View(r.rest[:end])
	r.rest = r.rest[end:]
	if whole := digits && (end == 1 || end > 1 && written[0] != '0'); !whole && !gjson.Valid(written) {
		r.giveUp()
	}
	return written
}

func (r *reader) integer() int64 {
	n, err := strconv.ParseInt(r.number(), 10, 64)
	if err != nil {
		r.giveUp()
	}
	return n
}

func (r *reader) float() float64 {
	n, err := strconv.ParseFloat(r.number(), 64)
	if err != nil {
		r.giveUp()
	}
	return n
}

// raw checks any value, and returns it as part of the input.
func (r *reader) raw() JSON {
	from := r.rest
	switch {
	case r.at('{'):
		for range r.members() {
			r.raw()
		}
	case r.at('['):
		for range r.items('[', ']') {
			r.raw()
		}
	case r.at('"'):
		size, valid := measureString(r.rest)
		if r.rest = r.rest[size:]; !valid {
			r.giveUp()
		}
	case r.take("null"), r.take("true"), r.take("false"):
	default:
		r.number()
	}
	return from[:len(from)-len(r.rest)]
}

// other has the library read the value of one member into the struct that v points to.
func (r *reader) other(name string, v any) {
	object := slices.Concat(appendQuoted([]byte("{"), Bytes(name)), []byte(":"), r.raw(), []byte("}"))
	if r.gaveUp || Unmarshal(object, v) != nil {
		r.giveUp()
	}
}
