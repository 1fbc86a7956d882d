package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	"primed/schema"
)

// prepare makes a null argument count as missing. Coercion would turn it into
// a string, and so let {"content": null} overwrite a file.
func prepare(_ context.Context, arguments schema.JSON) (schema.JSON, error) {
	if !bytes.Contains(arguments, []byte("null")) {
		return arguments, nil
	}
	return rewrite(arguments, func(map[string]any) error { return nil })
}

// prepareEdit also accepts the forms that models send in place of an edits
// array: its JSON as a string, one bare edit, or oldText and newText at the top.
func prepareEdit(_ context.Context, arguments schema.JSON) (schema.JSON, error) {
	return rewrite(arguments, func(object map[string]any) error {
		given := object["edits"]
		if text, ok := given.(string); ok {
			given = nil
			if err := schema.Unmarshal([]byte(text), &given); err != nil {
				_, cause := schema.Explain(err)
				return fmt.Errorf("edits must be an array, but is a string that is not JSON: %s", cause)
			}
		}
		edits, ok := given.([]any)
		if !ok && given != nil {
			edits = []any{given}
		}
		if object["oldText"] != nil || object["newText"] != nil {
			edits = append(edits, map[string]any{"oldText": object["oldText"], "newText": object["newText"]})
		}
		delete(object, "oldText")
		delete(object, "newText")
		for _, edit := range edits {
			if fields, ok := edit.(map[string]any); ok {
				dropNulls(fields)
			}
		}
		if edits != nil {
			object["edits"] = edits
		}
		return nil
	})
}

// rewrite applies change to an object without its nulls.
func rewrite(arguments schema.JSON, change func(map[string]any) error) (schema.JSON, error) {
	var object map[string]any
	if err := schema.Unmarshal(arguments, &object); err != nil {
		_, cause := schema.Explain(err)
		return nil, errors.New(cause)
	}
	dropNulls(object)
	if err := change(object); err != nil {
		return nil, err
	}
	return schema.Marshal(object)
}

func dropNulls(object map[string]any) {
	maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
}
