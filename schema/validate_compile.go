package schema

import (
	"errors"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A compiler fills in the library's schemas from a parsed document. The
// library's own compiler is not used: it holds a document to one draft and to
// RE2, loads references, and refuses a repeated $id, all of which tool schemas
// run into.
type compiler struct {
	checker *checker
	doc     any
	// byPlace finds a node by its place as a JSON Pointer.
	byPlace    map[string]*node
	named      map[string][]*node // by absolute $id, or by that and "#anchor"
	references []reference
	err        error // the first fault
}

func newChecker(doc any) (*checker, error) {
	c := &compiler{
		checker: &checker{nodes: map[string]*node{}},
		doc:     doc,
		byPlace: map[string]*node{},
		named:   map[string][]*node{},
	}
	c.checker.root = c.compile(doc, nil, scope{})
	// Resolving a reference can compile more of the document, and so add others.
	for i := 0; i < len(c.references); i++ {
		c.resolve(c.references[i])
	}
	c.refuseLoops()
	return c.checker, c.err
}

func (c *compiler) fail(place []string, text string) {
	if c.err == nil {
		c.err = errors.New(fault{path: place, text: text}.String())
	}
}

func (c *compiler) compile(doc any, place []string, outer scope) *node {
	pointer := pointerTo(place)
	if n, ok := c.byPlace[pointer]; ok {
		return n
	}
	n := &node{checker: c.checker, place: place, Schema: blankSchema(strconv.Itoa(len(c.byPlace)))}
	c.byPlace[pointer], c.checker.nodes[n.Location] = n, n
	switch doc := doc.(type) {
	case bool:
		n.Always = &doc
	case map[string]any:
		n.keywords = doc
		r := keywordReader{compiler: c, node: n, scope: outer}
		r.readIdentifiers()
		r.readTypes()
		r.readApplicators()
		r.readValues()
		r.readBounds()
		r.readObject()
		r.readDependencies()
		r.readArray()
		r.schemaMap("$defs")
		r.schemaMap("definitions")
	default:
		c.fail(place, "must be a schema (an object, true or false), got "+describe(doc))
	}
	return n
}

// blankSchema returns a schema that accepts everything.
func blankSchema(location string) jsonschema.Schema {
	return jsonschema.Schema{
		Location:      location,
		MinProperties: -1, MaxProperties: -1,
		MinItems: -1, MaxItems: -1,
		MinLength: -1, MaxLength: -1,
		MinContains: 1, MaxContains: -1,
	}
}

// A keywordReader compiles the keywords of one node.
type keywordReader struct {
	*compiler
	node  *node
	scope scope
}

func (r *keywordReader) at(steps ...string) []string { return slices.Concat(r.node.place, steps) }

// keyword returns a keyword's value if it is a T. Null counts as absent, since
// that is how Go writes an empty list and JavaScript an infinite bound.
func keyword[T any](r *keywordReader, name, want string) (T, bool) {
	value := r.node.keywords[name]
	typed, ok := value.(T)
	if !ok && value != nil {
		r.fail(r.at(name), "must be "+want+", got "+describe(value))
	}
	return typed, ok
}

func (r *keywordReader) schema(name string) *node {
	doc := r.node.keywords[name]
	if doc == nil {
		return nil
	}
	return r.compile(doc, r.at(name), r.scope)
}

func (r *keywordReader) schemaList(name string) []*node {
	docs, ok := keyword[[]any](r, name, "an array of schemas")
	if !ok {
		return nil
	}
	nodes := make([]*node, len(docs))
	for i, doc := range docs {
		nodes[i] = r.compile(doc, r.at(name, strconv.Itoa(i)), r.scope)
	}
	return nodes
}

// members returns an object's members and their sorted names.
func (r *keywordReader) members(name string) (map[string]any, []string) {
	if list, ok := r.node.keywords[name].([]any); ok && len(list) == 0 {
		return nil, nil // PHP and Lua write an empty object so
	}
	members, ok := keyword[map[string]any](r, name, "an object")
	if !ok {
		return nil, nil
	}
	return members, slices.Sorted(maps.Keys(members))
}

func (r *keywordReader) schemaMap(name string) map[string]*node {
	docs, names := r.members(name)
	if len(docs) == 0 {
		return nil
	}
	nodes := make(map[string]*node, len(docs))
	for _, member := range names {
		nodes[member] = r.compile(docs[member], r.at(name, member), r.scope)
	}
	return nodes
}

func (r *keywordReader) strings(value any, steps ...string) []string {
	list, ok := value.([]any)
	if !ok && value != nil {
		r.fail(r.at(steps...), "must be an array of strings, got "+describe(value))
	}
	var texts []string
	for _, item := range list {
		text, ok := item.(string)
		if !ok {
			r.fail(r.at(steps...), "must hold only strings, got "+describe(item))
		}
		texts = append(texts, text)
	}
	return texts
}

func (r *keywordReader) number(name string) *big.Rat {
	text, ok := keyword[number](r, name, "a number")
	if !ok {
		return nil
	}
	return exactly(text)
}

func exactly(text number) *big.Rat {
	exact, _ := new(big.Rat).SetString(string(text))
	return exact
}

func (r *keywordReader) count(name string, into *int) {
	exact := r.number(name)
	if exact == nil {
		return
	}
	if !exact.IsInt() || exact.Sign() < 0 {
		r.fail(r.at(name), "must be a whole number of at least 0, got "+describe(r.node.keywords[name]))
	}
	rounded, _ := exact.Float64()
	*into = int(min(rounded, math.MaxInt32))
}
