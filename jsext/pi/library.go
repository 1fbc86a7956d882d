package pi

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

// libraryParts are the packages of helpers that pi supplies.
func libraryParts() []part {
	return []part{
		{Module: realm.Module{File: "typebox.ts", Name: "typebox", Common: true, Natives: extending("typebox-rare.ts")}},
		{Module: realm.Module{File: "typebox-value.ts", Name: "typebox/value", Natives: realm.Completing}},
		{Module: realm.Module{File: "typebox-compile.ts", Name: "typebox/compile"}},
		{Module: realm.Module{File: "validator.ts", Natives: validatorNatives}},
		{Module: realm.Module{File: "pi-schema.ts", Name: scope + "pi-schema"}},
		{Module: realm.Module{File: "pi-ai-entry.ts", Name: scope + "pi-ai", Natives: extending("pi-ai.ts")}},
		{Module: realm.Module{File: "pi-coding-agent-entry.ts", Name: scope + "pi-coding-agent", Natives: extending("pi-coding-agent.ts")}},
		{Module: realm.Module{File: "pi-coding-agent-text.ts", Natives: textNatives}},
		{
			Module:  realm.Module{File: "models.ts", Natives: realm.Completing},
			API:     "registerProvider unregisterProvider registerVirtualModel unregisterVirtualModel",
			Context: "model modelRegistry scopedModels",
		},
	}
}

// libraryName returns the module that serves a package's subpath.
func libraryName(name string) string {
	switch subpath, ofAI := strings.CutPrefix(name, scope+"pi-ai/"); {
	case name == "typebox/type":
		return "typebox"
	case name == "typebox/compiler":
		return "typebox/compile"
	case ofAI && (subpath == "compat" || subpath == "models" || subpath == "providers/all" || strings.HasPrefix(subpath, "utils/")):
		return scope + "pi-ai"
	}
	return name
}

// extending gives a module "extend", which adds the members of another file's value to an object.
// That file is loaded only when one of them is wanted, so the object's own members stay cheap.
// Members may also be named, with spaces between, along with a function that makes each when it is first read.
func extending(file string) func(*realm.Realm) realm.Natives {
	return func(r *realm.Realm) realm.Natives {
		return realm.Natives{"extend": func(own *goja.Object, deferred string, maker goja.Value) *goja.Object {
			return r.VM.NewDynamicObject(extended{r, own, file, deferred, maker})
		}}
	}
}

type extended struct {
	realm *realm.Realm
	own   *goja.Object
	file  string

	deferred string
	maker    goja.Value
}

func (e extended) rest() *goja.Object { return realm.ValueOf(e.realm.Exports(layerName, e.file)) }

func (e extended) Get(key string) goja.Value {
	if value := e.own.Get(key); value != nil {
		return value
	}
	for name := range strings.FieldsSeq(e.deferred) {
		if name == key {
			value := e.realm.Loop.Call(e.maker, goja.Undefined(), e.realm.VM.ToValue(key))
			e.Set(key, value)
			return value
		}
	}
	if realm.IsProbe(key) {
		return nil
	}
	return e.rest().Get(key)
}

func (e extended) Keys() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.own.Keys(), strings.Fields(e.deferred), e.rest().Keys()))))
}

func (e extended) Has(key string) bool                   { return e.Get(key) != nil }
func (e extended) Set(key string, value goja.Value) bool { return e.own.Set(key, value) == nil }
func (extended) Delete(string) bool                      { return false }
