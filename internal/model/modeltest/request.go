package modeltest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"primed/schema"
)

// A Message is one step of a request's conversation, the same for both APIs.
type Message struct {
	// Role is user, assistant or tool.
	Role, Text string
	// IDs are the calls made, or the one answered.
	IDs    []string
	Images int
}

// A Request is what a client sent.
type Request struct {
	// API is [Chat] or [Messages].
	API      string
	Raw      []byte
	Header   http.Header
	System   string
	Messages []Message
	// Tools maps a name to its JSON Schema.
	Tools map[string]schema.JSON
}

// Texts returns the text of each message with this role.
func (r *Request) Texts(role string) []string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == role {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Step returns how many assistant messages the request holds.
func (r *Request) Step() int { return len(r.Texts("assistant")) }

// wireRequest has the members of both APIs.
type wireRequest struct {
	Model     string        `json:"model"`
	MaxTokens int64         `json:"max_tokens"`
	System    wireContent   `json:"system"`
	Messages  []wireMessage `json:"messages"`
	Thinking  struct {
		Budget *int64 `json:"budget_tokens"`
	} `json:"thinking"`
	Tools []struct {
		Name        string       `json:"name"`
		InputSchema schema.JSON  `json:"input_schema"`
		Function    wireFunction `json:"function"`
	} `json:"tools"`
}

type wireFunction struct {
	Name       string      `json:"name"`
	Parameters schema.JSON `json:"parameters"`
	Arguments  string      `json:"arguments"`
}

type wireMessage struct {
	Role       string      `json:"role"`
	Content    wireContent `json:"content"`
	ToolCallID string      `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string       `json:"id"`
		Function wireFunction `json:"function"`
	} `json:"tool_calls"`
}

type wireBlock struct {
	Type      string      `json:"type"`
	Text      string      `json:"text"`
	Signature string      `json:"signature"`
	ID        string      `json:"id"`
	Name      string      `json:"name"`
	Input     schema.JSON `json:"input"`
	ToolUseID string      `json:"tool_use_id"`
	IsError   bool        `json:"is_error"`
	Content   wireContent `json:"content"`
}

type wireContent []wireBlock

func (c *wireContent) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]wireBlock)(c))
	}
	*c = wireContent{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c wireContent) message(role string, ids ...string) Message {
	m := Message{Role: role, IDs: ids}
	for _, block := range c {
		switch block.Type {
		case "text":
			m.Text += block.Text
		case "image", "image_url":
			m.Images++
		case "tool_use":
			m.IDs = append(m.IDs, block.ID)
		}
	}
	return m
}

func readRequest(r *http.Request, body []byte) (*Request, error) {
	// The strict decoder refuses broken UTF-8, lone surrogates and repeated names.
	var wire wireRequest
	if err := json.Unmarshal(body, &wire); err != nil {
		return nil, fmt.Errorf("the body is not valid JSON: %w", err)
	}
	if wire.Model == "" || len(wire.Messages) == 0 {
		return nil, errors.New("model and messages are required")
	}
	request := &Request{Raw: body, Header: r.Header, Tools: map[string]schema.JSON{}}
	var err error
	switch r.Method + " " + r.URL.Path {
	case "POST /v1/chat/completions":
		err = request.readChat(&wire)
	case "POST /v1/messages":
		err = request.readMessages(&wire)
	default:
		err = fmt.Errorf("no such endpoint: %s %s", r.Method, r.URL.Path)
	}
	if err != nil {
		return nil, err
	}
	return request, checkConversation(request.Messages)
}

func (r *Request) readChat(wire *wireRequest) error {
	r.API = Chat
	if wire.Tools != nil && len(wire.Tools) == 0 {
		return errors.New("tools is an empty array")
	}
	for _, tool := range wire.Tools {
		if err := r.addTool(tool.Function.Name, tool.Function.Parameters); err != nil {
			return err
		}
	}
	for _, m := range wire.Messages {
		message := m.Content.message(m.Role)
		for _, call := range m.ToolCalls {
			if call.ID == "" || len(call.ID) > 40 {
				return fmt.Errorf("call id %q must have 1 to 40 characters", call.ID)
			}
			if err := checkCall(call.Function.Name, schema.JSON(call.Function.Arguments)); err != nil {
				return err
			}
			message.IDs = append(message.IDs, call.ID)
		}
		if m.Role != "user" && message.Images > 0 {
			return fmt.Errorf("a %s message holds an image", m.Role)
		}
		switch m.Role {
		case "system", "developer":
			r.System += message.Text
		case "tool":
			r.Messages = append(r.Messages, m.Content.message(m.Role, m.ToolCallID))
		default:
			r.Messages = append(r.Messages, message)
		}
	}
	return nil
}

func (r *Request) readMessages(wire *wireRequest) error {
	r.API, r.System = Messages, wire.System.message("").Text
	if wire.MaxTokens < 1 || r.Header.Get("Anthropic-Version") == "" {
		return errors.New("max_tokens and the anthropic-version header are required")
	}
	if budget := wire.Thinking.Budget; budget != nil && (*budget < 1024 || *budget >= wire.MaxTokens) {
		return errors.New("budget_tokens must be at least 1024 and below max_tokens")
	}
	for _, tool := range wire.Tools {
		if err := r.addTool(tool.Name, tool.InputSchema); err != nil {
			return err
		}
	}
	if err := checkBlocks(wire.System); err != nil {
		return err
	}
	afterCalls := false
	for _, m := range wire.Messages {
		if err := checkBlocks(m.Content); err != nil {
			return err
		}
		rest := m.Content
		for afterCalls && len(rest) > 0 && rest[0].Type == "tool_result" {
			r.Messages = append(r.Messages, rest[0].Content.message("tool", rest[0].ToolUseID))
			rest = rest[1:]
		}
		if slices.ContainsFunc(rest, func(b wireBlock) bool { return b.Type == "tool_result" }) {
			return errors.New("tool results must come first in the one message that follows their calls")
		}
		message := rest.message(m.Role)
		if len(rest) > 0 || len(m.Content) == 0 {
			r.Messages = append(r.Messages, message)
		}
		afterCalls = len(message.IDs) > 0
	}
	return nil
}

func (r *Request) addTool(name string, parameters schema.JSON) error {
	var root map[string]schema.JSON
	switch {
	case !isName(name):
		return fmt.Errorf("tool name %q must match %s", name, namePattern)
	case r.Tools[name] != nil:
		return fmt.Errorf("tool %s is declared twice", name)
	case json.Unmarshal(parameters, &root) != nil || string(root["type"]) != `"object"`:
		return fmt.Errorf("tool %s: the schema's type must be object", name)
	case root["anyOf"] != nil || root["oneOf"] != nil || root["allOf"] != nil:
		return fmt.Errorf("tool %s: the schema has anyOf, oneOf or allOf at its root", name)
	}
	r.Tools[name] = parameters
	return nil
}

func checkBlocks(blocks wireContent) error {
	for _, block := range blocks {
		var err error
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) == "":
			err = errors.New("a text block is blank")
		case block.Type == "thinking" && block.Signature != Signature:
			err = errors.New("a thinking block has an invalid signature")
		case block.Type == "tool_use" && !isName(block.ID):
			err = fmt.Errorf("call id %q must match %s", block.ID, namePattern)
		case block.Type == "tool_use":
			err = checkCall(block.Name, block.Input)
		case block.IsError && (len(block.Content) == 0 || block.Content.message("").Images > 0):
			err = errors.New("an error result must hold text and only text")
		default:
			err = checkBlocks(block.Content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkCall(name string, arguments schema.JSON) error {
	if !isName(name) {
		return fmt.Errorf("called name %q must match %s", name, namePattern)
	}
	if arguments.Kind() != '{' || !arguments.IsValid() {
		return fmt.Errorf("the arguments of a call to %s are not an object", name)
	}
	return nil
}

func checkConversation(messages []Message) error {
	var open []string
	seen := map[string]bool{}
	for _, m := range messages {
		if m.Role == "tool" {
			at := slices.Index(open, m.IDs[0])
			if at < 0 {
				return fmt.Errorf("result %q answers no open call", m.IDs[0])
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		switch {
		case len(open) > 0:
			return fmt.Errorf("calls %q have no result", open)
		case m.Role != "user" && m.Role != "assistant":
			return fmt.Errorf("unknown role %q", m.Role)
		case m.Text == "" && len(m.IDs)+m.Images == 0:
			return fmt.Errorf("a message from the %s is empty", m.Role)
		}
		for _, id := range m.IDs {
			if seen[id] {
				return fmt.Errorf("call id %q is used twice", id)
			}
			seen[id] = true
		}
		open = slices.Clone(m.IDs)
	}
	if len(open) > 0 {
		return fmt.Errorf("calls %q have no result", open)
	}
	return nil
}

const namePattern = "[A-Za-z0-9_-]{1,64}"

func isName(s string) bool {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	return s != "" && len(s) <= 64 && strings.Trim(s, allowed) == ""
}
