package hooks

import (
	"context"
	"slices"
	"strings"

	"primed/internal/agent"
	"primed/internal/compact"
	"primed/schema"
	"primed/tools"
)

// Usable returns the blocks of an extension's message that a model API takes, so that none can make later requests fail.
func Usable(content schema.Content) schema.Content {
	usable := schema.Content{}
	for _, block := range content {
		if block.Type == schema.BlockImage {
			image, err := tools.CheckImage(block)
			if block = image; err != nil {
				block = schema.Text("[An image was left out: " + err.Error() + ".]")[0]
			}
		}
		if block.Type == schema.BlockImage || block.Type == schema.BlockText && strings.TrimSpace(block.Text) != "" {
			usable = append(usable, block)
		}
	}
	return usable
}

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
	var answer, withSystem []contextMessage
	answered, _ := h.ask(ctx, "context", "context", func() fields { return fields{"messages": asSeen(items)} }, &answer)
	if again, _ := h.ask(ctx, "context_with_system", "context", func() fields {
		messages := []any{fields{"role": roleSystem, "content": request.System, "toolsAdded": request.Tools}}
		if !answered {
			return fields{"messages": append(messages, asSeen(items)...)}
		}
		for _, m := range answer {
			messages = append(messages, m)
		}
		return fields{"messages": messages}
	}, &withSystem); again {
		if answer, answered = withSystem, true; len(answer) > 0 && answer[0].Role == roleSystem {
			request.System, answer = answer[0].Content.Text(), answer[1:]
		}
	}
	if !answered {
		return
	}
	var c agent.Conversation
	for i := range answer {
		m := &answer[i].Message
		switch m.Role {
		case roleCompaction:
			m = compact.AsMessage(answer[i].Summary)
		case roleBranch:
			m = compact.BranchAsMessage(answer[i].Summary)
		case roleSystem:
			request.System += "\n\n" + m.Content.Text()
		}
		c.Add(agent.Item{Message: m})
	}
	if messages := c.Messages(); len(messages) > 0 {
		request.Messages = messages
	}
}

// MessageStart implements [session.MessageHooks].
func (h *Hooks) MessageStart(ctx context.Context, m *schema.Message) {
	h.conclude(ctx, "message_start", "emit", func() fields { return fields{"message": m} }, nil)
}

// Delta implements [session.MessageHooks].
func (h *Hooks) Delta(ctx context.Context, d schema.Delta, first bool) {
	_, _ = h.ask(ctx, "message_update", "messageUpdate", func() fields {
		return fields{"kind": d.Kind, "index": d.Index, "delta": d.Delta, "first": first}
	}, nil)
}

// MessageEnd implements [session.MessageHooks].
func (h *Hooks) MessageEnd(ctx context.Context, m *schema.Message) *schema.Message {
	var replacement schema.Message
	if !h.conclude(ctx, "message_end", "messageEnd", func() fields { return fields{"message": m} }, &replacement) {
		return m
	}
	replacement.ToolCallID, replacement.ToolName = m.ToolCallID, m.ToolName
	if m.Role != schema.RoleAssistant {
		replacement.Content = Usable(replacement.Content)
		return &replacement
	}
	var ids []string
	for _, call := range replacement.Calls() {
		if call.ID == "" || slices.Contains(ids, call.ID) || call.Arguments.Kind() != '{' {
			return m
		}
		ids = append(ids, call.ID)
	}
	return &replacement
}
