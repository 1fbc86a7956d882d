package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"
)

//go:embed tally.ts
var tallySource string

//go:embed typical.ts
var typicalSource string

const (
	tallyTool      = "tally"
	tallyArguments = `{"amount":1}`
	firstEdition   = "first edition"
)

// saveTally writes the extension into the user's folder. Its results begin with edition.
func (s *stage) saveTally(edition string) error {
	return write(filepath.Join(s.agent, "extensions", "tally.ts"), strings.Replace(tallySource, firstEdition, edition, 1))
}

func savePlain(s *stage, _ int) error { return s.saveTally(firstEdition) }

func saveTypical(s *stage, _ int) error {
	return write(filepath.Join(s.agent, "extensions", "tally.ts"), typicalSource)
}

// countTo calls the extension this many times in each session. It fails unless
// the total rises by one with each call, as it does when no session shares it.
func countTo(calls int) script {
	return func(body []byte) (reply, error) {
		made := bytes.Count(body, []byte(`"tool_call_id"`))
		if want := fmt.Appendf(nil, "total=%d;", made); made > 0 && !bytes.Contains(body, want) {
			return reply{}, fmt.Errorf("after %d calls, no result says %s", made, want)
		}
		if made < calls {
			return reply{tool: tallyTool, arguments: tallyArguments}, nil
		}
		return reply{text: finished}, nil
	}
}
