package realm

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// A method is one of a [Module]'s Methods.
type method struct {
	path   string
	source *source
}

// prepareLiterals prepares what a script reaches without naming a global. All else waits for its first use.
func (r *Realm) prepareLiterals() {
	for _, name := range []string{"String", "Number", "BigInt"} {
		r.builtin(name)
	}
	r.guardNestedArrays(r.VM.NewArray().Prototype())
}

// builtin returns one of the language's globals, guarded and completed, or nil.
func (r *Realm) builtin(name string) goja.Value {
	if prepared := r.prepared[name]; prepared != nil {
		return prepared
	}
	value := r.builtins.Get(name)
	object, ok := value.(*goja.Object)
	if !ok {
		return value
	}
	object = r.mend(name, object)
	for _, m := range r.library.methods[name] {
		owner := object
		if strings.Contains(m.path, ".prototype.") {
			owner = prototypeOf(object)
		}
		r.setMethod(owner, m.path[strings.LastIndexByte(m.path, '.')+1:], func(call goja.FunctionCall) goja.Value {
			return r.Loop.Call(r.exports(m.source).Get(m.path), call.This, call.Arguments...)
		})
	}
	r.prepared[name] = object
	return object
}

func (r *Realm) mend(name string, object *goja.Object) *goja.Object {
	switch name {
	case "String":
		r.guardStrings(prototypeOf(object))
	case "Array":
		r.guardLongArrays(object)
	case "JSON":
		r.mendJSON(object)
	case "Object", "Reflect":
		r.guardSetPrototype(object)
	case "Symbol":
		define(object, "dispose", goja.NewSymbol("Symbol.dispose"), goja.FLAG_FALSE)
		define(object, "asyncDispose", goja.NewSymbol("Symbol.asyncDispose"), goja.FLAG_FALSE)
	case "Proxy":
		return r.guardProxies(object)
	case "RegExp":
		return r.withNewerFlags(object)
	case "ArrayBuffer":
		r.guardTransfer(prototypeOf(object))
		return r.guardAllocation(object, 1)
	case "Error", "AggregateError", "EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError":
		return r.withStacks(name, object)
	default:
		if size := object.Get("BYTES_PER_ELEMENT"); size != nil {
			return r.guardAllocation(object, size.ToFloat())
		}
	}
	return object
}

// wrapClass returns a constructor that passes for class. It is no Proxy, on which goja's instanceof fails.
func (r *Realm) wrapClass(class *goja.Object, around func(call goja.ConstructorCall, construct func() *goja.Object) *goja.Object) *goja.Object {
	construct, _ := goja.AssertConstructor(class)
	wrapped := r.VM.ToValue(func(call goja.ConstructorCall) *goja.Object {
		return around(call, func() *goja.Object {
			object, err := construct(call.NewTarget, call.Arguments...)
			if err != nil {
				panic(err)
			}
			return object
		})
	}).ToObject(r.VM)
	for _, name := range class.GetOwnPropertyNames() {
		if slices.Contains([]string{"name", "length", "prototype"}, name) {
			// It cannot fail: a new function's "prototype" is writable, and the other two are configurable.
			_ = wrapped.DefineDataProperty(name, class.Get(name), goja.FLAG_NOT_SET, goja.FLAG_NOT_SET, goja.FLAG_FALSE)
		} else {
			define(wrapped, name, class.Get(name), goja.FLAG_FALSE)
		}
	}
	_ = wrapped.SetPrototype(class.Prototype())
	if class.GetSymbol(goja.SymSpecies) != nil {
		// goja takes its fast paths only for its own class.
		species := r.VM.ToValue(func(call goja.FunctionCall) goja.Value {
			if call.This == wrapped {
				return class
			}
			return call.This
		})
		_ = wrapped.DefineAccessorPropertySymbol(goja.SymSpecies, species, nil, goja.FLAG_TRUE, goja.FLAG_FALSE)
	}
	if prototype := prototypeOf(class); prototype != nil {
		define(prototype, "constructor", wrapped, goja.FLAG_FALSE)
	}
	return wrapped
}

func (r *Realm) setMethod(owner *goja.Object, name string, body func(goja.FunctionCall) goja.Value) {
	function := r.VM.ToValue(body).(*goja.Object)
	_ = function.DefineDataProperty("name", r.VM.ToValue(name), goja.FLAG_NOT_SET, goja.FLAG_NOT_SET, goja.FLAG_NOT_SET) // it is configurable
	define(owner, name, function, goja.FLAG_FALSE)
}

// nativeMethod returns nil if a script has removed the method.
func nativeMethod(owner *goja.Object, name string) func(goja.FunctionCall) goja.Value {
	object, ok := owner.Get(name).(*goja.Object)
	if !ok {
		return nil
	}
	function, _ := object.Export().(func(goja.FunctionCall) goja.Value)
	return function
}

func prototypeOf(class *goja.Object) *goja.Object {
	prototype, _ := class.Get("prototype").(*goja.Object)
	return prototype
}
