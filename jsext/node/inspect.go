package node

import (
	"reflect"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

// inspectNatives tell what JavaScript cannot see of a value.
func inspectNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"isProxy": func(value goja.Value) bool { return value.ExportType() == reflect.TypeFor[goja.Proxy]() },
		"promiseState": func(value goja.Value) goja.Value {
			if value.ExportType() != reflect.TypeFor[*goja.Promise]() {
				return goja.Null()
			}
			promise := value.Export().(*goja.Promise)
			switch promise.State() {
			case goja.PromiseStateFulfilled:
				return r.VM.NewArray("fulfilled", promise.Result())
			case goja.PromiseStateRejected:
				return r.VM.NewArray("rejected", promise.Result())
			default:
				return r.VM.NewArray("pending")
			}
		},
	}
}
