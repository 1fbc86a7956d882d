package realm

import (
	"cmp"
	"math"
	"reflect"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

// Go cannot recover from running out of memory or stack, so the built-ins that
// get there in one step are given limits first.
const (
	// MaxStringLength is V8's limit.
	MaxStringLength = 1<<29 - 24
	// MaxBufferBytes is the limit on one ArrayBuffer.
	MaxBufferBytes = 1<<31 - 1

	maxNesting     = 10_000
	maxArrayLength = 1 << 26
	// matchTime ends a regular expression, which ignores an interrupt.
	matchTime = 5 * time.Second
)

var regexpLimit sync.Once

// LimitRegexps bounds the time of every later regular expression. It sets a
// process-wide default, as goja offers no other way, so call it at start-up.
func LimitRegexps() { regexpLimit.Do(func() { regexp2.DefaultMatchTimeout = matchTime }) }

func (r *Realm) checkStringLength(length float64) {
	if length > MaxStringLength {
		panic(r.Error("RangeError", "Invalid string length"))
	}
}

func (r *Realm) overflow() *goja.Object {
	return r.Error("RangeError", "Maximum call stack size exceeded")
}

func (r *Realm) guardStrings(prototype *goja.Object) {
	r.guard(prototype, "repeat", func(call goja.FunctionCall) {
		if this, ok := call.This.ToString().(goja.String); ok {
			r.checkStringLength(float64(this.Length()) * call.Argument(0).ToFloat())
		}
	})
	for _, name := range []string{"padStart", "padEnd"} {
		r.guard(prototype, name, func(call goja.FunctionCall) { r.checkStringLength(call.Argument(0).ToFloat()) })
	}
}

// guardNestedArrays guards the methods that recurse in Go, where no call depth is counted.
func (r *Realm) guardNestedArrays(prototype *goja.Object) {
	r.guard(prototype, "flat", func(call goja.FunctionCall) {
		if call.Argument(0).ToFloat() > maxNesting && nestsDeeper(call.This, maxNesting) {
			panic(r.overflow())
		}
	})
	r.guardRecursion(prototype, "join", func(call goja.FunctionCall) {
		separator := 1
		if text, ok := call.Argument(0).(goja.String); ok {
			separator = text.Length()
		}
		r.checkStringLength(lengthAskedBy(call.This) * float64(separator))
	})
}

// guardRecursion is guard for a method that can reach itself with no script in between.
func (r *Realm) guardRecursion(owner *goja.Object, name string, check func(goja.FunctionCall)) {
	original, depth := nativeMethod(owner, name), 0
	if original == nil {
		return
	}
	r.setMethod(owner, name, func(call goja.FunctionCall) goja.Value {
		check(call)
		depth++
		defer func() { depth-- }()
		if depth > maxNesting {
			panic(r.overflow())
		}
		return original(call)
	})
}

// guardLongArrays guards the methods that turn a mere length into that many elements.
func (r *Realm) guardLongArrays(class *goja.Object) {
	check := func(items goja.Value) {
		if _, ok := items.(*goja.Object); ok && lengthAskedBy(items) > maxArrayLength {
			panic(r.Error("RangeError", "Invalid array length"))
		}
	}
	r.guard(class, "from", func(call goja.FunctionCall) { check(call.Argument(0)) })
	for _, name := range []string{"fill", "toReversed", "toSorted", "toSpliced", "with"} {
		r.guard(prototypeOf(class), name, func(call goja.FunctionCall) { check(call.This) })
	}
}

// guardSetPrototype guards the setPrototypeOf of Object or Reflect.
func (r *Realm) guardSetPrototype(owner *goja.Object) {
	r.guard(owner, "setPrototypeOf", func(call goja.FunctionCall) { r.checkPrototype(call.Argument(0), call.Argument(1)) })
}

// guardProxies bounds chains of proxies, and guards __proto__, which is harmless until there is a proxy.
func (r *Realm) guardProxies(class *goja.Object) *goja.Object {
	root := r.VM.NewObject().Prototype()
	describe := r.builtins.Get("Reflect").ToObject(r.VM).Get("getOwnPropertyDescriptor")
	if accessor, ok := r.Loop.Call(describe, goja.Undefined(), root, r.VM.ToValue("__proto__")).(*goja.Object); ok {
		set := r.VM.ToValue(func(call goja.FunctionCall) goja.Value {
			r.checkPrototype(call.This, call.Argument(0))
			return r.Loop.Call(accessor.Get("set"), call.This, call.Arguments...)
		})
		_ = root.DefineAccessorProperty("__proto__", accessor.Get("get"), set, goja.FLAG_TRUE, goja.FLAG_FALSE) // unless frozen
	}
	r.guard(class, "revocable", func(call goja.FunctionCall) { r.frontHandler(call.Arguments) })
	return r.wrapClass(class, func(call goja.ConstructorCall, construct func() *goja.Object) *goja.Object {
		r.walkLookups(call.Arguments, func(*goja.Object) {})
		r.frontHandler(call.Arguments)
		return construct()
	})
}

// frontHandler replaces the handler among the arguments for a function's proxy with one whose apply and construct
// traps get a copy of a call's arguments. goja gives them a part of its stack, which later calls overwrite.
func (r *Realm) frontHandler(arguments []goja.Value) {
	if len(arguments) < 2 {
		return
	}
	handler, _ := arguments[1].(*goja.Object)
	if _, callable := goja.AssertFunction(arguments[0]); !callable || handler == nil {
		return
	}
	get := func(_ *goja.Object, name string, _ goja.Value) goja.Value {
		trap := handler.Get(name)
		if _, callable := goja.AssertFunction(trap); !callable {
			return cmp.Or(trap, goja.Undefined())
		}
		return r.VM.ToValue(func(call goja.FunctionCall) goja.Value {
			if at, lent := map[string]int{"apply": 2, "construct": 1}[name]; lent {
				var own []any
				r.VM.ForOf(call.Arguments[at], func(value goja.Value) bool { own = append(own, value); return true })
				call.Arguments[at] = r.VM.NewArray(own...)
			}
			return r.Loop.Call(trap, handler, call.Arguments...)
		})
	}
	// The target is an heir of the handler, as a frozen handler could not be given other traps.
	arguments[1] = r.VM.ToValue(r.VM.NewProxy(r.VM.CreateObject(handler), &goja.ProxyTrapConfig{Get: get}))
}

// checkPrototype refuses a cycle through a proxy, which the language allows and which no lookup would leave.
func (r *Realm) checkPrototype(value, prototype goja.Value) {
	object, _ := value.(*goja.Object)
	for proxy, ok := asProxy(object); ok; proxy, ok = asProxy(object) {
		object = proxy.Target()
	}
	proxied := false
	r.walkLookups([]goja.Value{prototype}, func(met *goja.Object) {
		if met == object && proxied {
			panic(r.Error("TypeError", "Cyclic __proto__ value"))
		}
		if !proxied {
			_, proxied = asProxy(met)
		}
	})
}

// walkLookups visits the objects that looking up a property of these values may pass through.
func (r *Realm) walkLookups(values []goja.Value, visit func(*goja.Object)) {
	var pending []*goja.Object
	for _, value := range values {
		object, _ := value.(*goja.Object)
		pending = append(pending, object)
	}
	for i := 0; i < len(pending); i++ {
		if i > maxNesting {
			panic(r.overflow())
		}
		if pending[i] == nil {
			continue
		}
		visit(pending[i])
		if proxy, ok := asProxy(pending[i]); ok {
			pending = append(pending, proxy.Target(), proxy.Handler())
		} else {
			pending = append(pending, pending[i].Prototype())
		}
	}
}

func asProxy(object *goja.Object) (goja.Proxy, bool) {
	if object == nil || object.ExportType() != reflect.TypeFor[goja.Proxy]() {
		return goja.Proxy{}, false
	}
	return object.Export().(goja.Proxy), true
}

// guard has check run before a method.
func (r *Realm) guard(owner *goja.Object, name string, check func(goja.FunctionCall)) {
	original := nativeMethod(owner, name)
	if original == nil {
		return
	}
	r.setMethod(owner, name, func(call goja.FunctionCall) goja.Value {
		check(call)
		return original(call)
	})
}

func (r *Realm) guardAllocation(class *goja.Object, elementSize float64) *goja.Object {
	return r.wrapClass(class, func(call goja.ConstructorCall, construct func() *goja.Object) *goja.Object {
		r.checkBufferBytes(lengthAskedBy(call.Argument(0)) * elementSize)
		return construct()
	})
}

func (r *Realm) guardTransfer(prototype *goja.Object) {
	for _, name := range []string{"transfer", "transferToFixedLength"} {
		r.guard(prototype, name, func(call goja.FunctionCall) { r.checkBufferBytes(call.Argument(0).ToFloat()) })
	}
}

func (r *Realm) checkBufferBytes(size float64) {
	if size > MaxBufferBytes {
		panic(r.Error("RangeError", "Array buffer allocation failed"))
	}
}

func lengthAskedBy(argument goja.Value) float64 {
	if object, ok := argument.(*goja.Object); ok {
		if argument = object.Get("length"); argument == nil {
			return math.NaN()
		}
	}
	return argument.ToFloat()
}

func nestsDeeper(value goja.Value, limit int) bool {
	array, ok := value.(*goja.Object)
	if !ok || array.ClassName() != "Array" {
		return false
	}
	if limit == 0 {
		return true
	}
	for i := range array.Get("length").ToInteger() {
		if nestsDeeper(array.GetIdx(i), limit-1) {
			return true
		}
	}
	return false
}
