package realm

import (
	"errors"
	"io"

	"github.com/dop251/goja"

	"primed/schema"
)

// mendJSON bounds the depth of JSON.parse and JSON.stringify, which recurse in Go, and gives the former a faster decoder.
func (r *Realm) mendJSON(json *goja.Object) {
	parse, stringify := nativeMethod(json, "parse"), nativeMethod(json, "stringify")
	r.setMethod(json, "parse", func(call goja.FunctionCall) goja.Value {
		text, reviver := call.Argument(0).ToString(), call.Argument(1)
		if !IsFunction(reviver) {
			reviver = goja.Undefined() // goja would throw at null
			if value, ok := r.parseValid(text.String()); ok {
				return value
			}
		}
		if jsonNestsDeeper(text.String(), maxNesting) {
			panic(r.Error("RangeError", "JSON nests more than %d levels deep", maxNesting))
		}
		return parse(goja.FunctionCall{This: call.This, Arguments: []goja.Value{text, reviver}})
	})
	r.setMethod(json, "stringify", func(call goja.FunctionCall) goja.Value {
		if _, nests := call.Argument(0).(*goja.Object); nests {
			call.Arguments = []goja.Value{call.Argument(0), r.depthChecking(call.Argument(1)), call.Argument(2)}
		}
		return stringify(call)
	})
}

// parseValid leaves it to goja to word what is wrong with a text. The decoder refuses more than maxNesting levels.
func (r *Realm) parseValid(text string) (value goja.Value, ok bool) {
	decoder := newDecoder(schema.Bytes(text))
	value, err := r.decode(decoder)
	if err != nil {
		return nil, false
	}
	_, err = decoder.ReadToken()
	return value, errors.Is(err, io.EOF)
}

// depthChecking returns a replacer that does what the given one does, and throws where values nest too deep,
// as those of a toJSON may for ever. A list of names cannot be joined with a function, and goes unchecked.
func (r *Realm) depthChecking(replacer goja.Value) goja.Value {
	if names, ok := replacer.(*goja.Object); ok && IsArray(names) {
		return replacer
	}
	replaces := IsFunction(replacer)
	var holders []goja.Value
	return r.VM.ToValue(func(call goja.FunctionCall) goja.Value {
		value := call.Argument(1)
		if replaces {
			value = r.Loop.Call(replacer, call.This, call.Arguments...)
		}
		if _, nests := value.(*goja.Object); nests {
			for len(holders) > 0 && holders[len(holders)-1] != call.This {
				holders = holders[:len(holders)-1]
			}
			if holders = append(holders, value); len(holders) > maxNesting {
				panic(r.overflow())
			}
		}
		return value
	})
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
