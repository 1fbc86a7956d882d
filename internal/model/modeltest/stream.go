package modeltest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"primed/schema"
)

const outputTokens = 5

// writeStream returns a reply's events: those up to its last delta, and those that end it.
func writeStream(api string, reply Reply, idPrefix string) (head, tail string) {
	reply.Pieces = cmp.Or(reply.Pieces, 2)
	reply.InputTokens = cmp.Or(reply.InputTokens, 10)
	if api == Chat {
		return writeChat(reply, idPrefix)
	}
	return writeMessages(reply, idPrefix)
}

func writeChat(reply Reply, idPrefix string) (head, tail string) {
	var out strings.Builder
	chunk := func(rest string) string {
		return `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m",` + rest + "}\n\n"
	}
	delta := func(format string, args ...any) {
		out.WriteString(chunk(`"choices":[{"index":0,"delta":{` + fmt.Sprintf(format, args...) + `},"finish_reason":null}]`))
	}
	delta(`"role":"assistant","content":""`)
	for _, piece := range pieces(reply.Thinking, 2) {
		delta(`"reasoning_content":%s`, piece)
	}
	for _, piece := range pieces(reply.Text, reply.Pieces) {
		delta(`"content":%s`, piece)
	}
	for i, call := range reply.Calls {
		delta(`"tool_calls":[{"index":%d,"id":"%s%d","type":"function","function":{"name":%s,"arguments":""}}]`,
			i, idPrefix, i, schema.MustMarshal(call.Name))
		for _, piece := range pieces(call.arguments(), 3) {
			delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, piece)
		}
	}
	finish := fmt.Sprintf(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, reply.stop("stop", "tool_calls", "length"))
	usage := fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}`, reply.InputTokens, outputTokens)
	return out.String(), chunk(finish) + chunk(usage) + "data: [DONE]\n\n"
}

func writeMessages(reply Reply, idPrefix string) (head, tail string) {
	var out strings.Builder
	event := func(kind, format string, args ...any) {
		fmt.Fprintf(&out, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(format, args...))
	}
	index := -1
	closeBlock := func() {
		if index >= 0 {
			event("content_block_stop", `,"index":%d`, index)
		}
	}
	deltas := func(kind, member, text string, count int) {
		for _, piece := range pieces(text, count) {
			event("content_block_delta", `,"index":%d,"delta":{"type":%q,%q:%s}`, index, kind, member, piece)
		}
	}
	open := func(block object) {
		closeBlock()
		index++
		event("content_block_start", `,"index":%d,"content_block":%s`, index, schema.MustMarshal(block))
	}
	event("message_start", `,"message":{"id":"msg_1","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":%d,"output_tokens":1}}`, reply.InputTokens)
	event("ping", "")
	if reply.Thinking != "" {
		open(object{"type": "thinking", "thinking": "", "signature": ""})
		deltas("thinking_delta", "thinking", reply.Thinking, 2)
		deltas("signature_delta", "signature", Signature, 1)
	}
	if reply.Text != "" {
		open(object{"type": "text", "text": ""})
		deltas("text_delta", "text", reply.Text, reply.Pieces)
	}
	for i, call := range reply.Calls {
		open(object{"type": "tool_use", "id": idPrefix + strconv.Itoa(i), "name": call.Name, "input": object{}})
		deltas("input_json_delta", "partial_json", call.arguments(), 3)
	}
	end := out.Len()
	closeBlock()
	event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, reply.stop("end_turn", "tool_use", "max_tokens"), outputTokens)
	event("message_stop", "")
	return out.String()[:end], out.String()[end:]
}

// stop picks an API's name for why the reply ended.
func (r Reply) stop(done, calls, cutOff string) string {
	switch {
	case r.CutOff:
		return cutOff
	case len(r.Calls) > 0:
		return calls
	}
	return done
}

func (c Call) arguments() string {
	switch arguments := c.Arguments.(type) {
	case nil:
		return "{}"
	case string:
		return arguments
	}
	return string(schema.MustMarshal(c.Arguments))
}

// pieces splits text between characters into at most count JSON strings.
func pieces(text string, count int) []schema.JSON {
	runes := []rune(text)
	var all []schema.JSON
	for piece := range slices.Chunk(runes, max(1, (len(runes)+count-1)/count)) {
		all = append(all, schema.MustMarshal(string(piece)))
	}
	return all
}
