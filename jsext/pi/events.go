package pi

import (
	"context"
	"errors"
	"slices"

	"github.com/dop251/goja"

	"primed/jsext/loop"
	"primed/schema"
)

// Names of events.
const (
	SessionStart    = "session_start"
	SessionShutdown = "session_shutdown"
)

// fires reports whether primed ever emits an event. To accept a handler for any
// other would let an extension believe that it guards something.
func fires(event string) bool { return event == SessionStart || event == SessionShutdown }

// A SessionEvent is the payload of [SessionStart] and [SessionShutdown].
type SessionEvent struct {
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

type handler struct {
	event    string
	path     string
	function goja.Value
}

func (r *Runtime) on(ext *extension, event string, function goja.Value) (unsubscribe func()) {
	if !fires(event) {
		panic(r.realm.Error("Error", "pi.on(%q) is not supported by primed", event))
	}
	if !isFunction(function) {
		panic(r.realm.Error("TypeError", "pi.on(%q) needs a function as its second argument", event))
	}
	added := &handler{event: event, path: ext.path, function: function}
	r.mu.Lock()
	defer r.mu.Unlock()
	ext.handlers = append(ext.handlers, added)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		ext.handlers = slices.DeleteFunc(ext.handlers, func(h *handler) bool { return h == added })
	}
}

func (r *Runtime) handlersOf(event string, skip []string) (found []*handler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ext := range r.extensions {
		for _, h := range ext.handlers {
			if h.event == event && !slices.Contains(skip, ext.path) {
				found = append(found, h)
			}
		}
	}
	return found
}

// Emit awaits an event's handlers in turn, apart from those of the entry files
// in skip. Each gets payload as JSON would carry it. A failure is reported, and
// the next handler runs; if one crashes the runtime, Emit returns its entry file.
func (r *Runtime) Emit(ctx context.Context, event string, payload any, skip []string) (culprit string) {
	for _, h := range r.handlersOf(event, skip) {
		if ctx.Err() != nil || r.Stopped() {
			break
		}
		err := r.handle(ctx, h, payload)
		if fault, ok := errors.AsType[*loop.Fault](err); ok && fault.Fatal {
			return h.path // the loop has reported it
		}
		if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			r.options.Report(locate(err, h.path, "the "+event+" handler"))
		}
	}
	return ""
}

func (r *Runtime) handle(ctx context.Context, h *handler, payload any) error {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	_, err := loop.Await(ctx, r.loop, loop.Task[struct{}]{
		Start: func() goja.Value {
			event := r.realm.FromJSON(schema.MustMarshal(payload))
			return r.loop.Call(h.function, goja.Undefined(), event, r.newContext(goja.Undefined()))
		},
		Alone: true,
	})
	return err
}
