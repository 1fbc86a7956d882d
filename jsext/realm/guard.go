package realm

import (
	"math"
	"strings"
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

	maxNesting = 10_000
	// matchTime ends a regular expression, which ignores an interrupt.
	matchTime = 5 * time.Second
)

var regexpLimit sync.Once

// LimitRegexps bounds the time of every later regular expression. It sets a
// process-wide default, as goja offers no other way, so call it at start-up.
func LimitRegexps() { regexpLimit.Do(func() { regexp2.DefaultMatchTimeout = matchTime }) }

// guardMethods guards the methods that a script reaches without naming a global.
func (r *Realm) guardMethods() {
	text := r.builtins.Get("String").ToObject(r.VM).Get("prototype").ToObject(r.VM)
	checkLength := func(length float64) {
		if length > MaxStringLength {
			panic(r.Error("RangeError", "Invalid string length"))
		}
	}
	r.guard(text, "repeat", func(call goja.FunctionCall) {
		if this, ok := call.This.ToString().(goja.String); ok {
			checkLength(float64(this.Length()) * call.Argument(0).ToFloat())
		}
	})
	for _, name := range []string{"padStart", "padEnd"} {
		r.guard(text, name, func(call goja.FunctionCall) { checkLength(call.Argument(0).ToFloat()) })
	}
	r.guard(r.VM.NewArray().Prototype(), "flat", func(call goja.FunctionCall) {
		if call.Argument(0).ToFloat() > maxNesting && nestsDeeper(call.This, maxNesting) {
			panic(r.Error("RangeError", "Maximum call stack size exceeded"))
		}
	})
}

// guard has check run before a method.
func (r *Realm) guard(owner *goja.Object, name string, check func(goja.FunctionCall)) {
	original := owner.Get(name).Export().(func(goja.FunctionCall) goja.Value)
	define(owner, name, r.VM.ToValue(func(call goja.FunctionCall) goja.Value {
		check(call)
		return original(call)
	}), goja.FLAG_FALSE)
}

// guardGlobal returns what scripts get for a global.
func (r *Realm) guardGlobal(name string, value goja.Value) goja.Value {
	if name == "JSON" {
		r.guard(value.ToObject(r.VM), "parse", func(call goja.FunctionCall) {
			if jsonNestsDeeper(call.Argument(0).String(), maxNesting) {
				panic(r.Error("RangeError", "JSON nests more than %d levels deep", maxNesting))
			}
		})
	}
	if name == "ArrayBuffer" {
		return r.guardAllocation(value.ToObject(r.VM), 1)
	}
	if strings.HasSuffix(name, "Array") {
		if size := value.ToObject(r.VM).Get("BYTES_PER_ELEMENT"); size != nil {
			return r.guardAllocation(value.ToObject(r.VM), size.ToFloat())
		}
	}
	return value
}

// guardAllocation returns a constructor that passes for class. It is no Proxy, on which goja's instanceof fails.
func (r *Realm) guardAllocation(class *goja.Object, elementSize float64) goja.Value {
	construct, _ := goja.AssertConstructor(class)
	guarded := r.VM.ToValue(func(call goja.ConstructorCall) *goja.Object {
		if lengthAskedBy(call.Argument(0))*elementSize > MaxBufferBytes {
			panic(r.Error("RangeError", "Array buffer allocation failed"))
		}
		object, err := construct(call.NewTarget, call.Arguments...)
		if err != nil {
			panic(err)
		}
		return object
	}).ToObject(r.VM)
	for _, name := range class.GetOwnPropertyNames() {
		// It cannot fail: a new function's "prototype" is writable, and its other members are configurable.
		_ = guarded.DefineDataProperty(name, class.Get(name), goja.FLAG_NOT_SET, goja.FLAG_NOT_SET, goja.FLAG_FALSE)
	}
	_ = guarded.SetPrototype(class.Prototype())
	define(class.Get("prototype").ToObject(r.VM), "constructor", guarded, goja.FLAG_FALSE)
	return guarded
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

func jsonNestsDeeper(text string, limit int) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= limit; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > limit
}
