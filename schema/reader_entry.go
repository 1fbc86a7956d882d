package schema

import "sync"

// Reading entries is most of what opening a session costs. So the members that most lines have
// are read here, and any other by the library. A new field works without being listed.

var readers = sync.Pool{New: func() any { return new(reader) }}

// readEntry gives what [Unmarshal] would, unless the line is damaged or is written in an unusual way.
func readEntry(line []byte) (e *Entry, usual bool) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	r.rest, r.gaveUp, r.depth, e = line, false, 0, &Entry{}
	r.entry(e)
	usual, r.rest = !r.gaveUp && len(r.rest) == 0, nil
	return e, usual
}

// allocated returns what a field points to, which it makes if need be. A repeated member adds to it.
func allocated[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

func (r *reader) entry(e *Entry) {
	for name := range r.members() {
		switch name {
		case "type":
			e.Type = r.label()
		case "id":
			e.ID = r.text()
		case "parentId":
			if e.ParentID = nil; !r.take("null") {
				e.ParentID = new(r.text())
			}
		case "timestamp":
			e.Timestamp = r.text()
		case "seq":
			e.Seq = r.integer()
		case "runId":
			e.RunID = r.label()
		case "customType":
			e.CustomType = r.label()
		case "promptSeq":
			e.PromptSeq = r.integer()
		case "data":
			e.Data = r.raw().Clone()
		case "message":
			r.message(allocated(&e.Message))
		default:
			r.other(name, e)
		}
	}
}

func (r *reader) message(m *Message) {
	for name := range r.members() {
		switch name {
		case "role":
			m.Role = r.label()
		case "content":
			m.Content = r.content()
		case "api":
			m.API = r.label()
		case "provider":
			m.Provider = r.label()
		case "model":
			m.Model = r.label()
		case "responseModel":
			m.ResponseModel = r.label()
		case "usage":
			r.usage(allocated(&m.Usage))
		case "stopReason":
			m.StopReason = r.label()
		case "toolCallId":
			m.ToolCallID = r.text()
		case "toolName":
			m.ToolName = r.label()
		case "details":
			m.Details = r.raw().Clone()
		case "isError":
			m.IsError = new(r.boolean())
		case "timestamp":
			m.Timestamp = r.integer()
		default:
			r.other(name, m)
		}
	}
}

func (r *reader) content() Content {
	if r.at('"') {
		return Text(r.text())
	}
	content := Content{}
	for range r.items('[', ']') {
		content = append(content, Block{})
		r.block(&content[len(content)-1])
	}
	return content
}

func (r *reader) block(b *Block) {
	for name := range r.members() {
		switch name {
		case "type":
			b.Type = r.label()
		case "text":
			b.Text = r.text()
		case "textSignature":
			b.TextSignature = r.text()
		case "thinking":
			b.Thinking = r.text()
		case "thinkingSignature":
			b.ThinkingSignature = r.text()
		case "data":
			b.Data = r.text()
		case "id":
			b.ID = r.text()
		case "name":
			b.Name = r.label()
		case "arguments":
			b.Arguments = r.raw().Clone()
		default:
			r.other(name, b)
		}
	}
}

func (r *reader) usage(u *Usage) {
	for name := range r.members() {
		switch name {
		case "input":
			u.Input = r.integer()
		case "output":
			u.Output = r.integer()
		case "cacheRead":
			u.CacheRead = r.integer()
		case "cacheWrite":
			u.CacheWrite = r.integer()
		case "totalTokens":
			u.TotalTokens = r.integer()
		case "cost":
			r.cost(&u.Cost)
		default:
			r.other(name, u)
		}
	}
}

func (r *reader) cost(c *Cost) {
	for name := range r.members() {
		switch name {
		case "input":
			c.Input = r.float()
		case "output":
			c.Output = r.float()
		case "cacheRead":
			c.CacheRead = r.float()
		case "cacheWrite":
			c.CacheWrite = r.float()
		case "total":
			c.Total = r.float()
		default:
			r.other(name, c)
		}
	}
}
