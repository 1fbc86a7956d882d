package node

import "primed/jsext/realm"

// systemModules reach files, processes and sockets.
func systemModules() []realm.Module {
	return []realm.Module{
		{File: "fs.ts", Name: "node:fs"},
		{File: "fs-calls.ts", Natives: fsNatives},
		{File: "fs-promises.ts", Name: "node:fs/promises"},
		{File: "fs-watch.ts", Natives: watchNatives},
		{File: "cwd.ts", Natives: func(r *realm.Realm) realm.Natives { return realm.Natives{"cwd": r.Cwd} }},
		{File: "path.ts", Name: "node:path", Natives: pathNatives},
		{File: "process.ts", Name: "node:process", Globals: []string{"process"}, Natives: processNatives, Exact: true},
		{File: "process-control.ts", Natives: controlNatives},
		{File: "os.ts", Name: "node:os", Natives: osNatives},
		{File: "constants.ts", Name: "node:constants", Exact: true},
		{File: "children.ts", Natives: childNatives},
		{File: "child_process.ts", Name: "node:child_process"},
	}
}
