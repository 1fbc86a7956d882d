// Package pi runs extensions against pi's extension API.
//
// A [Runtime] is one session's extensions in one realm. Every method returns
// soon after its context ends, whatever the extensions do. A member of pi's API
// that is not implemented throws by name; none is silently ignored.
//
// The API is TypeScript under js/, loaded member by member: see [part]. It reaches
// the session through host.ts, and the session reaches it through [Runtime.Invoke].
package pi

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"primed/jsext/loop"
	"primed/jsext/realm"
	"primed/schema"
	"primed/tools"
)

// patience is how long an extension may take to load, or to handle an event.
const patience = 10 * time.Second

// Options say what a [Runtime] shares with others, and whom it serves.
type Options struct {
	Library *realm.Library
	Members *Members
	Schemas *Schemas
	Session realm.Session
	// Report gets the faults that no caller is given.
	Report func(*schema.ExtensionError)
	// Serve answers a request. For a synchronous request it runs on the loop, and must not wait for JavaScript.
	Serve func(context.Context, Request) (any, error)
	// Current returns the runtime that runs this one's tools: itself, or its replacement after a crash.
	Current func(context.Context) (*Runtime, error)
}

// A Runtime is a realm with extensions loaded into it. It is safe for concurrent use.
type Runtime struct {
	options Options
	loop    *loop.Loop
	realm   *realm.Realm
	posted  atomic.Int32
	offered atomic.Pointer[schema.OfferedPaths]

	mu         sync.Mutex
	extensions []*extension
	loading    bool
	tools      []*tools.Tool // nil when it must be gathered again
}

// An extension is what one entry file has registered. Runtime.mu guards its lists.
type extension struct {
	path          string
	tools         []*definition
	registrations []*Registration
}

// NewRuntime returns a runtime with no extensions.
func NewRuntime(options Options) *Runtime {
	r := &Runtime{options: options}
	r.loop = loop.New(r.reportStray)
	r.realm = options.Library.New(r.loop, options.Session)
	r.realm.Owner = r
	return r
}

// Stop ends the timers, closes the files and fails the calls in flight with cause.
func (r *Runtime) Stop(cause error) { r.loop.Stop(cause) }

// Stopped reports whether the runtime was stopped or has crashed.
func (r *Runtime) Stopped() bool { return r.loop.Err() != nil }

// Load evaluates a bundled entry file and runs its factory, if it exports one.
// A later extension's tool replaces an earlier one's. After a fault the runtime
// holds half an extension, and should be stopped.
func (r *Runtime) Load(ctx context.Context, path string, program *goja.Program) (hasFactory bool, fault *schema.ExtensionError) {
	ext := &extension{path: path}
	r.mu.Lock()
	r.extensions, r.loading = append(r.extensions, ext), true
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.loading = false
	}()

	ctx, cancel := withPatience(ctx)
	defer cancel()
	factory, err := loop.Await(ctx, r.loop, loop.Task[goja.Value]{
		Start: func() goja.Value { return r.realm.Evaluate(program) },
		Finish: func(result goja.Value) goja.Value {
			exported := result.ToObject(r.realm.VM).GetIdx(0)
			if factory := factoryOf(exported); factory != nil {
				return factory
			}
			return r.durableFactory(exported)
		},
		Alone: true,
	})
	if err == nil && factory != nil {
		_, err = loop.Await(ctx, r.loop, loop.Task[struct{}]{
			Start: func() goja.Value { return r.loop.Call(factory, goja.Undefined(), r.newAPI(ext)) },
			Alone: true,
		})
	}
	if err != nil {
		return false, locate(err, path, "the extension")
	}
	return factory != nil, nil
}

// Examine runs look as a job, which may load modules on behalf of an entry file that is not itself run.
func (r *Runtime) Examine(ctx context.Context, path string, look func(*realm.Realm)) error {
	r.mu.Lock()
	r.extensions = append(r.extensions, &extension{path: path})
	r.mu.Unlock()
	_, err := loop.Await(ctx, r.loop, loop.Task[struct{}]{Start: func() goja.Value {
		look(r.realm)
		return goja.Undefined()
	}})
	return err
}

// factoryOf returns a default export if it is a function. CommonJS that was
// compiled from a module has its own "default" inside.
func factoryOf(exported goja.Value) goja.Value {
	for _, candidate := range []goja.Value{exported, member(exported, "default")} {
		if realm.IsFunction(candidate) {
			return candidate
		}
	}
	return nil
}

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, patience, fmt.Errorf("it took more than %v", patience))
}

// locate describes the failure of some code in an extension. What it threw speaks for itself.
func locate(err error, path, code string) *schema.ExtensionError {
	if _, threw := errors.AsType[*loop.Fault](err); !threw {
		err = fmt.Errorf("%s did not finish: %w", code, err)
	}
	return loop.Locate(err, path)
}

func (r *Runtime) reportStray(fault *loop.Fault) {
	r.mu.Lock()
	loading, blamed := r.loading, "(an extension)"
	if loading || len(r.extensions) == 1 {
		blamed = r.extensions[len(r.extensions)-1].path
	}
	r.mu.Unlock()
	located := loop.Locate(fault, blamed)
	if fault.Fatal {
		if loading {
			return // Load returns it
		}
		located.Message += "; the session's extensions restart, and lose their state"
	}
	r.options.Report(located)
}
