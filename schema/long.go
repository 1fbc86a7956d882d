package schema

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// longInput is the size from which a value's strings cost more than its structure.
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
		*v = Unquote(raw)
	}
	return err
}

// View returns data as a string, without a copy. It must not change while the string is in use.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Bytes returns the bytes of text, without a copy. They are to be read only.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
