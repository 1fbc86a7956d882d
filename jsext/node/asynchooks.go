package node

import (
	"github.com/dop251/goja"

	"primed/jsext/realm"
)

func asyncHookNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"follow": func(ambient *goja.Object) { r.VM.SetAsyncContextTracker(frameTracker{ambient}) },
	}
}

// A frameTracker gives each promise reaction the ambient.frame of the code that registered it.
type frameTracker struct{ ambient *goja.Object }

func (t frameTracker) Grab() any         { return t.ambient.Get("frame") }
func (t frameTracker) Resumed(frame any) { _ = t.ambient.Set("frame", frame) } // a plain property
func (t frameTracker) Exited()           { t.Resumed(nil) }
