package attach

import (
	"sync"

	"github.com/tidwall/gjson"

	"primed/modes/progress"
	"primed/schema"
)

// A view shows a session's events, and the calls that wait for approval.
type view struct {
	*progress.View
	leave func(error)

	mu sync.Mutex
	// questions wait for the user. The first is shown.
	questions []question
}

func (v *view) handle(event schema.Event) {
	v.Handle(event)
	switch event.Type {
	case schema.EventToolDecision, schema.EventToolResult:
		v.mu.Lock()
		defer v.mu.Unlock()
		v.settle(gjson.GetBytes(event.Params, "toolCallId").Str)
	case schema.EventExtensionError:
		var fault schema.ExtensionError
		_ = schema.Unmarshal(event.Params, &fault)
		v.Warn(fault.Error())
	case schema.EventMCPError:
		var fault schema.MCPError
		_ = schema.Unmarshal(event.Params, &fault)
		v.Warn(fault.Error())
	case schema.EventSessionClosed:
		v.Hint("the session was closed")
		v.leave(nil)
	}
}

// lost drops what went with the connection. The next daemon asks its questions again.
func (v *view) lost() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, q := range v.questions {
		go q.answer(nil, errNoAnswer)
	}
	v.questions = nil
	v.Discard()
	v.Warn("the daemon is gone; waiting for the next, which `primed serve` starts. Ctrl-C leaves")
}

func (v *view) resumed(now schema.Attachment, err error) {
	if err != nil {
		v.leave(err)
		return
	}
	v.Hint("reconnected")
	if now.Error != "" {
		v.Fail(now.Error)
	}
}
