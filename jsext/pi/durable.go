package pi

import (
	"github.com/dop251/goja"

	"primed/jsext/realm"
)

// durableParts are pi-durable and the packages that start it.
func durableParts() []part {
	return []part{
		{Module: realm.Module{File: "pi-durable-shared.ts", Natives: durableNatives}},
		{Module: realm.Module{File: "pi-durable.ts", Name: scope + "pi-durable"}},
		{Module: realm.Module{File: "pi-durable-coding.ts", Name: scope + "pi-durable/tools"}},
		{Module: realm.Module{File: "rivet-pi.ts", Name: "@rivet-dev/pi"}},
		{Module: realm.Module{File: "rivetkit.ts", Name: "rivetkit"}},
	}
}

func durableNatives(of *realm.Realm) realm.Natives {
	r := runtimeOf(of)
	return realm.Natives{
		"unsupported": of.Unsupported,
		"loading": func() goja.Value {
			if ext := r.beingLoaded(); ext != nil {
				return of.Object(realm.Natives{"path": ext.path, "pi": r.newAPI(ext)})
			}
			return goja.Undefined()
		},
	}
}

func (r *Runtime) beingLoaded() *extension {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.loading {
		return nil
	}
	return r.extensions[len(r.extensions)-1]
}

// durableFactory returns the factory for an entry file that exports none but installs durable extensions, or nil.
// It loads no module: those that the file has used have registered what it looks for.
func (r *Runtime) durableFactory(exported goja.Value) goja.Value {
	for _, judge := range r.Registered("durable-export", "") {
		for _, candidate := range []goja.Value{exported, member(exported, "default")} {
			if isNothing(candidate) {
				continue
			}
			if factory := r.loop.Call(judge.value, goja.Undefined(), candidate); realm.IsFunction(factory) {
				return factory
			}
		}
	}
	if ext := r.beingLoaded(); ext != nil && len(r.Registered("durable-start", ext.path)) > 0 {
		return r.realm.VM.ToValue(func() {}) // start() has done the work
	}
	return nil
}
