package schema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// FormatVersion is the version of pi's session format that journals are written in.
const FormatVersion = 3

// A Header is the first line of a journal.
type Header struct {
	Type          string `json:"type"`
	Version       int    `json:"version"`
	ID            string `json:"id"`
	Timestamp     string `json:"timestamp"`
	Cwd           string `json:"cwd"`
	ParentSession string `json:"parentSession,omitzero"`
}

// Types of an [Entry] that pi defines.
const (
	EntryMessage       = "message"
	EntryCustom        = "custom"
	EntryCustomMessage = "custom_message"
	EntryCompaction    = "compaction"
	EntryBranchSummary = "branch_summary"
	EntryContextEdit   = "context_edit"
	EntryModelChange   = "model_change"
	EntryLabel         = "label"
	EntryUsage         = "usage"
	EntrySessionInfo   = "session_info"
)

// OwnPrefix begins the customType of every entry that only primed reads.
const OwnPrefix = "primed."

// primed's own entries, with the type of their data.
const (
	EntryOpen         = OwnPrefix + "open"        // Opening
	EntryClose        = OwnPrefix + "close"       // SessionInfo
	EntryOptions      = OwnPrefix + "options"     // SessionOptions
	EntryPrompt       = OwnPrefix + "prompt"      // Prompt
	EntryRunStart     = OwnPrefix + "run_start"   // RunStart
	EntryRunEnd       = OwnPrefix + "run_end"     // Outcome
	EntryToolCall     = OwnPrefix + "tool_call"   // ToolCall
	EntryToolBegin    = OwnPrefix + "tool_begin"  // ToolBegin
	EntryToolResult   = OwnPrefix + "tool_result" // CallResult, of a client's own call
	EntryCommand      = OwnPrefix + "command"     // PromptRef: the prompt's command has begun
	EntryHandled      = OwnPrefix + "handled"     // PromptRef: the prompt needs no model
	EntrySystem       = OwnPrefix + "system"      // the run's system prompt, or null for the session's
	EntryContinue     = OwnPrefix + "continue"    // None: the model is asked again
	EntryObjection    = OwnPrefix + "objection"   // Objection: the message before it sends the model back to work
	EntryBranch       = OwnPrefix + "branch"      // whether the session starts afresh
	EntryCheckpoint   = OwnPrefix + "checkpoint"  // a list of Checkpoint
	EntryApproval     = OwnPrefix + "approval"    // Decision
	EntryWorkspace    = OwnPrefix + "workspace"   // the folders that the sandbox lets the session write under
	EntryParent       = OwnPrefix + "parent"      // SessionRef: the session whose subagent this is
	EntryChild        = OwnPrefix + "child"       // ChildRef
	EntryProcessStart = OwnPrefix + "process_start"
	EntryProcessEnd   = OwnPrefix + "process_end"
)

// EntryHead is what every entry has.
type EntryHead struct {
	Type      string  `json:"type"`
	ID        string  `json:"id"`
	ParentID  *string `json:"parentId"`
	Timestamp string  `json:"timestamp"`
	// Seq rises through a journal. A line without one follows the line before it.
	Seq   int64  `json:"seq,omitzero"`
	RunID string `json:"runId,omitzero"`
	// OffBranch marks an imported entry that is not part of the conversation.
	OffBranch  bool   `json:"offBranch,omitzero"`
	CustomType string `json:"customType,omitzero"`
}

// Kind returns the type, or for one of primed's own entries its customType.
func (h *EntryHead) Kind() string {
	if h.Type == EntryCustom && strings.HasPrefix(h.CustomType, OwnPrefix) {
		return h.CustomType
	}
	return h.Type
}

// An Entry is one line of a journal. Its kind says which fields apply.
type Entry struct {
	EntryHead
	Data JSON `json:"data,omitzero"`

	Message *Message `json:"message,omitzero"`
	// PromptSeq is the prompt that a user's message came from.
	PromptSeq int64 `json:"promptSeq,omitzero"`
	// Terminate and Interrupted describe a tool's result.
	Terminate   bool `json:"terminate,omitzero"`
	Interrupted bool `json:"interrupted,omitzero"`
	// Rendered is a call or a result in its tool's words, with colours.
	Rendered string `json:"rendered,omitzero"`

	Summary          string `json:"summary,omitzero"`
	FirstKeptEntryID string `json:"firstKeptEntryId,omitzero"`
	// FirstKeptSeq is where FirstKeptEntryID stands. It is worked out, not stored.
	FirstKeptSeq int64  `json:"-"`
	TokensBefore int64  `json:"tokensBefore,omitzero"`
	UsageKind    string `json:"kind,omitzero"`
	Usage        *Usage `json:"usage,omitzero"`

	Provider string  `json:"provider,omitzero"`
	Model    string  `json:"model,omitzero"`
	ModelID  string  `json:"modelId,omitzero"`
	Name     *string `json:"name,omitzero"`

	Content Content `json:"content,omitzero"`
	Display *bool   `json:"display,omitzero"`
	Details JSON    `json:"details,omitzero"`

	Label       string `json:"label,omitzero"`
	TargetID    string `json:"targetId,omitzero"`
	Replacement *struct {
		Content Content `json:"content"`
	} `json:"replacement,omitzero"`
}

// OwnEntry returns one of primed's own entries.
func OwnEntry(kind, runID string, data any) *Entry {
	return &Entry{EntryHead: EntryHead{Type: EntryCustom, CustomType: kind, RunID: runID}, Data: MustMarshal(data)}
}

// hasEncodedData reports whether the entry has long data that [OwnEntry] has encoded.
// Encoding that again would give the same bytes.
func (e *Entry) hasEncodedData() bool {
	return len(e.Data) > 64<<10 && strings.HasPrefix(e.Kind(), OwnPrefix) && bytes.HasPrefix(e.Data, []byte(`{"`))
}

// Line returns the entry as it is stored, without its line end.
func (e *Entry) Line() JSON {
	if !e.hasEncodedData() {
		return MustMarshal(e)
	}
	const name = `"data":`
	hollow := *e
	hollow.Data = JSON("0")
	before, after, _ := bytes.Cut(MustMarshal(&hollow), []byte(name+"0"))
	line := bytes.Join([][]byte{before, []byte(name), e.Data, after, []byte("\n")}, nil)
	return line[:len(line)-1] // with room for the line end
}

// MessageEntry returns an entry that holds m.
func MessageEntry(runID string, m *Message) *Entry {
	if m.Role == RoleCustom {
		head := EntryHead{Type: EntryCustomMessage, RunID: runID, CustomType: m.CustomType}
		return &Entry{EntryHead: head, Content: append(Content{}, m.Content...), Display: cmp.Or(m.Display, new(false)), Details: m.Details}
	}
	return &Entry{EntryHead: EntryHead{Type: EntryMessage, RunID: runID}, Message: m}
}

// DecodeEntry reads one line. Of an entry that primed has no use for, it reads only the head.
func DecodeEntry(line []byte) (*Entry, error) {
	e, usual := readEntry(line)
	var err error
	if !usual {
		e = &Entry{}
		err = Unmarshal(line, e)
	}
	if err != nil && !understood(line) {
		e = &Entry{}
		err = Unmarshal(line, &e.EntryHead)
	}
	switch {
	case err != nil:
		_, cause := Explain(err)
		return nil, errors.New(cause)
	case e.Type == "":
		return nil, errors.New(`an entry needs a "type"`)
	case e.Type == EntryCustomMessage:
		e.Unfold()
	case e.Type != EntryMessage:
		e.Message = nil
	case e.Message != nil && e.Message.Role == "hookMessage": // the role's name in version 2
		e.Message.Role = RoleCustom
	case e.Message != nil && e.Message.Role == "bashExecution":
		e.Message = shellMessage(gjson.GetBytes(line, "message"), e.Message.Timestamp)
	}
	return e, nil
}

// Unfold gives a custom message's entry its Message, which is not part of its line.
func (e *Entry) Unfold() {
	if e.Type == EntryCustomMessage {
		at, _ := time.Parse(time.RFC3339, e.Timestamp)
		e.Message = &Message{Role: RoleCustom, CustomType: e.CustomType, Content: e.Content, Display: e.Display, Details: e.Details, Timestamp: max(at.UnixMilli(), 0)}
	}
}

func understood(line []byte) bool {
	switch gjson.GetBytes(line, "type").Str {
	case EntryMessage:
		role := gjson.GetBytes(line, "message.role").Str
		return role == "" || role == RoleUser || role == RoleAssistant || role == RoleToolResult
	case EntryCustomMessage, EntryCompaction, EntryBranchSummary, EntryContextEdit:
		return true
	}
	return false
}

// shellMessage turns pi's record of a command that the user ran into a custom message.
func shellMessage(m gjson.Result, timestamp int64) *Message {
	if m.Get("excludeFromContext").Bool() {
		return nil
	}
	text := fmt.Sprintf("The user ran this command:\n%s\n\nOutput:\n%s", m.Get("command").Str, m.Get("output").Str)
	if code := m.Get("exitCode").Int(); code != 0 {
		text += fmt.Sprintf("\n\nExit code: %d", code)
	}
	return &Message{Role: RoleCustom, CustomType: "bashExecution", Content: Text(text), Timestamp: timestamp}
}

// Spent returns the usage that e adds to its run and session, or nil.
func (e *Entry) Spent() *Usage {
	if e.Message != nil {
		return e.Message.Usage
	}
	return e.Usage
}

// An Opening says that a process began to write to a journal.
type Opening struct {
	PID int `json:"pid"`
	// Recovered says that the writer before it did not close the journal.
	Recovered bool `json:"recovered,omitzero"`
}

// A Prompt is a user's message that has been accepted for a run.
type Prompt struct {
	Content   Content `json:"content"`
	RequestID string  `json:"requestId,omitzero"`
	// Typed is the end of Content's text, if other text has been put before it. A command is looked for there.
	Typed string `json:"typed,omitzero"`
	// Durable says that a daemon accepted it, so its run is resumed after a crash.
	Durable bool `json:"durable,omitzero"`

	// Unattended says that print mode sent it, so its run waits for no approval.
	Unattended bool `json:"unattended,omitzero"`
	Terms

	FromExtension bool `json:"fromExtension,omitzero"`
	// Custom, if set, is the custom message that has this content.
	Custom *Message `json:"custom,omitzero"`
	// FollowUp waits until the model has finished. Literal calls no command.
	FollowUp bool `json:"followUp,omitzero"`
	Literal  bool `json:"literal,omitzero"`
}

// A PromptRef names a prompt by the seq of its entry.
type PromptRef struct {
	PromptSeq int64  `json:"promptSeq"`
	Command   string `json:"command,omitzero"`
}

// A Checkpoint is the state of some work that outlives the process.
type Checkpoint struct {
	Key  string `json:"key"`
	Data JSON   `json:"data"`
	// WakeAt is the time, in milliseconds since 1970, from which the work needs the session awake. Zero means never.
	WakeAt int64 `json:"wakeAt,omitzero"`
}

// A ChildRef names a subagent's session, and the call that it works for until it is dismissed.
type ChildRef struct {
	SessionID string `json:"sessionId"`
	RunID     string `json:"runId,omitzero"`
	CallKey   string `json:"callKey,omitzero"`
	Dismissed bool   `json:"dismissed,omitzero"`
}

// A ToolBegin says that a call may have had effects from here on.
type ToolBegin struct {
	ToolCallID string `json:"toolCallId"`
	ReplaySafe bool   `json:"replaySafe,omitzero"`
}
