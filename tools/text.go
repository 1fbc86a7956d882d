package tools

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits on a result's text.
const (
	MaxLines = 2000
	MaxBytes = 50 << 10
)

// ValidText replaces each run of bytes that is not UTF-8 with U+FFFD.
func ValidText(text string) string {
	if utf8.ValidString(text) { // many times faster than ToValidUTF8's own check
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Head returns the whole lines at the start of text that fit the limits.
// Rather than leave most of maxBytes unused, it cuts a long line between characters.
func Head(text string, maxLines, maxBytes int) string {
	end := 0
	for line := range strings.Lines(text) {
		if maxLines--; maxLines < 0 {
			break
		}
		if end+len(line) <= maxBytes {
			end += len(line)
			continue
		}
		if end < maxBytes/2 {
			for end = maxBytes; end > max(0, maxBytes-utf8.UTFMax) && !utf8.RuneStart(text[end]); {
				end--
			}
		}
		break
	}
	return text[:end]
}

// Tail is [Head] for the end of text.
func Tail(text string, maxLines, maxBytes int) string {
	start, earliest := len(text), len(text)-maxBytes
	for ; start > 0 && maxLines > 0; maxLines-- {
		lineStart := strings.LastIndexByte(text[:start-1], '\n') + 1
		if lineStart >= earliest {
			start = lineStart
			continue
		}
		if len(text)-start < maxBytes/2 {
			for start = earliest; start < min(len(text), earliest+utf8.UTFMax) && !utf8.RuneStart(text[start]); {
				start++
			}
		}
		break
	}
	return text[start:]
}

// CountLines counts the lines of text. A final line end does not begin another.
func CountLines(text string) int {
	if text == "" {
		return 0
	}
	return 1 + strings.Count(text[:len(text)-1], "\n")
}

// Size writes a number of bytes for people.
func Size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%d bytes", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KB", float64(bytes)/(1<<10))
	case bytes < 1<<30:
		return fmt.Sprintf("%.1f MB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%.1f GB", float64(bytes)/(1<<30))
}
