package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"primed/internal/primedtest"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	checked := checkExamples(world(t), nil)
	contains(t, strings.Join(checked, "\n"), "primed serve", "primed ext call", "primed sessions prune")
}

// checkExamples returns the examples of a command and of those under it.
func checkExamples(w *primedtest.World, command []string) []string {
	help, _ := w.Run(0, append(slices.Clone(command), "--help")...)
	name := strings.Join(append([]string{"primed"}, command...), " ")
	if !strings.Contains(helpSection(help, "Examples"), name) {
		w.T.Errorf("%s has no example", name)
	}
	examples := regexp.MustCompile(`\bprimed [^|&<\n]*`).FindAllString(helpSection(help, "Examples"), -1)
	for _, example := range examples {
		checkFlags(w, example)
	}
	for line := range strings.Lines(helpSection(help, "Available Commands")) {
		if below := strings.Fields(line)[0]; below != "help" && below != "completion" {
			examples = append(examples, checkExamples(w, append(slices.Clone(command), below))...)
		}
	}
	return examples
}

// checkFlags has an example parsed, but not run. An unknown long flag may pass as an extension's, so each must be in the help too.
func checkFlags(w *primedtest.World, example string) {
	var args []string
	for _, word := range regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`).FindAllString(example, -1)[1:] {
		args = append(args, strings.Trim(word, `"'`))
	}
	help, _ := w.Run(0, append(args, "--help")...)
	for _, arg := range args {
		if strings.HasPrefix(arg, "--") && !regexp.MustCompile(`(?m)^ +(-\w, )?`+arg+` `).MatchString(helpSection(help, "Flags")) {
			w.T.Errorf("%s: there is no flag %s", example, arg)
		}
	}
}

func helpSection(help, heading string) string {
	_, rest, _ := strings.Cut(help, "\n"+heading+":\n")
	body, _, _ := strings.Cut(rest, "\n\n")
	return body
}
