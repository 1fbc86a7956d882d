package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"primed/internal/model/wire"
	"primed/schema"
)

// Decoder implements [wire.API].
func (a *API) Decoder(reply *wire.Reply) wire.Decoder {
	return &decoder{reply: reply, needsFinish: wire.Or(a.model.Compat.FinishReason, true)}
}

type decoder struct {
	reply          *wire.Reply
	text, thinking *wire.Part
	details        details
	calls          []openCall

	needsFinish, begun, finished bool
}

type openCall struct {
	*wire.Part
	index string // as sent; empty if absent
}

func (d *decoder) Complete() bool {
	if d.details != nil {
		d.thinking.ThinkingSignature = d.details.String()
	}
	return d.finished || d.begun && !d.needsFinish
}

// Event never reports the last event: usage may follow the finish reason.
func (d *decoder) Event(chunk gjson.Result) (last bool, err error) {
	for name, value := range chunk.ForEach {
		switch name.Str {
		case "model":
			d.reply.Model = cmp.Or(d.reply.Model, value.Str)
		case "usage":
			d.count(value)
		case "error":
			if value.IsObject() || value.Str != "" {
				return false, wire.EventFailure(chunk)
			}
		case "choices":
			err = d.choice(value.Get("0"))
		}
	}
	return false, err
}

func (d *decoder) choice(choice gjson.Result) (err error) {
	for name, value := range choice.ForEach {
		switch name.Str {
		case "delta":
			d.begun = true
			d.delta(value)
		case "usage":
			d.count(value)
		case "error":
			if value.IsObject() {
				return wire.EventFailure(choice)
			}
		case "finish_reason":
			err = d.finish(value.Str)
		}
	}
	return err
}

func (d *decoder) finish(reason string) error {
	switch reason {
	case "":
		return nil
	case "length", "model_length", "max_tokens":
		d.reply.CutOff = true
	case "content_filter":
		return &wire.Failure{Message: "the provider's content filter stopped the reply", Remedy: "reword the prompt, or use another model"}
	case "error", "network_error", "insufficient_system_resource":
		return &wire.Failure{Message: "the reply ended with " + reason, Transient: true}
	}
	d.finished = true
	return nil
}

func (d *decoder) delta(delta gjson.Result) {
	var content, calls, details gjson.Result
	var thought, field, refusal string
	for name, value := range delta.ForEach {
		switch name.Str {
		case "content":
			content = value
		case "refusal":
			refusal = value.Str
		case "tool_calls":
			calls = value
		case "reasoning_details":
			details = value
		case "reasoning_content", "reasoning", "reasoning_text":
			if thought == "" { // some servers send it under two names
				thought, field = value.Str, name.Str
			}
		}
	}
	if thought != "" {
		d.think(field).Write(thought)
	}
	for _, detail := range details.Array() {
		d.think("")
		d.details.add(detail)
	}
	d.say(content.Str + refusal)
	if content.IsArray() {
		d.contentParts(content)
	}
	for _, fragment := range calls.Array() {
		d.call(fragment)
	}
}

// contentParts reads content in Mistral's form, where thinking is one kind of part.
func (d *decoder) contentParts(content gjson.Result) {
	for _, part := range content.Array() {
		for _, thought := range part.Get("thinking.#.text").Array() {
			d.think("").Write(thought.Str)
		}
		d.say(part.Get("text").Str)
	}
}

func (d *decoder) think(field string) *wire.Part {
	if d.thinking == nil {
		d.thinking = d.reply.Add(schema.Block{Type: schema.BlockThinking, ThinkingSignature: strings.Clone(field)})
	}
	return d.thinking
}

func (d *decoder) say(piece string) {
	if piece == "" {
		return
	}
	if d.text == nil {
		d.text = d.reply.Add(schema.Block{Type: schema.BlockText})
	}
	d.text.Write(piece)
}

func (d *decoder) call(fragment gjson.Result) {
	if !fragment.IsObject() {
		return
	}
	function := fragment.Get("function")
	index, id, name := fragment.Get("index").String(), fragment.Get("id").Str, function.Get("name").Str
	arguments := function.Get("arguments").String() // an object gives its JSON
	part := d.continued(index, id, name, arguments != "")
	if part == nil {
		part = d.reply.Add(schema.Block{Type: schema.BlockToolCall})
		d.calls = append(d.calls, openCall{part, index})
	}
	part.ID, part.Name = cmp.Or(part.ID, id), cmp.Or(part.Name, name)
	part.ThoughtSignature = cmp.Or(part.ThoughtSignature, fragment.Get("extra_content.google.thought_signature").Str)
	part.Write(arguments)
}

// continued returns the call that a fragment adds to, or nil if it starts one.
// Servers leave out or repeat the index, and leave out or change the id.
func (d *decoder) continued(index, id, name string, hasArguments bool) *wire.Part {
	for _, call := range slices.Backward(d.calls) {
		switch {
		case index != "" && call.index != index, index == "" && id != "" && call.ID != id:
			continue
		case name == "" || call.Name == "":
			return call.Part
		case id != "" && id == call.ID && name == call.Name && !hasArguments:
			return call.Part // a closing fragment that repeats the heading
		case name != call.Name, isWhole(call.Written()):
			return nil
		}
		return call.Part
	}
	if name == "" && index == "" && len(d.calls) > 0 {
		return d.calls[len(d.calls)-1].Part
	}
	return nil
}

func isWhole(arguments string) bool {
	return strings.HasSuffix(strings.TrimSpace(arguments), "}") && wire.IsJSON([]byte(arguments))
}

func (d *decoder) count(usage gjson.Result) {
	prompt, output := usage.Get("prompt_tokens").Int(), usage.Get("completion_tokens").Int()
	if prompt == 0 && output == 0 {
		return
	}
	read := cmp.Or(usage.Get("prompt_tokens_details.cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int())
	written := usage.Get("prompt_tokens_details.cache_write_tokens").Int()
	d.reply.Usage = schema.Usage{Input: max(0, prompt-read-written), Output: output, CacheRead: read, CacheWrite: written}
}
