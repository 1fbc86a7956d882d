package chat

import (
	"slices"
	"strings"

	"primed/internal/model/wire"
	"primed/schema"
)

type tool struct {
	Type     string          `json:"type"`
	Function schema.ToolSpec `json:"function"`
}

type message struct {
	Role       string `json:"role"`
	ToolCallID string `json:"tool_call_id,omitzero"`
	// Content is a string, or a list of parts if there are images.
	Content          any         `json:"content"`
	ReasoningContent *string     `json:"reasoning_content,omitzero"`
	Reasoning        string      `json:"reasoning,omitzero"`
	ReasoningText    string      `json:"reasoning_text,omitzero"`
	ReasoningDetails schema.JSON `json:"reasoning_details,omitzero"`
	ToolCalls        []call      `json:"tool_calls,omitzero"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra struct {
		Google struct {
			Signature string `json:"thought_signature"`
		} `json:"google"`
	} `json:"extra_content,omitzero"`
}

type part struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitzero"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

// Head implements [wire.Format].
func (a *API) Head(system string, tools []schema.ToolSpec) (members any, leading []any) {
	head := struct {
		Model string `json:"model"`
		Tools []tool `json:"tools,omitzero"`
	}{Model: a.model.ID}
	for _, spec := range tools {
		head.Tools = append(head.Tools, tool{"function", spec})
	}
	if system == "" {
		return &head, nil
	}
	role := "system"
	if a.model.Reasoning && wire.Or(a.model.Compat.DeveloperRole, a.hostedBy("openai.com")) {
		role = "developer"
	}
	return &head, []any{&message{Role: role, Content: system}}
}

// AcceptsID implements [wire.Format].
func (a *API) AcceptsID(id string) bool {
	if a.hostedBy("mistral.ai") {
		return len(id) == 9 && wire.IsName(id) && !strings.ContainsAny(id, "_-")
	}
	// Some models read their own ids, such as "functions.read:0", so punctuation stays.
	return id != "" && len(id) <= 40
}

// Turn implements [wire.Format].
func (a *API) Turn(turn *wire.Turn) []any {
	if turn.Role == schema.RoleUser {
		return []any{userMessage(turn.Content)}
	}
	messages := []any{a.assistantMessage(turn.Content)}
	var attached schema.Content // a tool's message can hold only text
	for _, result := range turn.Results {
		text, images := wire.SplitImages(result.Content)
		messages = append(messages, &message{Role: "tool", ToolCallID: result.CallID, Content: text})
		if images != nil {
			attached = slices.Concat(attached, schema.Text("Images from the result of call "+result.CallID+":"), images)
		}
	}
	if attached != nil {
		messages = append(messages, userMessage(attached))
	}
	return messages
}

func userMessage(content schema.Content) *message {
	if text, images := wire.SplitImages(content); images == nil {
		return &message{Role: schema.RoleUser, Content: text}
	}
	parts := make([]part, len(content))
	for i, block := range content {
		parts[i] = part{Type: "text", Text: block.Text}
		if block.Type == schema.BlockImage {
			parts[i].Type, parts[i].Image.URL = "image_url", "data:"+block.MimeType+";base64,"+block.Data
		}
	}
	return &message{Role: schema.RoleUser, Content: parts}
}

func (a *API) assistantMessage(content schema.Content) *message {
	m := &message{Role: schema.RoleAssistant, Content: content.Text()}
	if wire.Or(a.model.Compat.ReasoningContent, a.model.Reasoning && a.hostedBy("deepseek.com")) {
		m.ReasoningContent = new("")
	}
	for i := range content {
		switch block := &content[i]; {
		case block.Type == schema.BlockToolCall:
			c := call{ID: block.ID, Type: "function"}
			c.Function.Name, c.Function.Arguments = block.Name, string(block.Arguments)
			c.Extra.Google.Signature = block.ThoughtSignature
			m.ToolCalls = append(m.ToolCalls, c)
		case block.Type == schema.BlockThinking && a.takesReasoning:
			m.replay(block)
		}
	}
	return m
}

// replay returns thinking as it came. The block's signature is the name of the
// member that brought it, or the list that was in reasoning_details.
func (m *message) replay(thinking *schema.Block) {
	switch signature := thinking.ThinkingSignature; {
	case signature == "reasoning_content":
		m.ReasoningContent = &thinking.Thinking
	case signature == "reasoning":
		m.Reasoning = thinking.Thinking
	case signature == "reasoning_text":
		m.ReasoningText = thinking.Thinking
	case strings.HasPrefix(signature, "[") && wire.IsJSON([]byte(signature)):
		m.ReasoningDetails = schema.JSON(signature)
	}
}
