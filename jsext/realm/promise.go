package realm

import (
	"context"

	"github.com/dop251/goja"
)

// Promise runs work off the loop, and settles with what the function that it
// returns gives or throws on the loop. The work's context ends with the loop,
// or when signal, which may be nil or undefined, aborts.
func (r *Realm) Promise(signal goja.Value, work func(context.Context) (settle func() goja.Value)) goja.Value {
	promise, resolve, reject := r.VM.NewPromise()
	ctx, release := r.Abortable(signal)
	r.Loop.Go(func(context.Context) func() {
		settle := work(ctx)
		return func() {
			release()
			var value goja.Value
			var err error
			if thrown := r.VM.Try(func() { value = settle() }); thrown != nil {
				err = reject(thrown.Value())
			} else {
				err = resolve(value)
			}
			if err != nil { // an interrupt or a stack overflow, which the loop must see
				panic(err)
			}
		}
	})
	return r.VM.ToValue(promise)
}

// Abortable returns a context that ends with the loop, or when signal aborts. Call release from a job.
func (r *Realm) Abortable(signal goja.Value) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(r.Loop.Context())
	object, ok := signal.(*goja.Object)
	if !ok {
		return ctx, cancel
	}
	if aborted := object.Get("aborted"); aborted != nil && aborted.ToBoolean() {
		cancel()
	}
	event, listener := r.VM.ToValue("abort"), r.VM.ToValue(func() { cancel() })
	r.Loop.Call(object.Get("addEventListener"), object, event, listener)
	return ctx, func() {
		cancel()
		r.Loop.Call(object.Get("removeEventListener"), object, event, listener)
	}
}
