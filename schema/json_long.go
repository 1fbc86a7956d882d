package schema

import (
	"unsafe"
)

// longInput is the size from which a value's strings cost more than its structure.
const longInput = 2 << 10

// UnmarshalShared is [Unmarshal] for data that nobody will change: a long [JSON] in v is part of it, not a copy.
func UnmarshalShared(data []byte, v any) error {
	if len(data) < longInput {
		return Unmarshal(data, v)
	}
	return decode(data, v, sharing)
}

// View returns data as a string, without a copy. It must not change while the string is in use.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Bytes returns the bytes of text, without a copy. They are to be read only.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
