package node

import (
	"context"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

// offload runs work off the loop, and returns a promise of its result as [scriptValue] converts it.
func offload(r *realm.Realm, signal goja.Value, work func(context.Context) (any, error)) goja.Value {
	return r.Promise(signal, func(ctx context.Context) func() goja.Value {
		result, err := work(ctx)
		return func() goja.Value {
			throwIf(r, err)
			return scriptValue(r, result)
		}
	})
}

// scriptValue makes real arrays, objects and ArrayBuffers of their Go kin, and undefined of nil.
func scriptValue(r *realm.Realm, value any) goja.Value {
	switch value := value.(type) {
	case nil:
		return goja.Undefined()
	case []byte:
		return r.VM.ToValue(r.VM.NewArrayBuffer(value))
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = scriptValue(r, item)
		}
		return r.VM.NewArray(items...)
	case realm.Natives:
		members := make(realm.Natives, len(value))
		for name, member := range value {
			members[name] = scriptValue(r, member)
		}
		return r.Object(members)
	case error:
		return systemError(r, value)
	}
	return r.VM.ToValue(value)
}
