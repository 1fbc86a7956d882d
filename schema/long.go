package schema

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// longInput is the size from which a value's strings cost more to decode than its structure.
const longInput = 2 << 10

var (
	readingLong   = sync.OnceValue(func() json.Options { return reading(json.UnmarshalFromFunc(unmarshalString)) })
	readingShared = sync.OnceValue(func() json.Options {
		return reading(json.UnmarshalFromFunc(unmarshalString), json.UnmarshalFromFunc(shareRaw))
	})
)

func reading(with ...*json.Unmarshalers) json.Options {
	return json.JoinOptions(tolerant, json.WithUnmarshalers(json.JoinUnmarshalers(with...)))
}

// UnmarshalShared is [Unmarshal] for data that nobody will change: a long [JSON] in v is part of it, not a copy.
func UnmarshalShared(data []byte, v any) error {
	if len(data) < longInput {
		return Unmarshal(data, v)
	}
	return json.Unmarshal(data, v, readingShared())
}

func shareRaw(in *jsontext.Decoder, v *JSON) error {
	raw, err := in.ReadValue()
	if *v = slices.Clip(raw); len(raw) < longInput {
		*v = raw.Clone() // so that an id does not keep a whole message in memory
	}
	return err
}

func unmarshalString(in *jsontext.Decoder, v *string) error {
	if in.PeekKind() != '"' {
		return errors.ErrUnsupported
	}
	raw, err := in.ReadValue()
	if err == nil {
		*v = View(unquote(raw))
	}
	return err
}

// unquote returns the text of a string that a decoder has accepted. The library
// would check each byte again and copy the result, so it gets only the rarer escapes and broken UTF-8.
func unquote(quoted JSON) []byte {
	text, rest := make([]byte, 0, len(quoted)-len(`""`)), quoted[1:len(quoted)-1]
	for valid := utf8.Valid(rest); valid; rest = rest[len(`\n`):] {
		if len(rest) == 0 || rest[0] != '\\' {
			plain := indexFrom(rest, 0, '\\')
			if text, rest = append(text, rest[:plain]...), rest[plain:]; len(rest) == 0 {
				return text
			}
		}
		switch c := rest[1]; c {
		case '"', '\\':
			text = append(text, c)
		case 'n':
			text = append(text, '\n')
		case 't':
			text = append(text, '\t')
		case 'r':
			text = append(text, '\r')
		default:
			valid = false
		}
	}
	text, _ = jsontext.AppendUnquote(text[:0], quoted) // it mends broken UTF-8 all the same
	return text
}

// A bulky value can tell how many bytes of text, images and arguments it holds.
type bulky interface{ bulk() int }

func (p Prompt) bulk() int       { return p.Content.bulk() + len(p.Typed) }
func (c ToolCall) bulk() int     { return len(c.Arguments) }
func (e *Entry) bulk() int       { return e.Message.bulk() }
func (e MessageEvent) bulk() int { return e.Message.bulk() }

func (m *Message) bulk() int {
	if m == nil {
		return 0
	}
	return m.Content.bulk()
}

func (c Content) bulk() (size int) {
	for i := range c {
		size += len(c[i].Text) + len(c[i].Data) + len(c[i].Arguments)
	}
	return size
}

// encode gives a bulky value a buffer that fits. The library would grow its own in steps, and then copy it.
func encode(v any) ([]byte, error) {
	const longOutput = 256 << 10
	if b, ok := v.(bulky); ok && !reflect.ValueOf(v).IsZero() && b.bulk() >= longOutput {
		out := bytes.NewBuffer(make([]byte, 0, b.bulk()+b.bulk()/2))
		err := json.MarshalWrite(out, v, writing)
		return out.Bytes(), err
	}
	return json.Marshal(v, writing)
}

// View returns data as a string, without a copy. It must not change while the string is in use.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Bytes returns the bytes of text, without a copy. They are to be read only.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
