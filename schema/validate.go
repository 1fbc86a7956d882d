package schema

import (
	"bytes"
	"errors"
	"io"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A Validator checks JSON against one JSON Schema. It is safe for concurrent use.
type Validator struct{ root *jsonschema.Schema }

// Compile prepares a JSON Schema for use. It reads nothing but doc.
func Compile(doc JSON) (*Validator, error) {
	c := jsonschema.NewCompiler()
	c.LoadURL = func(string) (io.ReadCloser, error) { return nil, errors.New("$ref must point into the schema") }
	if err := c.AddResource("primed:///schema", bytes.NewReader(doc)); err != nil {
		return nil, Invalid.Errorf("invalid schema: %w", err)
	}
	root, err := c.Compile("primed:///schema")
	if err != nil {
		return nil, Invalid.Errorf("invalid schema: %w", err)
	}
	return &Validator{root}, nil
}

// Check validates value and returns it.
func (v *Validator) Check(value JSON) (coerced JSON, err error) {
	return value, v.Validate(value)
}

// Validate reports how value breaks the schema.
func (v *Validator) Validate(value JSON) error {
	var parsed any
	if err := Unmarshal(value, &parsed); err != nil {
		return Invalid.Errorf("%w", err)
	}
	if err := v.root.Validate(parsed); err != nil {
		return Invalid.Errorf("%w", err)
	}
	return nil
}
