package columns_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"primed/jsext/pi/columns"
)

func styledText(t *rapid.T) string {
	pieces := []string{"a", "longer", " ", "  ", "字", "🙂", "👩‍🔬", "e\u0301", "\x1b[4m", "\x1b[38;2;1;2;3m", "\x1b[0m", "\x1b]8;;x\a"}
	return strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
}

func TestWrappedLinesFitAndLoseOnlySpaces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, width := styledText(t), rapid.IntRange(2, 20).Draw(t, "width")
		lines := columns.Wrap(text, width)
		for _, line := range lines {
			if columns.Width(line) > width {
				t.Fatalf("%q is too wide", line)
			}
		}
		ink := func(s string) string { return strings.ReplaceAll(columns.Plain(s), " ", "") }
		if ink(strings.Join(lines, "")) != ink(text) {
			t.Fatalf("%q became %q", text, lines)
		}
	})
}

func TestTruncatedTextFitsAndIsAStartOfTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, width := styledText(t), rapid.IntRange(0, 20).Draw(t, "width")
		cut := columns.Truncate(text, width, "…")
		if columns.Width(cut) > width || !strings.HasPrefix(columns.Plain(text), strings.TrimSuffix(columns.Plain(cut), "…")) {
			t.Fatalf("%q became %q", text, cut)
		}
	})
}

func TestAdjoiningSlicesMakeUpTheLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line, at := styledText(t), rapid.IntRange(0, 20).Draw(t, "at")
		left, right := columns.Slice(line, 0, at, false), columns.Slice(line, at, len(line), false)
		if columns.Plain(left+right) != columns.Plain(line) {
			t.Fatalf("%q became %q and %q", line, left, right)
		}
	})
}

func TestBrokenEscapeSequencesAreSurvived(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("\x1b\x1b[[]_\\\a38;25m \n"))).Draw(t, "text")
		if lines := columns.Wrap(text, 3); len(lines) <= strings.Count(text, "\n") {
			t.Fatalf("%q became %q", text, lines)
		}
	})
}
