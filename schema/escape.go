package schema

import (
	"regexp"
	"strings"
	"sync"
)

// escapes matches a control sequence, an operating system command, or any other control character but a tab or a line feed.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]_P^X][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x{9f}]`)
})

// StripEscapes removes what would drive a terminal. With colour, it keeps the sequences that set colours and styles.
func StripEscapes(text string, colour bool) string {
	return escapes().ReplaceAllStringFunc(text, func(sequence string) string {
		if colour && len(sequence) > 2 && strings.TrimLeft(sequence[2:], "0123456789;:") == "m" && sequence[1] == '[' {
			return sequence
		}
		return ""
	})
}
