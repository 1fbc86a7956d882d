package hooks

import (
	"context"
	"slices"

	"primed/internal/agent"
	"primed/internal/compact"
	"primed/schema"
)

// A contextMessage is a message in any of the shapes that pi's context has.
type contextMessage struct {
	schema.Message
	Summary      string `json:"summary,omitzero"`
	TokensBefore int64  `json:"tokensBefore,omitzero"`
}

// Roles that only pi's context has.
const (
	roleSystem     = "system"
	roleCompaction = "compactionSummary"
	roleBranch     = "branchSummary"
)

// A contextItem is what handlers have left at one place: a message of theirs, or the index of one that they were given.
type contextItem struct {
	own   *contextMessage
	index int
}

func (c *contextItem) UnmarshalJSON(data []byte) error {
	if schema.JSON(data).Kind() == '0' {
		return schema.Unmarshal(data, &c.index)
	}
	c.own = new(contextMessage)
	return schema.Unmarshal(data, c.own)
}

// asSeen returns the messages in the shapes that extensions expect.
func asSeen(items []agent.Item) []any {
	messages := make([]any, len(items))
	for i, item := range items {
		switch origin := item.Origin; {
		case origin == nil:
			messages[i] = item.Message
		case origin.Message != nil:
			messages[i] = origin.Message
		case origin.Type == schema.EntryCompaction:
			messages[i] = fields{"role": roleCompaction, "summary": origin.Summary, "tokensBefore": origin.TokensBefore}
		default:
			messages[i] = fields{"role": roleBranch, "summary": origin.Summary}
		}
	}
	return messages
}

// Context implements [session.MessageHooks]. Whatever the handlers leave is made a conversation that a model accepts.
func (h *Hooks) Context(ctx context.Context, request *schema.Request, items []agent.Item) {
	left := h.editHistory(ctx, items)
	var withSystem []*contextMessage
	if answered, _ := h.ask(ctx, "context_with_system", "history.ts:contextWithSystem", func() fields {
		system := fields{"role": roleSystem, "content": request.System, "toolsAdded": request.Tools}
		return fields{"messages": append([]any{system}, asLeft(items, left)...)}
	}, &withSystem); answered {
		withSystem = slices.DeleteFunc(withSystem, func(m *contextMessage) bool { return m == nil })
		if len(withSystem) > 0 && withSystem[0].Role == roleSystem {
			request.System, withSystem = withSystem[0].Content.Text(), withSystem[1:]
		}
		left = nil
		for _, m := range withSystem {
			left = append(left, contextItem{own: m})
		}
	}
	var c agent.Conversation
	for _, item := range left {
		switch m := item.own; {
		case m == nil:
			c.Add(items[item.index])
		case m.Role == roleCompaction:
			c.Add(agent.Item{Message: compact.AsMessage(m.Summary)})
		case m.Role == roleBranch:
			c.Add(agent.Item{Message: compact.BranchAsMessage(m.Summary)})
		case m.Role == roleSystem:
			request.System += "\n\n" + m.Content.Text()
		default:
			c.Add(agent.Item{Message: &m.Message})
		}
	}
	if messages := c.Messages(); len(messages) > 0 {
		request.Messages = messages
	}
}

// asLeft is [asSeen] for what [Hooks.editHistory] has returned.
func asLeft(items []agent.Item, left []contextItem) []any {
	seen := asSeen(items)
	if len(left) == 0 {
		return seen
	}
	messages := make([]any, len(left))
	for i, item := range left {
		if messages[i] = item.own; item.own == nil {
			messages[i] = seen[item.index]
		}
	}
	return messages
}

// editHistory returns what the context handlers make of items, or nothing if they change nothing. It sends only those that history.ts lacks.
func (h *Hooks) editHistory(ctx context.Context, items []agent.Item) []contextItem {
	kept := 0
	for kept < min(len(h.history), len(items)) && h.history[kept].Message == items[kept].Message {
		kept++
	}
	h.history = nil
	supplied := [][2]any{}
	update := func() fields { return fields{"kept": kept, "added": asSeen(items[kept:]), "supplied": supplied} }
	for { // the gaps only grow, so this ends
		var answer struct {
			Lacks []int         `json:"lacks"`
			Same  int           `json:"same"`
			Rest  []contextItem `json:"rest"`
		}
		if answered, _ := h.ask(ctx, "context", "history.ts:context", update, &answer); !answered {
			return nil
		}
		if answer.Lacks == nil {
			h.history = items
			return placed(answer.Same, answer.Rest, len(items))
		}
		seen := asSeen(items)
		supplied = supplied[:0]
		for place := range kept {
			if _, lacked := slices.BinarySearch(answer.Lacks, place); lacked {
				supplied = append(supplied, [2]any{place, seen[place]})
			}
		}
	}
}

// placed returns the first messages of a history and then the rest, less any number that is no place in it.
func placed(same int, rest []contextItem, length int) (all []contextItem) {
	for index := range min(same, length) {
		all = append(all, contextItem{index: index})
	}
	return slices.DeleteFunc(append(all, rest...), func(c contextItem) bool { return c.own == nil && (c.index < 0 || c.index >= length) })
}
