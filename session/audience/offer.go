package audience

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"primed/rpc"
	"primed/schema"
	"primed/tools"
)

// An offer is the tools that one attached client runs. It is never stored.
type offer struct {
	by    *Watcher
	tools []*tools.Tool
}

// Offer puts list in place of the tools that the watcher's client runs, and returns those.
func (w *Watcher) Offer(list []*tools.Tool) (before []*tools.Tool) {
	a := w.audience
	a.mu.Lock()
	defer a.mu.Unlock()
	before = a.withdraw(w)
	if len(list) > 0 && a.watchers[w.sink] == w {
		a.offers = append(a.offers, offer{w, list})
	}
	return before
}

// withdraw needs mu.
func (a *Audience) withdraw(w *Watcher) (offered []*tools.Tool) {
	if i := slices.IndexFunc(a.offers, func(o offer) bool { return o.by == w }); i >= 0 {
		offered = a.offers[i].tools
		a.offers = slices.Delete(a.offers, i, i+1)
	}
	return offered
}

// Tools returns those of the clients that can still answer, the latest offer last.
func (a *Audience) Tools() (list []*tools.Tool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, o := range a.offers {
		if !o.by.sink.Traits().Gone {
			list = append(list, o.tools...)
		}
	}
	return list
}

// Execute has the watcher's client run one of the tools that it offered.
func (w *Watcher) Execute(ctx context.Context, runID string, call schema.ClientCall, within time.Duration) (schema.JSON, error) {
	if !w.Attached() {
		return nil, fmt.Errorf("%s was not run: the client that offered it has left", call.ToolName)
	}
	answer, err := w.request(ctx, within, w.audience.event(schema.MethodExecute, runID, call))
	switch {
	case err == nil:
		return answer, nil
	case rpc.Refused(err):
		return nil, fmt.Errorf("%s failed: %w", call.ToolName, err)
	case ctx.Err() != nil:
		err = errors.New("it was aborted")
	}
	w.push(w.audience.parcel(schema.EventToolCancel, runID, schema.CallRef{ToolCallID: call.ToolCallID}))
	return nil, fmt.Errorf("the outcome of %s is unknown: %w", call.ToolName, err)
}
