package schema

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A bulk is about how many bytes a value holds: in its strings, and as [JSON].
type bulk struct{ text, encoded int }

func (b bulk) plus(more bulk) bulk { return bulk{b.text + more.text, b.encoded + more.encoded} }

// A bulky value is one that may be long.
type bulky interface{ bulk() bulk }

func (p Prompt) bulk() bulk          { return p.Content.bulk().plus(bulk{text: len(p.Typed)}) }
func (c ToolCall) bulk() bulk        { return bulk{encoded: len(c.Arguments)} }
func (c ClientCall) bulk() bulk      { return bulk{encoded: len(c.Arguments)} }
func (p CallParams) bulk() bulk      { return bulk{encoded: len(p.Arguments)} }
func (r ApprovalRequest) bulk() bulk { return bulk{encoded: len(r.Arguments)} }
func (e *Entry) bulk() bulk          { return e.Message.bulk() }
func (e MessageEvent) bulk() bulk    { return e.Message.bulk() }
func (r ToolResult) bulk() bulk      { return r.Content.bulk().plus(bulk{encoded: len(r.Details)}) }
func (d Delta) bulk() bulk           { return bulk{text: len(d.Delta)} }
func (o Outcome) bulk() bulk         { return bulk{text: len(o.Text)} }

func (p PromptParams) bulk() bulk {
	size := bulk{text: len(p.Text) + len(p.Context)}
	for _, image := range p.Images {
		size.text += len(image.Data)
	}
	return size
}

func (m *Message) bulk() bulk {
	if m == nil {
		return bulk{}
	}
	return m.Content.bulk()
}

func (c Content) bulk() (size bulk) {
	for i := range c {
		size = size.plus(bulk{len(c[i].Text) + len(c[i].Thinking) + len(c[i].Data), len(c[i].Arguments)})
	}
	return size
}

// MarshalMessages is [Marshal] for a value that is made of these messages' content.
func MarshalMessages(v any, messages []*Message) (JSON, error) {
	var size bulk
	for _, m := range messages {
		size = size.plus(m.bulk())
	}
	data, err := size.encode(v)
	return EscapeControls(data), err
}

// MarshalFrom is [Marshal] for a value that is made of the text in source.
func MarshalFrom(v any, source JSON) (JSON, error) {
	data, err := bulk{text: len(source)}.encode(v)
	return EscapeControls(data), err
}

func encode(v any) ([]byte, error) {
	var size bulk
	if text, ok := v.(string); ok {
		size.text = len(text)
	} else if raw, ok := v.(JSON); ok {
		size.encoded = len(raw)
	} else if b, ok := v.(bulky); ok && !reflect.ValueOf(v).IsZero() {
		size = b.bulk()
	}
	return size.encode(v)
}

// encode leaves a value's long strings out of what the library writes, and then quotes them into a buffer that fits.
func (b bulk) encode(v any) ([]byte, error) {
	if b.text+b.encoded < longInput {
		return json.Marshal(v, writing)
	}
	o := outlines.Get().(*outline)
	defer o.release()
	if b.encoded > pooledOutline { // the library would grow it in steps, and Grow would touch the room that stays unused
		o.data = *bytes.NewBuffer(make([]byte, 0, b.encoded+b.encoded/2))
	}
	if err := json.MarshalWrite(&o.data, v, o.options); err != nil {
		return nil, err
	}
	return o.fill(), nil
}

// An outline is a value's JSON with a gap for each long string.
type outline struct {
	data    bytes.Buffer
	gaps    []gap
	options json.Options
}

// A gap is one byte of an outline, which stands for text.
type gap struct {
	at   int
	text []byte
}

var outlines = sync.Pool{New: func() any {
	o := &outline{}
	o.options = json.JoinOptions(writing, json.WithMarshalers(json.MarshalToFunc(o.leaveOut)))
	return o
}}

func (o *outline) leaveOut(out *jsontext.Encoder, text *string) error {
	const longString = 512
	if container, written := out.StackIndex(out.StackDepth()); len(*text) < longString || container == '{' && written%2 == 0 {
		return errors.ErrUnsupported // a member's name may yet be moved
	}
	err := out.WriteToken(jsontext.Int(0))
	o.gaps = append(o.gaps, gap{int(out.OutputOffset()) - 1, Bytes(*text)})
	return err
}

func (o *outline) fill() []byte {
	data := o.data.Bytes()
	if len(o.gaps) == 0 && o.data.Cap() > pooledOutline {
		return data // it is not used again
	}
	size := len(data) + len("\n") // as most become lines
	for _, g := range o.gaps {
		size += quotedSize(g.text)
	}
	out, copied := make([]byte, 0, size), 0
	for _, g := range o.gaps {
		out, copied = appendQuoted(append(out, data[copied:g.at]...), g.text), g.at+1
	}
	return append(out, data[copied:]...)
}

// pooledOutline is the size of the largest buffer that is kept for the next outline.
const pooledOutline = 64 << 10

func (o *outline) release() {
	if o.data.Cap() <= pooledOutline {
		o.data.Reset()
		o.gaps = slices.Delete(o.gaps, 0, len(o.gaps))
		outlines.Put(o)
	}
}
