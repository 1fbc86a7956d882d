package pi

import (
	"strings"

	"github.com/dop251/goja"

	"primed/jsext/bundle"
	"primed/jsext/realm"
)

// libraryParts are the packages of helpers that pi supplies.
func libraryParts() []part {
	return []part{
		{Module: realm.Module{File: "typebox.ts", Name: "typebox", Common: true, Natives: inheriting("typebox-rare.ts")}},
		{Module: realm.Module{File: "typebox-value.ts", Name: "typebox/value", Natives: completing}},
		{Module: realm.Module{File: "typebox-compile.ts", Name: "typebox/compile"}},
		{Module: realm.Module{File: "validator.ts", Natives: validatorNatives}},
		{Module: realm.Module{File: "pi-schema.ts", Name: scope + "pi-schema"}},
		{Module: realm.Module{File: "pi-ai-entry.ts", Name: scope + "pi-ai", Natives: inheriting("pi-ai.ts")}},
		{Module: realm.Module{File: "pi-coding-agent-entry.ts", Name: scope + "pi-coding-agent", Natives: inheriting("pi-coding-agent.ts")}},
		{Module: realm.Module{File: "pi-coding-agent-text.ts", Natives: textNatives}},
		{
			Module:  realm.Module{File: "models.ts", Natives: completing},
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

func completing(r *realm.Realm) realm.Natives {
	return realm.Natives{"complete": func(object *goja.Object, label string) { r.Complete(object, label, nil) }}
}

// inheriting gives a module "rest", a prototype that has the members of another file's value.
// That file is loaded only when one of them is read, so the module's usual members stay cheap.
func inheriting(file string) func(*realm.Realm) realm.Natives {
	return func(r *realm.Realm) realm.Natives {
		return realm.Natives{"rest": r.VM.NewDynamicObject(rest{r, file})}
	}
}

type rest struct {
	realm *realm.Realm
	file  string
}

func (r rest) Get(key string) goja.Value {
	switch key {
	case "then", "default", "__esModule", bundle.NamespaceMark: // asked of any module, to learn what it is
		return nil
	}
	exports := r.realm.Exports(layerName, r.file)
	if value, ok := exports.Get("default").(*goja.Object); ok {
		return value.Get(key)
	}
	return exports.Get(key)
}

func (r rest) Has(key string) bool       { return r.Get(key) != nil }
func (rest) Keys() []string              { return nil }
func (rest) Set(string, goja.Value) bool { return false }
func (rest) Delete(string) bool          { return false }
