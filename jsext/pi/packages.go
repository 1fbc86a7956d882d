package pi

import (
	"embed"
	"strings"

	"primed/jsext/realm"
)

//go:embed js
var files embed.FS

const scope = "@earendil-works/"

// Layer lists the packages that pi supplies to its extensions.
func Layer() realm.Layer {
	return realm.Layer{
		Name:    "pi",
		Files:   files,
		Resolve: resolve,
		Modules: []realm.Module{
			{File: "typebox.ts", Name: "typebox", Common: true},
			{File: "pi-ai.ts", Name: scope + "pi-ai"},
			{File: "pi-coding-agent.ts", Name: scope + "pi-coding-agent"},
		},
	}
}

// resolve claims the host packages and their subpaths, under their present and former names.
func resolve(specifier string) (string, bool) {
	name := specifier
	if rest, ok := strings.CutPrefix(specifier, "@mariozechner/"); ok {
		name = scope + rest
	} else if rest, ok := strings.CutPrefix(specifier, "@sinclair/"); ok {
		name = rest
	}
	rest, scoped := strings.CutPrefix(name, scope)
	switch root, _, _ := strings.Cut(rest, "/"); root {
	case "typebox":
		return name, !scoped
	case "pi-coding-agent", "pi-agent-core", "pi-ai", "pi-tui", "pi-schema", "pi-durable":
		return name, scoped
	}
	return "", false
}
