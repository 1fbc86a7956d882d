package node

import (
	"bytes"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"primed/jsext/realm"
)

// textNatives take the Encoding Standard's canonical names only.
func textNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"knows":  func(name string) bool { return textEncoding(name) != nil },
		"encode": func(text string) goja.ArrayBuffer { return r.VM.NewArrayBuffer([]byte(text)) },
		// decode gives the text and how many bytes it took, or null for a fault that is fatal.
		"decode": func(data []byte, name string, final, fatal bool) goja.Value {
			checkTextLength(r, data)
			const mostGrowth = 3 // one bad byte becomes U+FFFD
			codec, text := textEncoding(name), make([]byte, mostGrowth*len(data))
			written, taken, _ := codec.NewDecoder().Transform(text, data, final) // it stops only before a cut character
			if fatal {
				if again, _ := codec.NewEncoder().Bytes(text[:written]); !bytes.Equal(again, data[:taken]) {
					return goja.Null()
				}
			}
			return r.VM.NewArray(string(text[:written]), taken)
		},
	}
}

func textEncoding(name string) encoding.Encoding {
	switch name {
	case "utf-8":
		return unicode.UTF8
	case "utf-16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf-16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	for _, candidate := range charmap.All {
		if table, ok := candidate.(*charmap.Charmap); ok && strings.EqualFold(strings.ReplaceAll(table.String(), " ", "-"), name) {
			return table
		}
	}
	return nil
}
