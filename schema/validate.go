package schema

// A Validator checks JSON against one JSON Schema. It is safe for concurrent use.
type Validator struct{}
