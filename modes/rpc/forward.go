package rpc

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"primed/internal/journal"
	wire "primed/rpc"
	"primed/schema"
)

// linger is how long a route outlasts its last use, unless the client is attached by it.
const linger = 5 * time.Second

// A forwarder passes one client's requests to the nodes that have their sessions. This node is reached
// like any other, so that a session behaves the same wherever it is and however it moves.
type forwarder struct {
	*connection
	// ctx ends with the connection, or when the server closes.
	ctx context.Context

	mu sync.Mutex
	// unawaited has a channel that closes with each run which the client began and did not wait for.
	// It is no WaitGroup because a server that closes waits for them while more arrive.
	unawaited map[chan struct{}]struct{}
	// hellos are the parameters of each initialize.
	hellos []schema.JSON
	routes map[string]*route
}

func newForwarder(c *connection) *forwarder {
	ctx, cancel := context.WithCancel(c.server.closing)
	f := &forwarder{connection: c, ctx: ctx, routes: map[string]*route{}, unawaited: map[chan struct{}]struct{}{}}
	context.AfterFunc(c.conn.Context(), cancel)
	context.AfterFunc(c.input, f.greetAll)
	return f
}

// use returns a session's route, which stays until release is called.
func (f *forwarder) use(id string) (r *route, release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r = f.routes[id]; r == nil {
		r = newRoute(f, id)
		f.routes[id] = r
	}
	r.users++
	return r, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		r.users--
		f.retire(r)
	}
}

// retire ends a route that is still unused after a while. It needs mu.
func (f *forwarder) retire(r *route) {
	unused := func() bool { return r.users == 0 && !r.attached.Load() && !f.isTenant() }
	switch {
	case !unused():
	case r.expiry != nil:
		r.expiry.Reset(linger)
	default:
		r.expiry = time.AfterFunc(linger, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			if unused() && f.routes[r.id] == r {
				delete(f.routes, r.id)
				r.end()
			}
		})
	}
}

func (f *forwarder) all() []*route {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.routes))
}

func (f *forwarder) attached() (ids []string) {
	for _, r := range f.all() {
		if r.attached.Load() {
			ids = append(ids, r.id)
		}
	}
	slices.Sort(ids)
	return ids
}

// greet passes an initialize on. A route that is slow to take it does so before its next request.
func (f *forwarder) greet(hello schema.JSON) {
	f.mu.Lock()
	f.hellos = append(f.hellos, hello)
	f.mu.Unlock()
	f.greetAll()
}

func (f *forwarder) greetAll() {
	for _, r := range f.linked() {
		go r.greet()
	}
}

func (f *forwarder) linked() []*route {
	return slices.DeleteFunc(f.all(), func(r *route) bool { return !r.linked.Load() })
}

func (f *forwarder) finish() {
	f.mu.Lock()
	runs := slices.Collect(maps.Keys(f.unawaited))
	f.mu.Unlock()
	for _, ended := range runs {
		<-ended
	}
	var finishing sync.WaitGroup
	for _, r := range f.linked() {
		finishing.Go(func() { _, _ = r.call(methodFinish, schema.JSON("{}"), nil) }) // the link's end does as much
	}
	finishing.Wait()
}

// forward answers a request about a session.
func (f *forwarder) forward(r *request, id string, params schema.JSON) (schema.JSON, error) {
	route, release := f.use(id)
	defer release()
	switch err := route.aim(r.sessions); {
	case errors.Is(err, journal.ErrOutage) && r.method == "session.wait":
		r.tookEffect()
	case err != nil:
		return nil, err
	}
	switch r.method {
	case "session.prompt":
		return f.prompt(r, route, params)
	case "session.wait", "session.compact", "tool.call", "task.abort":
		// These take effect long before they return. The link keeps the order from here on.
		// An abort is not among them: repeated after a move, it could end the next prompt's run.
		return route.call(r.method, params, r.tookEffect)
	case "session.create", "session.fork":
		params = schema.With(params, "id", id)
	}
	result, err := route.call(r.method, params, nil)
	switch r.method {
	case "session.create", "session.fork", "session.attach":
		route.attached.CompareAndSwap(false, err == nil)
		if gjson.GetBytes(result, "partial.0").Exists() {
			route.stream(result)
		}
	case "session.detach", "session.close", "session.delete":
		route.attached.CompareAndSwap(true, err != nil)
	}
	return result, err
}

// prompt takes two steps, so that the client's next request follows the storing and not the run.
// That request must not overtake the wait, as it may remove the session.
func (f *forwarder) prompt(r *request, route *route, params schema.JSON) (schema.JSON, error) {
	accepted, err := route.call(r.method, schema.With(params, "wait", false), nil)
	if err != nil {
		return nil, err
	}
	run := schema.MustMarshal(schema.WaitParams{SessionRef: schema.SessionRef{SessionID: route.id}, RunID: gjson.GetBytes(accepted, "runId").Str})
	if gjson.GetBytes(params, "wait").Type != gjson.False {
		return route.call("session.wait", run, r.tookEffect)
	}
	f.follow(route.id, run)
	return accepted, nil
}

// follow begins to wait for a run on behalf of [forwarder.finish].
func (f *forwarder) follow(id string, run schema.JSON) {
	route, release := f.use(id)
	ended := make(chan struct{})
	f.mu.Lock()
	f.unawaited[ended] = struct{}{}
	f.mu.Unlock()
	go func() {
		defer release()
		_, _ = route.call("session.wait", run, nil)
		close(ended)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.unawaited, ended)
	}()
}

// ask passes a node's question to the client, in its place among the events.
func (f *forwarder) ask(ctx context.Context, method string, params schema.JSON, answer func(any, error)) {
	asked, sent := context.WithCancel(ctx)
	go func() {
		defer sent()
		var result schema.JSON
		err := f.conn.Call(wire.WhenSent(ctx, method, sent), method, params, &result)
		if err != nil && !wire.Refused(err) && schema.KindOf(err) == "" {
			err = misplaced.Errorf("the client has left: %w", err)
		}
		answer(result, err)
	}()
	<-asked.Done()
}
