package realm

import (
	"runtime"
	"weak"

	"github.com/dop251/goja"
)

func weakNatives(r *Realm) Natives {
	return Natives{
		"weaken": func(target *goja.Object) func() goja.Value {
			pointer := weak.Make(target)
			return func() goja.Value {
				if object := pointer.Value(); object != nil {
					return object
				}
				return goja.Undefined()
			}
		},
		// whenGone holds callback and the loop weakly: through either, a cleanup would keep its own target alive.
		"whenGone": func(target, callback *goja.Object) {
			jobs, function := weak.Make(r.Loop), weak.Make(callback)
			runtime.AddCleanup(target, func(struct{}) {
				if l, f := jobs.Value(), function.Value(); l != nil && f != nil {
					l.Post(func() { l.Call(f, goja.Undefined()) })
				}
			}, struct{}{})
		},
	}
}
