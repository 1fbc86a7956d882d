package realm

import (
	"bytes"
	"slices"

	"github.com/dop251/goja"
	"github.com/go-json-experiment/json/jsontext"

	"primed/schema"
)

// maxValueDepth leaves room, under [schema.MaxDepth], for the message around a value.
const maxValueDepth = 200

// FromJSON builds plain JavaScript values, which a script may change freely.
func (r *Realm) FromJSON(data schema.JSON) goja.Value {
	return r.decode(jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)))
}

func (r *Realm) decode(decoder *jsontext.Decoder) goja.Value {
	token, err := decoder.ReadToken()
	if err != nil {
		panic(r.Error("SyntaxError", "%v", err))
	}
	switch token.Kind() {
	case '{':
		object := r.VM.NewObject()
		for decoder.PeekKind() != '}' {
			name := r.decode(decoder).String()
			define(object, name, r.decode(decoder), goja.FLAG_TRUE)
		}
		r.decode(decoder)
		return object
	case '[':
		var items []any
		for decoder.PeekKind() != ']' {
			items = append(items, r.decode(decoder))
		}
		r.decode(decoder)
		return r.VM.NewArray(items...)
	case '"':
		return r.VM.ToValue(token.String())
	case '0':
		return r.VM.ToValue(token.String()).ToNumber()
	case 't', 'f':
		return r.VM.ToValue(token.Bool())
	}
	return goja.Null()
}

// ToJSON is JSON.stringify for any value: a cycle becomes "[Circular]", a BigInt
// its digits as a string, and a lone surrogate U+FFFD. It returns nil for
// undefined, and throws if a getter does or the value is too large for a message.
func (r *Realm) ToJSON(value goja.Value) schema.JSON {
	if value == nil {
		return nil
	}
	var ancestors []*goja.Object
	size := 0
	replacer := func(call goja.FunctionCall) goja.Value {
		for len(ancestors) > 0 && !ancestors[len(ancestors)-1].SameAs(call.This) {
			ancestors = ancestors[:len(ancestors)-1]
		}
		size += len(call.Argument(0).String()) + len(`"":,`)
		member := call.Argument(1)
		if text, ok := member.(goja.String); ok {
			size += text.Length()
		}
		object, isObject := member.(*goja.Object)
		switch {
		case size > schema.MaxMessageBytes/2:
			panic(r.Error("RangeError", "the value is larger than %d MiB as JSON", schema.MaxMessageBytes>>21))
		case goja.IsBigInt(member):
			return r.VM.ToValue(member.String())
		case !isObject:
			return member
		case slices.Contains(ancestors, object):
			return r.VM.ToValue("[Circular]")
		case len(ancestors) >= maxValueDepth:
			return r.VM.ToValue("[Too deep]")
		}
		ancestors = append(ancestors, object)
		return member
	}
	stringify := r.builtins.Get("JSON").ToObject(r.VM).Get("stringify")
	text := r.Loop.Call(stringify, goja.Undefined(), value, r.VM.ToValue(replacer))
	if goja.IsUndefined(text) {
		return nil
	}
	data, err := schema.Marshal(schema.JSON(text.String()))
	if err != nil {
		panic(r.Error("TypeError", "the value cannot be written as JSON: %v", err))
	}
	return data
}
