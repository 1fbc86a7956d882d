// Package pi runs extensions against pi's extension API.
//
// A [Runtime] is one session's extensions in one realm. Every method returns
// soon after its context ends, whatever the extensions do. A member of pi's API
// that is not implemented throws by name; none is silently ignored.
//
// To add a method to the API, define it in newAPI and strike it from missingOfAPI.
// To add an event, list it in fires and call [Runtime.Emit].
package pi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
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
	Schemas *Schemas
	Session realm.Session
	// Report gets the faults that no caller is given.
	Report func(*schema.ExtensionError)
	// Current returns the runtime that runs this one's tools: itself, or its replacement after a crash.
	Current func(context.Context) (*Runtime, error)
}

// A Runtime is a realm with extensions loaded into it. It is safe for concurrent use.
type Runtime struct {
	options Options
	loop    *loop.Loop
	realm   *realm.Realm

	mu         sync.Mutex
	extensions []*extension
	loading    bool
	tools      []*tools.Tool // nil when it must be gathered again
}

// An extension is what one entry file has registered. Runtime.mu guards its lists.
type extension struct {
	path     string
	tools    []*definition
	handlers []*handler
}

// NewRuntime returns a runtime with no extensions.
func NewRuntime(options Options) *Runtime {
	r := &Runtime{options: options}
	r.loop = loop.New(r.reportStray)
	r.realm = options.Library.New(r.loop, options.Session)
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
		Start:  func() goja.Value { return r.realm.Evaluate(program) },
		Finish: func(result goja.Value) goja.Value { return factoryOf(result.ToObject(r.realm.VM).GetIdx(0)) },
		Alone:  true,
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

// factoryOf returns a default export if it is a function. CommonJS that was
// compiled from a module has its own "default" inside.
func factoryOf(exported goja.Value) goja.Value {
	for _, candidate := range []goja.Value{exported, member(exported, "default")} {
		if isFunction(candidate) {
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

const (
	missingOfAPI = "appendEntry appendUsage events exec getActiveTools getAllTools getCommands getFlag getMcpServers" +
		" getPendingNamespaces getSessionName getSettings getThinkingLevel registerCommand registerEntryRenderer registerFlag" +
		" registerMarkdownTransformer registerMcpServer registerMessageRenderer registerPendingNamespace registerProvider" +
		" registerShortcut registerToolRenderer registerVirtualModel sendMessage sendUserMessage setActiveTools setLabel" +
		" setModel setSessionName setThinkingLevel unregisterMcpServer unregisterProvider unregisterVirtualModel"
	missingOfContext = "abort compact executeTool getContextUsage getSystemPrompt hasPendingMessages isIdle" +
		" isProjectTrusted mode model modelRegistry scopedModels sessionManager shutdown thinkingLevel tools ui"
)

func among(names string) func(string) bool {
	return func(name string) bool { return slices.Contains(strings.Fields(names), name) }
}

// newAPI makes the object that an extension knows as pi.
func (r *Runtime) newAPI(ext *extension) *goja.Object {
	api := r.realm.Object(realm.Natives{
		"registerTool": func(call goja.FunctionCall) goja.Value {
			r.registerTool(ext, call.Argument(0))
			return goja.Undefined()
		},
		"on": func(call goja.FunctionCall) goja.Value {
			return r.realm.VM.ToValue(r.on(ext, call.Argument(0).String(), call.Argument(1)))
		},
	})
	r.realm.Complete(api, "pi", among(missingOfAPI))
	return api
}

// newContext makes the ctx argument of a tool or a handler.
func (r *Runtime) newContext(signal goja.Value) *goja.Object {
	ctx := r.realm.Object(realm.Natives{"cwd": r.realm.Cwd, "hasUI": false, "signal": signal})
	r.realm.Complete(ctx, "ctx", among(missingOfContext))
	return ctx
}
