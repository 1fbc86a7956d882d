package acp

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAFenceIsTheShortestThatItsTextCannotClose(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, want := rapid.StringMatching("(`{1,7}|a|\n){0,8}").Draw(t, "text"), "```"
		for strings.Contains(text, want) {
			want += "`"
		}
		if got, _, _ := strings.Cut(fenced(text), "\n"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
