// Package prompt writes the system prompt.
//
// The same parts always give the same bytes, with no date or other changing
// text in them, so that a provider's cache keeps hitting.
package prompt

import (
	_ "embed"
	"slices"
	"strings"

	"primed/tools"
)

//go:embed base.md
var base string

// Parts are what a system prompt is made from.
type Parts struct {
	// Custom, if it is not empty, replaces the introduction and the notes on tools.
	Custom string
	Append string
	Cwd    string
	Tools  []*tools.Tool
}

// Build returns the system prompt.
func Build(p Parts) string {
	sections := []string{p.Custom}
	if p.Custom == "" {
		var snippets, guidelines []string
		for _, tool := range p.Tools {
			if snippet := oneLine(tool.PromptSnippet); snippet != "" {
				snippets = append(snippets, tool.Name+": "+snippet)
			}
			for _, guideline := range tool.PromptGuidelines {
				if guideline = oneLine(guideline); guideline != "" && !slices.Contains(guidelines, guideline) {
					guidelines = append(guidelines, guideline)
				}
			}
		}
		sections = []string{base, list("Tools:", snippets), list("Guidelines:", guidelines)}
	}
	sections = append(sections, p.Append, "Working folder: "+p.Cwd)
	for i, section := range sections {
		sections[i] = strings.TrimSpace(section)
	}
	return strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n\n")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func list(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return title + "\n- " + strings.Join(items, "\n- ")
}
