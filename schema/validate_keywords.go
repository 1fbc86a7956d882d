package schema

import (
	"maps"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

func (r *keywordReader) readTypes() {
	n := r.node
	var names []string
	if name, ok := n.keywords["type"].(string); ok {
		names = []string{name}
	} else if list, ok := keyword[[]any](r, "type", "a type's name or an array of them"); ok {
		names = r.strings(list, "type")
	}
	for _, name := range names {
		switch name {
		case "string", "number", "integer", "boolean", "null", "array", "object":
			n.Types = append(n.Types, name)
		case "bigint":
			n.Types = append(n.Types, "integer")
		case "any":
			n.Types = nil
			return
		case "undefined", "void", "symbol", "bytes", "function", "constructor", "promise", "iterator", "asyncIterator",
			"Function", "Constructor", "Promise", "Iterator", "AsyncIterator", "Date", "RegExp", "Uint8Array":
			// No JSON value has one of typebox's JavaScript types.
		default:
			r.fail(r.at("type"), "must be string, number, integer, boolean, null, array or object, got "+describe(name))
		}
	}
	if len(names) > 0 && len(n.Types) == 0 {
		n.Always = new(false)
	}
}

func (r *keywordReader) readApplicators() {
	n := r.node
	n.allOf, n.anyOf, n.oneOf = r.schemaList("allOf"), r.schemaList("anyOf"), r.schemaList("oneOf")
	if (n.anyOf != nil && len(n.anyOf) == 0) || (n.oneOf != nil && len(n.oneOf) == 0) {
		n.Always = new(false)
	}
	n.AllOf, n.AnyOf, n.OneOf = each(n.allOf, n.apply), each(n.anyOf, n.apply), each(n.oneOf, n.apply)
	n.Not = n.apply(r.schema("not"))
	n.If, n.Then, n.Else = n.apply(r.schema("if")), n.apply(r.schema("then")), n.apply(r.schema("else"))
}

// apply records that sub, which may be nil, applies to the same value as n.
func (n *node) apply(sub *node) *jsonschema.Schema {
	if sub == nil {
		return nil
	}
	n.inPlace = append(n.inPlace, sub)
	return &sub.Schema
}

func each[T, U any](list []T, f func(T) U) []U {
	results := make([]U, len(list))
	for i, item := range list {
		results[i] = f(item)
	}
	return results
}

func (r *keywordReader) readValues() {
	n := r.node
	if value, ok := n.keywords["const"]; ok {
		n.Constant = []any{value}
	}
	if values, ok := keyword[[]any](r, "enum", "an array"); ok {
		if len(values) == 0 {
			n.Always = new(false)
		}
		// The library's error for an enum has no message here, and only allOf passes such an error on.
		enum := blankSchema(n.Location)
		enum.Enum = values
		n.AllOf = append(n.AllOf, &enum)
	}
	if source, ok := keyword[string](r, "pattern", "a string"); ok {
		n.pattern = r.compilePattern(source, "pattern")
		extend(&n.Schema, "pattern", stringKeyword{"pattern", n.pattern.matches})
	}
	n.Format, _ = keyword[string](r, "format", "a string")
	if valid := formatCheck(n.Format); valid != nil {
		extend(&n.Schema, "format", stringKeyword{"format", valid})
	}
}

func (r *keywordReader) readBounds() {
	n := r.node
	n.Minimum, n.ExclusiveMinimum = r.bound("minimum", "exclusiveMinimum")
	n.Maximum, n.ExclusiveMaximum = r.bound("maximum", "exclusiveMaximum")
	if n.MultipleOf = r.number("multipleOf"); n.MultipleOf != nil && n.MultipleOf.Sign() <= 0 {
		r.fail(r.at("multipleOf"), "must be more than 0, got "+describe(n.keywords["multipleOf"]))
	}
	r.count("minLength", &n.MinLength)
	r.count("maxLength", &n.MaxLength)
	r.count("minItems", &n.MinItems)
	r.count("maxItems", &n.MaxItems)
	r.count("minContains", &n.MinContains)
	r.count("maxContains", &n.MaxContains)
	r.count("minProperties", &n.MinProperties)
	r.count("maxProperties", &n.MaxProperties)
}

// bound reads one end of a range. In draft 4 the exclusive keyword is a flag on the other.
func (r *keywordReader) bound(name, exclusiveName string) (inclusive, exclusive *big.Rat) {
	switch r.node.keywords[exclusiveName] {
	case true:
		return nil, r.number(name)
	case false:
		return r.number(name), nil
	}
	return r.number(name), r.number(exclusiveName)
}

func (r *keywordReader) readObject() {
	n := r.node
	if _, draft3 := n.keywords["required"].(bool); !draft3 {
		n.Required = r.strings(n.keywords["required"], "required")
	}
	if n.properties = r.schemaMap("properties"); n.properties != nil {
		n.Properties = make(map[string]*jsonschema.Schema, len(n.properties))
		for name, property := range n.properties {
			n.Properties[name] = property.asChild(childKeyword)
		}
	}
	n.additional = r.schema("additionalProperties")
	if patterned := r.schemaMap("patternProperties"); patterned != nil {
		for _, source := range slices.Sorted(maps.Keys(patterned)) {
			n.patterned = append(n.patterned, patternedNode{r.compilePattern(source, "patternProperties", source), patterned[source]})
		}
		extend(&n.Schema, "patternProperties", patternProperties{n})
	} else if n.additional != nil {
		n.AdditionalProperties = n.additional.asChild(childKeyword)
	}
	n.PropertyNames = r.schema("propertyNames").asChild(nameKeyword)
	n.UnevaluatedProperties = r.schema("unevaluatedProperties").asChild(childKeyword)
}

// readDependencies reads draft 7's keyword and the two that replaced it.
func (r *keywordReader) readDependencies() {
	n := r.node
	for _, name := range []string{"dependencies", "dependentRequired", "dependentSchemas"} {
		members, triggers := r.members(name)
		if len(members) > 0 && n.DependentRequired == nil {
			n.DependentRequired, n.DependentSchemas = map[string][]string{}, map[string]*jsonschema.Schema{}
		}
		for _, trigger := range triggers {
			doc := members[trigger]
			if _, isList := doc.([]any); name == "dependentRequired" || (isList && name == "dependencies") {
				n.DependentRequired[trigger] = append(n.DependentRequired[trigger], r.strings(doc, name, trigger)...)
			} else {
				n.DependentSchemas[trigger] = n.apply(r.compile(doc, r.at(name, trigger), r.scope))
			}
		}
	}
}

func (r *keywordReader) readArray() {
	n := r.node
	if n.hasDraft7Tuple() {
		n.tuple, n.items = r.schemaList("items"), r.schema("additionalItems")
	} else {
		n.tuple, n.items = r.schemaList("prefixItems"), r.schema("items")
	}
	n.PrefixItems = each(n.tuple, func(item *node) *jsonschema.Schema { return item.asChild(childKeyword) })
	n.Items2020 = n.items.asChild(childKeyword)
	n.Contains, n.ContainsEval = r.schema("contains").asChild(childKeyword), true
	n.UnevaluatedItems = r.schema("unevaluatedItems").asChild(childKeyword)
	n.UniqueItems, _ = keyword[bool](r, "uniqueItems", "true or false")
}

func (n *node) hasDraft7Tuple() bool {
	_, ok := n.keywords["items"].([]any)
	return ok
}

// The keywords under which a child's failure is reported.
const (
	childKeyword = "child" // a member's value, or an item
	nameKeyword  = "name"  // a member's name
)

// asChild returns the schema that applies n, which may be nil, to a part of a
// value. It goes through [node.accepts], so that each part is validated once.
func (n *node) asChild(keyword string) *jsonschema.Schema {
	if n == nil {
		return nil
	}
	child := blankSchema(n.Location)
	extend(&child, keyword, delegate{keyword, n})
	return &child
}

func extend(s *jsonschema.Schema, name string, keyword jsonschema.ExtSchema) {
	if s.Extensions == nil {
		s.Extensions = map[string]jsonschema.ExtSchema{}
	}
	s.Extensions[name] = keyword
}

type delegate struct {
	keyword string
	node    *node
}

func (d delegate) Validate(ctx jsonschema.ValidationContext, value any) error {
	if d.node.accepts(value) {
		return nil
	}
	return ctx.Error(d.keyword, "failed")
}

// A stringKeyword is an extension keyword that only strings can fail.
type stringKeyword struct {
	name  string
	valid func(string) bool
}

func (k stringKeyword) Validate(ctx jsonschema.ValidationContext, value any) error {
	if text, ok := value.(string); ok && !k.valid(text) {
		return ctx.Error(k.name, "failed")
	}
	return nil
}
