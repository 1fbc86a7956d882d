package pi

import (
	"github.com/dop251/goja"

	"primed/jsext/realm"
)

// member returns a property of what may be an object. It returns nil for null and undefined too.
func member(value goja.Value, name string) goja.Value {
	if object, ok := value.(*goja.Object); ok {
		if found := object.Get(name); !isNothing(found) {
			return found
		}
	}
	return nil
}

func isNothing(value goja.Value) bool {
	return value == nil || goja.IsUndefined(value) || goja.IsNull(value)
}

// text returns a property that is a string, or "".
func text(value goja.Value, name string) string {
	if found, ok := member(value, name).(goja.String); ok {
		return found.String()
	}
	return ""
}

func isTrue(value goja.Value) bool { return value != nil && value.ToBoolean() }

// elements returns an array's items, or any other value as the one item.
func elements(value goja.Value) []goja.Value {
	array, ok := value.(*goja.Object)
	switch {
	case isNothing(value):
		return nil
	case !ok || !realm.IsArray(array):
		return []goja.Value{value}
	}
	var items []goja.Value
	for _, index := range array.Keys() { // not by length, which costs a sparse array nothing
		if item := member(array, index); item != nil {
			items = append(items, item)
		}
	}
	return items
}
