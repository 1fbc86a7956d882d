package client

import (
	"context"
	"os"
	"slices"
	"strings"
	"unicode"
)

// StrayCommand returns the /word that a prompt begins with if that looks like a command but is none of the
// session's, which it then lists. A path of this machine does not look like one.
func (c *Client) StrayCommand(ctx context.Context, sessionID, prompt string) (word string, known []string, err error) {
	word = prompt
	if end := strings.IndexFunc(prompt, unicode.IsSpace); end >= 0 {
		word = prompt[:end]
	}
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_:", r)
	}
	if name, ok := strings.CutPrefix(word, "/"); !ok || name == "" || strings.ContainsFunc(name, foreign) {
		return "", nil, nil
	}
	if _, err := os.Lstat(word); err == nil {
		return "", nil, nil
	}
	commands, err := c.Commands(ctx, sessionID)
	for _, command := range commands {
		known = append(known, "/"+command.Name)
	}
	if err != nil || slices.Contains(known, word) {
		return "", nil, err
	}
	return word, known, nil
}
