package node

import (
	"time"

	"github.com/dop251/goja"

	"primed/jsext/loop"
	"primed/jsext/realm"
)

func timerNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"start": func(callback goja.Value, millis float64) *loop.Timer {
			return r.Loop.After(time.Duration(millis*float64(time.Millisecond)), func() { r.Loop.Call(callback, goja.Undefined()) })
		},
		"cancel": r.Loop.Cancel,
	}
}

func sleepNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{"sleep": func(millis float64) {
		select {
		case <-time.After(time.Duration(millis * float64(time.Millisecond))):
		case <-r.Loop.Context().Done():
		}
	}}
}
