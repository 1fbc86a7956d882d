package realm

import (
	"slices"

	"github.com/dop251/goja"

	"primed/jsext/bundle"
)

// readOnly is the part of a [goja.DynamicObject] that refuses changes and lists nothing.
type readOnly struct{}

func (readOnly) Set(string, goja.Value) bool { return false }
func (readOnly) Delete(string) bool          { return false }
func (readOnly) Has(string) bool             { return false }
func (readOnly) Keys() []string              { return nil }

// globals is the global object's prototype. It copies each global down on its first use.
type globals struct {
	readOnly
	realm *Realm
}

func (g globals) Get(name string) goja.Value {
	value := g.realm.Global(name)
	if value != nil {
		define(g.realm.VM.GlobalObject(), name, value, goja.FLAG_FALSE)
	}
	return value
}

func (g globals) Has(name string) bool {
	_, listed := g.realm.library.globals[name]
	return listed || g.realm.Global(name) != nil
}

// A namespace loads its module when a member is first read.
type namespace struct {
	readOnly
	realm  *Realm
	name   string  // empty between one layer's files
	source *source // nil for a module that primed lacks
}

func (n *namespace) Get(key string) goja.Value {
	switch {
	case key == bundle.NamespaceMark:
		return n.realm.VM.ToValue(true)
	case key == "then" || key == "__esModule":
		return nil
	case n.source == nil && key == "default":
		return n.realm.Unsupported(n.name)
	case n.source == nil:
		return n.realm.Unsupported(n.name + "." + key)
	}
	exports := n.realm.exports(n.source)
	if key == "default" {
		return ValueOf(exports)
	}
	if member := exports.Get(key); member != nil {
		return member
	}
	return ValueOf(exports).Get(key)
}

func (n *namespace) Has(key string) bool { return slices.Contains(n.Keys(), key) }

func (n *namespace) Keys() []string {
	if n.source == nil {
		return nil
	}
	return ValueOf(n.realm.exports(n.source)).Keys()
}

// Complete makes the members that object lacks throw, as label.NAME, when they
// are used. If only is not nil, it says which names do.
func (r *Realm) Complete(object *goja.Object, label string, only func(name string) bool) {
	inherited := object.Prototype()
	fallback := r.VM.NewDynamicObject(&missing{realm: r, label: label, only: only, inherited: inherited})
	// Neither fails: both objects are extensible, and the chain has no cycle.
	_ = fallback.SetPrototype(inherited)
	_ = object.SetPrototype(fallback)
}

// Completing are natives with "complete", which is [Realm.Complete] for every name.
func Completing(r *Realm) Natives {
	return Natives{"complete": func(object *goja.Object, label string) { r.Complete(object, label, nil) }}
}

// IsProbe reports whether a name is one that is asked of any module, to learn what it is.
func IsProbe(name string) bool {
	return name == "then" || name == "default" || name == "__esModule" || name == bundle.NamespaceMark
}

type missing struct {
	readOnly
	realm     *Realm
	label     string
	only      func(string) bool
	inherited *goja.Object
}

func (m *missing) Get(key string) goja.Value {
	if IsProbe(key) || key == "toJSON" {
		return nil
	}
	if m.only != nil && !m.only(key) || m.inherited != nil && m.inherited.Get(key) != nil {
		return nil
	}
	return m.realm.Unsupported(m.label + "." + key)
}
