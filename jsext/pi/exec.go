package pi

import "primed/jsext/realm"

// execParts are pi.exec, whose children are the Node layer's.
func execParts() []part {
	natives := func(r *realm.Realm) realm.Natives {
		return realm.Natives{"children": r.Exports("node", "children.ts"), "cwd": r.Cwd}
	}
	return []part{{Module: realm.Module{File: "exec.ts", Natives: natives}, API: "exec"}}
}
