package pi

import (
	"embed"
	"slices"
	"strings"

	"primed/jsext/realm"
)

//go:embed js
var files embed.FS

const scope = "@earendil-works/"

const layerName = "pi"

func parts() []part {
	return slices.Concat(sessionParts(), uiParts(), execParts(), libraryParts(), durableParts())
}

// sessionParts are the events, and what an extension can ask of its session.
func sessionParts() []part {
	return []part{
		{Module: realm.Module{File: "host.ts", Natives: hostNatives}},
		{Module: realm.Module{File: "commands.ts"}, API: "registerCommand getCommands registerFlag getFlag"},
		{Module: realm.Module{File: "bus.ts"}, API: "events"},
		{Module: realm.Module{File: "entries.ts"}, Context: "sessionManager"},
		{
			Module: realm.Module{File: "session.ts"},
			API: "sendMessage sendUserMessage appendEntry appendUsage setLabel getSessionName setSessionName getSettings" +
				" getActiveTools getAllTools setActiveTools setModel getThinkingLevel setThinkingLevel",
			Context: "mode hasUI thinkingLevel isIdle hasPendingMessages isProjectTrusted abort shutdown compact getContextUsage" +
				" getSystemPrompt getSystemPromptOptions tools executeTool waitForIdle reload newSession fork navigateTree",
		},
	}
}

// Layer lists the packages that pi supplies to its extensions.
func Layer() realm.Layer {
	layer := realm.Layer{Name: layerName, Files: files, Resolve: resolve}
	for _, p := range parts() {
		layer.Modules = append(layer.Modules, p.Module)
	}
	return layer
}

// resolve claims the host packages and their subpaths, under their present and former names.
func resolve(specifier string) (string, bool) {
	name := specifier
	if rest, ok := strings.CutPrefix(specifier, "@mariozechner/"); ok {
		name = scope + rest
	} else if rest, ok := strings.CutPrefix(specifier, "@sinclair/"); ok {
		name = rest
	}
	name = libraryName(name)
	rest, scoped := strings.CutPrefix(name, scope)
	switch root, _, _ := strings.Cut(rest, "/"); root {
	case "typebox":
		return name, !scoped
	case "pi-coding-agent", "pi-agent-core", "pi-ai", "pi-tui", "pi-schema", "pi-durable":
		return name, scoped
	case "rivetkit":
		return name, !scoped
	}
	if name == "@rivet-dev/pi" {
		return name, true
	}
	return "", false
}
