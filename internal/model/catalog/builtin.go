package catalog

import (
	"slices"
	"strings"

	"primed/internal/model/wire"
	"primed/schema"
)

//go:generate go run ./generate

// Names of APIs, as in models.json.
const (
	ChatCompletions = "openai-completions"
	Messages        = "anthropic-messages"
	Responses       = "openai-responses"
)

// A builtin is a provider that needs only its key.
type builtin struct {
	name, api, baseURL       string
	keyVariable, urlVariable string
	defaultModel             string
	models                   func() []row
	// unlisted is assumed of a model that is newer than the table.
	unlisted row
}

// builtins lists the providers in order of preference.
func builtins() []builtin {
	return []builtin{{
		name: "anthropic", api: Messages, baseURL: "https://api.anthropic.com",
		keyVariable: "ANTHROPIC_API_KEY", urlVariable: "ANTHROPIC_BASE_URL",
		defaultModel: "claude-sonnet-5-5", models: anthropicModels,
		unlisted: row{window: 200_000, maxTokens: 32_000, traits: reasons | sees},
	}, {
		name: "openai", api: ChatCompletions, baseURL: "https://api.openai.com/v1",
		keyVariable: "OPENAI_API_KEY", urlVariable: "OPENAI_BASE_URL",
		// Its successors take tools only through the Responses API.
		defaultModel: "gpt-6-sol", models: openaiModels,
		unlisted: row{window: 128_000, maxTokens: 16_384, traits: reasons | sees},
	}}
}

func findBuiltin(name string) (builtin, bool) {
	for _, b := range builtins() {
		if b.name == name {
			return b, true
		}
	}
	return builtin{}, false
}

// find looks a model up with or without the date that ends a snapshot's id.
func (b builtin) find(id string) (row, bool) {
	for _, r := range b.models() {
		if undated(r.id) == undated(id) {
			return r, true
		}
	}
	return b.unlisted, false
}

func undated(id string) string {
	if name, date, ok := strings.Cut(id, "-20"); ok && len(date) >= len("250101") && strings.Trim(date, "0123456789-") == "" {
		return name
	}
	return id
}

// A row is a model in the generated table.
type row struct {
	id                string
	window, maxTokens int64
	rates             Rates
	efforts           string // separated by spaces
	traits            int
}

const (
	reasons = 1 << iota
	sees
	dearerWhenLong // past 272,000 tokens, input costs twice as much and output half as much again
	needsResponses
	toolsStopReasoning
)

// entry returns the row as models.json would have it.
func (r row) entry() *entry {
	e := &entry{
		ContextWindow: r.window, MaxTokens: r.maxTokens, Reasoning: new(r.traits&reasons != 0),
		Cost: costEntry{Input: &r.rates.Input, Output: &r.rates.Output, CacheRead: &r.rates.CacheRead, CacheWrite: &r.rates.CacheWrite},
	}
	if r.traits&sees != 0 {
		e.Input = []string{"text", "image"}
	}
	if r.traits&dearerWhenLong != 0 {
		e.Cost.Tiers = []Tier{{272_000, Rates{2 * r.rates.Input, 1.5 * r.rates.Output, 2 * r.rates.CacheRead, 2 * r.rates.CacheWrite}}}
	}
	if r.traits&needsResponses != 0 {
		e.API = Responses
	}
	if r.traits&toolsStopReasoning != 0 {
		e.Compat = wire.Compat{ReasoningWithTools: new(false)}
	}
	if efforts := strings.Fields(r.efforts); len(efforts) > 0 {
		e.Levels = map[string]*string{}
		for _, level := range schema.ThinkingLevels()[1:] {
			e.Levels[level] = nil
			if slices.Contains(efforts, level) {
				e.Levels[level] = &level
			}
		}
		if efforts[0] == "none" {
			e.Levels["off"] = &efforts[0]
		}
	}
	return e
}
