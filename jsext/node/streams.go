package node

import "primed/jsext/realm"

// streamModules are events, streams and what is built on them. A module whose
// value is a class is exact, or its subclasses would seem to have every static member.
func streamModules() []realm.Module {
	return []realm.Module{
		{File: "assert.ts", Name: "node:assert", Exact: true},
		{File: "assert/strict.ts", Name: "node:assert/strict", Exact: true},
		{File: "inspect.ts", Natives: inspectNatives},
		{File: "timers/promises.ts", Name: "node:timers/promises"},
		{File: "util.ts", Name: "node:util"},
		{File: "util/types.ts", Name: "node:util/types", Natives: inspectNatives},
		{File: "events.ts", Name: "node:events", Exact: true},
		{File: "stream.ts", Name: "node:stream", Exact: true},
		{File: "stream/consumers.ts", Name: "node:stream/consumers"},
		{File: "stream/promises.ts", Name: "node:stream/promises"},
		{File: "string_decoder.ts", Name: "node:string_decoder"},
	}
}
