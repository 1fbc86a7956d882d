package schema

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"
	"sort"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// liftedString is the size from which a string is kept from the library, which would test each of its bytes by itself.
// A large argument or prompt is decoded at each layer that it passes, and is nearly all one string.
const liftedString = 8 << 10

// A skeleton is JSON with an empty string in place of each long one. It is valid only if the whole is.
type skeleton struct {
	whole, data JSON
	holes       []hole
}

// A hole is an empty string that ends at end in a skeleton's data, and stands for the string that ends at wholeEnd.
type hole struct{ end, wholeEnd int }

// skeletonOf leaves names in place, and all from the first string that is not valid.
func skeletonOf(whole JSON) skeleton {
	s, copied := skeleton{whole: whole}, 0
	for at := indexFrom(whole, 0, '"'); len(whole)-at >= liftedString; {
		size, valid := measureString(whole[at:])
		if !valid {
			break
		}
		end := at + size
		if size >= liftedString && !bytes.HasPrefix(bytes.TrimLeft(whole[end:], " \t\r\n"), []byte(":")) {
			s.data, copied = append(append(s.data, whole[copied:at]...), `""`...), end
			s.holes = append(s.holes, hole{len(s.data), end})
		}
		at = indexFrom(whole, end, '"')
	}
	if s.holes == nil {
		s.data = whole
	} else {
		s.data = append(s.data, whole[copied:]...)
	}
	return s
}

// measureString checks the string that data begins with, as [tolerant] would.
func measureString(data []byte) (size int, valid bool) {
	next := len(`"`)
	for start := next; start < len(data); start += stretch {
		for found := specials(data[start:]); found != 0; found &= found - 1 {
			at := start + bits.TrailingZeros64(found)
			if at < next {
				continue // it is the one that was escaped
			}
			if data[at] != '\\' || at+1 == len(data) {
				return at + 1, data[at] == '"'
			}
			if next = at + len(`\n`); escapedBytes[data[at+1]] == 0 && !isUnicodeEscape(data[at:]) {
				return 0, false
			}
		}
	}
	return 0, false
}

func isUnicodeEscape(data []byte) bool {
	if len(data) < len(`\u0000`) || data[1] != 'u' {
		return false
	}
	_, err := strconv.ParseUint(View(data[2:6]), 16, 16)
	return err == nil
}

// read returns the next value as the whole has it, and how many holes it fills. in must be reading the skeleton's data.
func (s *skeleton) read(in *jsontext.Decoder) (value JSON, filled int, err error) {
	if value, err = in.ReadValue(); err != nil || s.holes == nil {
		return value, 0, err
	}
	end := int(in.InputOffset())
	from, before := s.locate(end - len(value))
	to, through := s.locate(end)
	return s.whole[from:to:to], through - before, nil
}

// locate returns the place in the whole of an offset in the data, and how many holes precede it.
func (s *skeleton) locate(offset int) (place, holes int) {
	holes = sort.Search(len(s.holes), func(i int) bool { return s.holes[i].end > offset })
	if holes == 0 {
		return offset, 0
	}
	return offset + s.holes[holes-1].wholeEnd - s.holes[holes-1].end, holes
}

// A manner is how JSON is decoded.
type manner int

const (
	copying manner = iota
	sharing
	exact
)

// A decoding has the library decode a skeleton, and puts the long strings in its holes.
type decoding struct {
	skeleton
	manner  manner
	filled  int
	options [exact + 1]json.Options
}

var decodings = sync.Pool{New: func() any {
	d := &decoding{}
	text, raw := json.UnmarshalFromFunc(d.text), json.UnmarshalFromFunc(d.raw)
	reading := func(with ...*json.Unmarshalers) json.Options {
		return json.JoinOptions(tolerant, json.WithUnmarshalers(json.JoinUnmarshalers(with...)))
	}
	d.options[copying] = reading(text, raw)
	d.options[sharing] = d.options[copying]
	d.options[exact] = json.JoinOptions(reading(json.UnmarshalFromFunc(unmarshalEmpty), text, raw), json.RejectUnknownMembers(true))
	return d
}}

func decode(data JSON, v any, m manner) error {
	d := decodings.Get().(*decoding)
	defer func() { d.skeleton = skeleton{}; decodings.Put(d) }()
	d.skeleton, d.manner, d.filled = skeletonOf(data), m, 0
	if d.holes != nil && json.Unmarshal(d.data, v, d.options[m]) == nil && d.filled == len(d.holes) {
		return nil
	}
	// An error must tell of the whole, and a hole that was not filled may have been taken for an empty string.
	d.holes = nil
	return json.Unmarshal(data, v, d.options[m])
}

func (d *decoding) text(in *jsontext.Decoder, v *string) error {
	if in.PeekKind() != '"' {
		return errors.ErrUnsupported
	}
	quoted, filled, err := d.read(in)
	if d.filled += filled; err == nil {
		*v = Unquote(quoted)
	}
	return err
}

func (d *decoding) raw(in *jsontext.Decoder, v *JSON) error {
	value, filled, err := d.read(in)
	d.filled += filled
	if *v = slices.Clip(value); d.manner == copying || len(value) < longInput { // an id must not keep a whole message in memory
		*v = value.Clone()
	}
	return err
}
