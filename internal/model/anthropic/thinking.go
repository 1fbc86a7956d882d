package anthropic

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"primed/internal/model/wire"
	"primed/schema"
)

// minBudget is the least thinking budget that the service takes.
const minBudget = 1024

// learnThinking works out from the model's id how it is asked to think, so
// that models newer than the catalog, or behind a gateway, work too.
func (a *API) learnThinking() {
	id := a.model.ID
	version := claudeVersion(id)
	a.adaptive = wire.Or(a.model.Compat.AdaptiveThinking, version >= 406)
	levels := map[string]*string{}
	if a.adaptive {
		levels["minimal"] = nil
	}
	if strings.Contains(id, "fable") || strings.Contains(id, "mythos") || version >= 505 && !strings.Contains(id, "haiku") {
		levels["off"] = nil
	}
	maps.Copy(levels, a.model.Levels)
	a.model.Levels = levels
}

// claudeVersion returns 405 for claude-opus-4-5-20251101 or anthropic/claude-opus-4.5, and 0 for other makers' models.
func claudeVersion(id string) int {
	_, rest, _ := strings.Cut(id, "claude")
	var numbers []int
	for word := range strings.FieldsFuncSeq(rest, func(r rune) bool { return strings.ContainsRune("-.@:", r) }) {
		if number, err := strconv.Atoi(word); err == nil && number < 100 { // not a date
			numbers = append(numbers, number)
		} else if numbers != nil {
			break
		}
	}
	numbers = append(numbers, 0, 0)
	return numbers[0]*100 + numbers[1]
}

// askToThink adds what a thinking level needs to a request whose output limit is limit.
func (a *API) askToThink(asked string, limit int64, members map[string]any, header http.Header) {
	level := a.model.Level(asked)
	switch {
	case level == "":
	case level == "off":
		members["thinking"] = map[string]any{"type": "disabled"}
	case a.adaptive:
		members["thinking"] = map[string]any{"type": "adaptive", "display": "summarized"}
		members["output_config"] = map[string]any{"effort": wire.Or(a.model.Levels[level], level)}
	case limit >= 2*minBudget:
		// Thinking counts towards the limit, so half is kept for the answer.
		budgets := [...]int64{0, minBudget, 2048, 8192, 16384, 24576, 32768}
		budget := min(budgets[slices.Index(schema.ThinkingLevels(), level)], limit/2)
		members["thinking"] = map[string]any{"type": "enabled", "budget_tokens": budget}
		header.Set("Anthropic-Beta", "interleaved-thinking-2025-05-14")
	}
}
