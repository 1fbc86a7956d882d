package schema

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// stretch is how many bytes [specials] looks at.
const stretch = 64

// specials has a bit for each of text's first bytes that a JSON string must escape: a quote, a backslash or a control character.
// A history is mostly source text, which has one every few bytes, and the library would test each byte by itself.
func specials(text []byte) uint64 {
	present := ^uint64(0)
	if len(text) < stretch {
		padded := [stretch]byte{}
		present, text = 1<<copy(padded[:], text)-1, padded[:]
	}
	return present & (specialsOfEight(text[0:]) | specialsOfEight(text[8:])<<8 | specialsOfEight(text[16:])<<16 | specialsOfEight(text[24:])<<24 |
		specialsOfEight(text[32:])<<32 | specialsOfEight(text[40:])<<40 | specialsOfEight(text[48:])<<48 | specialsOfEight(text[56:64])<<56)
}

func specialsOfEight(text []byte) uint64 {
	const each, low, high, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080, 0x0002040810204081
	word := binary.LittleEndian.Uint64(text)
	// Each sum sets a byte's high bit unless the byte is special. Flipping bit 1 puts the quote next to the control characters.
	ordinary := ((word&low^2*each)+(0x80-0x21)*each)&((word&low^'\\'*each)+low) | word
	return (^ordinary & high) * gather >> 56
}

// appendRun appends text[from:to], and may overwrite the room after it. A short run is moved without a call.
func appendRun(out, text []byte, from, to int) []byte {
	const short, half = 32, 16 // the compiler moves only so much in line
	if end := len(out); to-from <= short && from+short <= len(text) && end+short <= cap(out) {
		room, run := out[end:end+short], text[from:from+short]
		*(*[half]byte)(room), *(*[half]byte)(room[half:]) = [half]byte(run), [half]byte(run[half:])
		return out[:end+to-from]
	}
	return append(out, text[from:to]...)
}

// The letters of the short escapes by their characters, and the reverse.
var (
	escapeLetters = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
	escapedBytes  = [256]byte{'"': '"', '\\': '\\', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', '/': '/'}
)

// quotedSize returns about how many bytes [appendQuoted] adds.
func quotedSize(text []byte) int {
	size := len(text) + len(`""`)
	for _, usual := range []byte("\"\\\n\t\r") {
		size += bytes.Count(text, []byte{usual})
	}
	return size
}

// appendQuoted appends text as the library would write it.
func appendQuoted(out, text []byte) []byte {
	if !utf8.Valid(text) {
		out, _ = jsontext.AppendQuote(out, text) // it mends broken UTF-8 all the same
		return out
	}
	out = append(out, '"')
	copied := 0
	for start := 0; start < len(text); start += stretch {
		for found := specials(text[start:]); found != 0; found &= found - 1 {
			at := start + bits.TrailingZeros64(found)
			out, copied = appendRun(out, text, copied, at), at+1
			if c := text[at]; escapeLetters[c] != 0 {
				out = append(out, '\\', escapeLetters[c])
			} else {
				out = append(out, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&0xf])
			}
		}
	}
	return append(append(out, text[copied:]...), '"')
}

// appendUnquoted checks a JSON string from after its opening quote, appends its text, and returns what follows
// it. It gives up on what is not valid, on broken UTF-8 and on an escaped surrogate.
func appendUnquoted(out, in []byte) (_, rest []byte, ok bool) {
	copied := 0
	for start := 0; start < len(in); start += stretch {
		for found := specials(in[start:]); found != 0; found &= found - 1 {
			at := start + bits.TrailingZeros64(found)
			if at < copied {
				continue // it is the one that was escaped
			}
			out, copied = appendRun(out, in, copied, at), at+len(`\n`)
			if in[at] != '\\' || copied > len(in) {
				return out, in[at+1:], in[at] == '"' && utf8.Valid(in[:at])
			}
			if c := escapedBytes[in[at+1]]; c != 0 {
				out = append(out, c)
				continue
			}
			if copied += len("001b"); in[at+1] != 'u' || copied > len(in) {
				return out, nil, false
			}
			code, err := strconv.ParseUint(View(in[at+2:copied]), 16, 16)
			if err != nil || !utf8.ValidRune(rune(code)) {
				return out, nil, false
			}
			out = utf8.AppendRune(out, rune(code))
		}
	}
	return out, nil, false
}

// AppendQuote appends text as a JSON string, with broken UTF-8 mended.
func AppendQuote(out []byte, text string) []byte { return appendQuoted(out, Bytes(text)) }

// Unquote returns the text of a valid JSON string.
func Unquote(quoted JSON) string {
	text, _, ok := appendUnquoted(make([]byte, 0, len(quoted)-len(`""`)), quoted[1:])
	if !ok {
		text, _ = jsontext.AppendUnquote(text[:0], quoted) // it mends broken UTF-8 all the same
	}
	return View(text)
}
