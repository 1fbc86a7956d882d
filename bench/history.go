package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"primed/schema"
)

// longSession writes a session file of about size bytes, as pi would, and has
// the model refuse a request that lacks part of it. It returns the file's path.
//
// Each round is a prompt, a call, an 8 KB result and an answer.
func (s *stage) longSession(size int) (string, error) {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	stamp := began.Format("2006-01-02T15:04:05.000Z")
	file := append(schema.MustMarshal(schema.Header{Type: "session", Version: schema.FormatVersion, ID: "from-pi", Timestamp: stamp, Cwd: s.project}), '\n')
	var parent *string
	add := func(m schema.Message) {
		if m.Timestamp = began.UnixMilli(); m.Role == schema.RoleAssistant {
			m.API, m.Provider, m.Model = "openai-completions", "loopback", "instant"
			m.Usage = &schema.Usage{Input: 100, Output: 10, TotalTokens: 110}
		}
		head := schema.EntryHead{Type: schema.EntryMessage, ID: fmt.Sprintf("%08x", len(file)), ParentID: parent, Timestamp: stamp}
		file, parent = append(append(file, schema.MustMarshal(schema.Entry{EntryHead: head, Message: &m})...), '\n'), &head.ID
	}
	question := func(round int) string { return fmt.Sprintf("What does part %d check?", round) }
	result, rounds := sourceText(8000), 0
	for ; rounds == 0 || len(file) < size; rounds++ {
		call := schema.Block{Type: schema.BlockToolCall, ID: fmt.Sprint("old_", rounds), Name: "read", Arguments: fmt.Appendf(nil, `{"path":"part%d.go"}`, rounds)}
		add(schema.Message{Role: schema.RoleUser, Content: schema.Text(question(rounds))})
		add(schema.Message{Role: schema.RoleAssistant, Content: schema.Content{call}, StopReason: schema.StopToolUse})
		add(schema.Message{Role: schema.RoleToolResult, Content: schema.Text(result), ToolCallID: call.ID, ToolName: call.Name, IsError: new(false)})
		add(schema.Message{Role: schema.RoleAssistant, Content: schema.Text("It checks each row’s columns, and stops at the first fault."), StopReason: schema.StopDone})
	}
	s.model.follow(func(body []byte) (reply, error) {
		if len(body) < rounds*len(result) || !bytes.Contains(body, []byte(question(0))) || bytes.LastIndex(body, []byte(question(rounds-1))) < 0 {
			return reply{}, fmt.Errorf("a request of %d bytes lacks part of the session's %d rounds", len(body), rounds)
		}
		return reply{text: finished}, nil
	})
	path := filepath.Join(s.root, "from-pi.jsonl")
	return path, os.WriteFile(path, file, 0o600)
}
