package pi

import (
	"strings"

	"github.com/dop251/goja"
)

// readsAtMost reports whether a function's source shows that it can see no more than its first n arguments. In doubt, it says no.
func (r *Runtime) readsAtMost(function goja.Value, n int) bool {
	if !isFunction(function) {
		return false
	}
	// A wrapper may have the length and the toString of what it wraps, so neither is asked.
	toString := r.realm.VM.ToValue(func(goja.FunctionCall) goja.Value { return nil }).(*goja.Object).Get("toString")
	source := r.loop.Call(toString, function).String()
	head, body, closed := strings.Cut(source, ")")
	// This leaves out defaults, rests, comments and computed keys, in which a bracket or a comma may mean something else.
	if !closed || strings.Count(head, "(") != 1 || strings.ContainsAny(head, "=./[\"'`") {
		return false
	}
	parameters, depth := 1, 0
	for _, c := range head {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && depth == 0:
			parameters++
		}
	}
	return parameters <= n && !strings.Contains(body, "arguments") && !strings.Contains(body, "eval") && !strings.Contains(body, "[native code]")
}
