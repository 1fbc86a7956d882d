package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Explain puts an error from decoding into a user's words, with no Go type in
// them, and returns the offset of the fault in the input.
func Explain(err error) (offset int64, cause string) {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntax.ByteOffset, syntax.Err.Error()
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return 0, err.Error()
	}
	name := "the value"
	if wrong.JSONPointer != "" {
		name = fmt.Sprintf("%q", strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), "."))
	}
	if errors.Is(wrong.Err, json.ErrUnknownName) {
		return wrong.ByteOffset, "unknown name " + name + Suggest(NearestMember(wrong.JSONPointer.LastToken(), wrong.GoType))
	}
	if own, ok := errors.AsType[*Error](wrong.Err); ok {
		return wrong.ByteOffset, fmt.Sprintf("%s %s", name, own)
	}
	return wrong.ByteOffset, fmt.Sprintf("%s must be %s", name, describeType(wrong.GoType))
}

func describeType(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describeType(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}
