package node

import "primed/jsext/realm"

// streamModules are events, streams and what is built on them. A module whose
// value is a class is exact, or its subclasses would seem to have every static member.
func streamModules() []realm.Module {
	return []realm.Module{
		{File: "events.ts", Name: "node:events", Exact: true},
		{File: "stream.ts", Name: "node:stream", Exact: true},
		{File: "stream/consumers.ts", Name: "node:stream/consumers"},
		{File: "stream/promises.ts", Name: "node:stream/promises"},
		{File: "string_decoder.ts", Name: "node:string_decoder"},
	}
}
