package node

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding/unicode"

	"primed/jsext/realm"
)

// bufferNatives take the encodings' canonical names only.
func bufferNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"encode": func(text goja.Value, encoding string) goja.ArrayBuffer {
			return r.VM.NewArrayBuffer(encode(text.(goja.String), encoding))
		},
		"decode": func(data []byte, encoding string) any {
			if len(data) > realm.MaxStringLength {
				panic(r.Error("RangeError", "Cannot create a string longer than %d characters", realm.MaxStringLength))
			}
			return decode(data, encoding)
		},
		"isUtf8":      utf8.Valid,
		"compare":     bytes.Compare,
		"indexOf":     bytes.Index,
		"lastIndexOf": bytes.LastIndex,
	}
}

func encode(text goja.String, encoding string) []byte {
	var data []byte
	switch encoding {
	case "utf8":
		data = []byte(text.String())
	case "hex":
		data, _ = hex.DecodeString(text.String()) // Node keeps what comes before a fault
	case "base64", "base64url":
		digits, _, _ := strings.Cut(text.String(), "=")
		data, _ = base64.RawStdEncoding.DecodeString(strings.Map(base64Digit, digits))
	case "utf16le":
		for i := range text.Length() {
			data = binary.LittleEndian.AppendUint16(data, text.CharAt(i))
		}
	default:
		for i := range text.Length() {
			data = append(data, byte(text.CharAt(i)))
		}
	}
	return data
}

// base64Digit maps both alphabets to the standard one, and drops all else.
func base64Digit(c rune) rune {
	switch {
	case c == '-':
		return '+'
	case c == '_':
		return '/'
	case c == '+' || c == '/' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
		return c
	}
	return -1
}

func decode(data []byte, encoding string) any {
	var units []uint16
	switch encoding {
	case "utf8":
		if utf8.Valid(data) {
			return string(data)
		}
		text, _ := unicode.UTF8.NewDecoder().Bytes(data) // it replaces faults and reports none
		return string(text)
	case "hex":
		return hex.EncodeToString(data)
	case "base64":
		return base64.StdEncoding.EncodeToString(data)
	case "base64url":
		return base64.RawURLEncoding.EncodeToString(data)
	case "utf16le":
		for ; len(data) >= 2; data = data[2:] {
			units = append(units, binary.LittleEndian.Uint16(data))
		}
	default:
		for _, b := range data {
			if encoding == "ascii" {
				b &= 0x7f
			}
			units = append(units, uint16(b))
		}
	}
	return goja.StringFromUTF16(units)
}
