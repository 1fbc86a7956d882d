package session

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"primed/schema"
)

// Lines returns the journal's lines past a seq, and the seq of the last. One of
// primed's own entries comes as only its id and its parent's.
func (l Link) Lines(after int64) (lines []schema.JSON, through int64, err error) {
	through = after
	err = l.locked(func(s *Session) error {
		return s.log.Scan(after, func(e *schema.Entry, line []byte) {
			if through = e.Seq; strings.HasPrefix(e.Kind(), schema.OwnPrefix) {
				fresh := e.Kind() == schema.EntryBranch && string(e.Data) == "true"
				line = schema.MustMarshal(map[string]any{"id": e.ID, "parentId": e.ParentID, "fresh": fresh})
			}
			lines = append(lines, slices.Clone(line))
		})
	})
	return lines, through, err
}

// Append stores an extension's entry, and returns its id.
func (l Link) Append(e *schema.Entry) (id string, err error) {
	err = l.locked(func(s *Session) error { return s.appendForeign(s.runningID(), e) })
	return e.ID, err
}

// Branch goes on from an earlier entry, or with no id from nothing. fresh hides what came before from extensions too.
func (l Link) Branch(entryID *string, fresh bool) error {
	return l.locked(func(s *Session) error {
		if s.working || len(s.compacting) > 0 {
			return schema.Busy.Errorf("the session cannot branch while the model is at work; await ctx.waitForIdle() first")
		}
		e := schema.OwnEntry(schema.EntryBranch, "", fresh)
		if err := s.announce([]*schema.Entry{e}, s.log.Branch(entryID, e)); err != nil {
			return err
		}
		return s.rereadConversation()
	})
}

// HasResult reports whether the journal has a result of a tool, for the model or for a client.
// A call that a crash cut short has one too.
func (l Link) HasResult(tool string) (found bool, err error) {
	err = l.locked(func(s *Session) error {
		return s.log.Scan(0, func(e *schema.Entry, _ []byte) {
			found = found || e.Message != nil && e.Message.ToolName == tool ||
				e.Kind() == schema.EntryToolResult && gjson.GetBytes(e.Data, "toolName").Str == tool
		})
	})
	return found, err
}
