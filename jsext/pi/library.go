package pi

import "primed/jsext/realm"

// libraryParts are the packages of helpers that pi supplies.
func libraryParts() []part {
	return []part{
		{Module: realm.Module{File: "typebox.ts", Name: "typebox", Common: true}},
		{Module: realm.Module{File: "pi-ai.ts", Name: scope + "pi-ai"}},
		{Module: realm.Module{File: "pi-coding-agent.ts", Name: scope + "pi-coding-agent"}},
	}
}
