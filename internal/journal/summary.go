package journal

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"primed/schema"
)

// summary folds a journal into the fields that a listing shows.
type summary struct{ schema.SessionInfo }

func (s *summary) begin(id string, header schema.Header) {
	s.SessionID, s.CreatedAt = id, header.Timestamp
	s.Cwd = cmp.Or(s.Cwd, header.Cwd)
	s.UpdatedAt = cmp.Or(s.UpdatedAt, header.Timestamp)
}

func (s *summary) add(e *schema.Entry) {
	s.Usage.Add(e.Spent())
	if e.EventType() != "" {
		s.Seq, s.UpdatedAt = e.Seq, e.Timestamp
	}
	switch e.Kind() {
	case schema.EntryOptions:
		var options schema.SessionOptions
		_ = schema.Unmarshal(e.Data, &options) // opening the session reports a fault
		s.Flags, s.Confinement = options.Flags, options.Confinement
		s.Cwd, s.Model, s.Thinking, s.UpdatedAt = options.Cwd, options.Model, options.Thinking, e.Timestamp
	case schema.EntryParent:
		s.Parent = gjson.GetBytes(e.Data, "sessionId").Str
	case schema.EntrySessionInfo:
		s.Name = *cmp.Or(e.Name, new(string))
	case schema.EntryMessage:
		if s.Preview == "" && e.Message != nil && e.Message.Role == schema.RoleUser {
			start := fmt.Sprintf("%.100s", e.Message.Content.Text())
			s.Preview = strings.Join(strings.Fields(start), " ")
		}
	}
}

// Describe returns a journal's listing fields without claiming it. A journal
// that was closed ends with them; any other is read through.
func Describe(store Store, id string) (schema.SessionInfo, error) {
	view, err := store.View(id)
	if err != nil {
		return schema.SessionInfo{}, err
	}
	defer view.Close()
	var s summary
	if last := view.lastEntry(); last != nil && last.Kind() == schema.EntryClose && schema.Unmarshal(last.Data, &s.SessionInfo) == nil {
		s.SessionID = id
		return s.SessionInfo, nil
	}
	found, err := view.scan(0, func(r record) bool { s.add(r.Entry); return true })
	if err == nil && found.header.Type == "" {
		err = NotFound(id)
	}
	s.begin(id, found.header)
	return s.SessionInfo, err
}

// lastEntry returns the last line's entry if that line is short and whole.
func (v View) lastEntry() *schema.Entry {
	tail := make([]byte, min(v.Size(), 4<<10))
	if _, err := v.ReadAt(tail, v.Size()-int64(len(tail))); err != nil {
		return nil
	}
	tail = bytes.TrimSpace(tail)
	entry, _ := schema.DecodeEntry(tail[bytes.LastIndexByte(tail, '\n')+1:])
	return entry
}

// writer returns the process that has the journal open, or zero if the journal does not tell.
func (v View) writer() (pid int) {
	_, _ = v.scan(0, func(r record) bool {
		if kind := r.Kind(); kind == schema.EntryOpen || kind == schema.EntryClose {
			var opening schema.Opening
			_ = schema.Unmarshal(r.Data, &opening)
			pid = opening.PID
		}
		return true
	})
	return pid
}
