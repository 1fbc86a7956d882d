package main

import (
	"testing"

	"primed/schema"
)

func TestAnErrorSaysWhatIsMissing(t *testing.T) {
	w := world(t)
	c := w.Stdio()
	missing := func(method string, params P) schema.Missing {
		return schema.MissingIn(c.Call(w.Context(), method, params, nil))
	}
	equal(t, missing("session.get", P{"sessionId": "absent"}), schema.Missing{What: schema.MissingSession, Name: "absent"})
	equal(t, missing("session.create", P{"model": "anthropic/any", "requireModel": true}), schema.Missing{What: schema.MissingKey, Name: "anthropic"})
	equal(t, missing("session.get", P{"sessionId": "?"}), schema.Missing{})
}
