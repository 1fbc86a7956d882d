package pi

import (
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"go.yaml.in/yaml/v3"

	"primed/jsext/realm"
)

// parseYAML reads a document, keeping the order of its keys.
func parseYAML(r *realm.Realm, text string) goja.Value {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text), &document)
	if err == nil && len(document.Content) == 0 {
		return goja.Null()
	}
	if err == nil {
		err = document.Decode(new(any)) // refuses repeated keys, and aliases that loop or multiply
	}
	if err != nil {
		panic(r.Error("SyntaxError", "%v", err))
	}
	return yamlValue(r, document.Content[0])
}

func yamlValue(r *realm.Realm, node *yaml.Node) goja.Value {
	switch node.Kind {
	case yaml.AliasNode:
		return yamlValue(r, node.Alias)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = yamlValue(r, item)
		}
		return r.VM.NewArray(items...)
	case yaml.MappingNode:
		object := r.VM.NewObject()
		for i := 0; i < len(node.Content); i += 2 {
			// A new object takes any property.
			_ = object.DefineDataProperty(node.Content[i].Value, yamlValue(r, node.Content[i+1]), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
		}
		return object
	}
	return r.VM.ToValue(yamlScalar(node))
}

// yamlScalar follows YAML 1.2, which unlike the library has no dates, binary numbers, digit groups or octal by a leading zero.
func yamlScalar(node *yaml.Node) (scalar any) {
	if decimal, err := strconv.ParseInt(node.Value, 10, 64); err == nil && node.ShortTag() == "!!int" {
		return decimal
	}
	if node.ShortTag() == "!!timestamp" || strings.Contains(node.Value, "_") || strings.HasPrefix(node.Value, "0b") || node.Decode(&scalar) != nil {
		return node.Value
	}
	return scalar
}
