package node

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding/unicode"

	"primed/jsext/realm"
)

// bufferNatives take the encodings' canonical names only. Those that run for each line or chunk avoid goja's reflection.
func bufferNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"encode": func(call goja.FunctionCall) goja.Value {
			return r.VM.ToValue(r.VM.NewArrayBuffer(encode(call.Argument(0).(goja.String), call.Argument(1).String())))
		},
		"byteLength": func(call goja.FunctionCall) goja.Value {
			return r.VM.ToValue(len(encode(call.Argument(0).(goja.String), call.Argument(1).String())))
		},
		"decode": func(call goja.FunctionCall) goja.Value {
			data, _ := call.Argument(0).Export().([]byte)
			checkTextLength(r, data)
			return r.VM.ToValue(decode(data, call.Argument(1).String()))
		},
		"indexOf": func(call goja.FunctionCall) goja.Value {
			data, _ := call.Argument(0).Export().([]byte)
			part, ok := call.Argument(1).Export().([]byte)
			if !ok {
				part = []byte{byte(call.Argument(1).ToInteger())}
			}
			return r.VM.ToValue(indexFrom(data, part, int(call.Argument(2).ToInteger())))
		},
		"isUtf8":      utf8.Valid,
		"isAscii":     isASCII,
		"compare":     bytes.Compare,
		"lastIndexOf": bytes.LastIndex,
	}
}

func checkTextLength(r *realm.Realm, data []byte) {
	if len(data) > realm.MaxStringLength {
		panic(r.Error("RangeError", "Cannot create a string longer than %d characters", realm.MaxStringLength))
	}
}

func isASCII(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
}

// indexFrom counts a negative start from the end.
func indexFrom(data, part []byte, start int) int {
	if start < 0 {
		start += len(data)
	}
	start = min(max(start, 0), len(data))
	if found := bytes.Index(data[start:], part); found >= 0 {
		return start + found
	}
	return -1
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
		data = make([]byte, text.Length())
		for i := range data {
			data[i] = byte(text.CharAt(i))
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
		if isASCII(data) {
			return string(data)
		}
		units = make([]uint16, 0, len(data))
		for _, b := range data {
			if encoding == "ascii" {
				b &= 0x7f
			}
			units = append(units, uint16(b))
		}
	}
	return goja.StringFromUTF16(units)
}
