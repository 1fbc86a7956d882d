package node

import "primed/jsext/realm"

// systemModules reach files, processes and sockets.
func systemModules() []realm.Module {
	return []realm.Module{
		{File: "fs.ts", Name: "node:fs"},
		{File: "fs-calls.ts", Natives: fsNatives},
		{File: "path.ts", Name: "node:path"},
		{File: "process.ts", Name: "node:process", Globals: []string{"process"}, Natives: processNatives, Exact: true},
	}
}
