package node

import (
	"path/filepath"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

func pathNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"clean": func(call goja.FunctionCall) goja.Value {
			return r.VM.ToValue(filepath.Clean(call.Argument(0).String()))
		},
		"relative": func(call goja.FunctionCall) goja.Value {
			path, _ := filepath.Rel(call.Argument(0).String(), call.Argument(1).String()) // there is always a way between absolute paths
			if path == "." {
				path = ""
			}
			return r.VM.ToValue(path)
		},
	}
}
