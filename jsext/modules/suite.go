package modules

import (
	"time"

	"github.com/dop251/goja"

	"primed/jsext/loop"
	"primed/jsext/realm"
)

// The ways in which a test ends.
const (
	Passed  = "pass"
	Failed  = "fail"
	Skipped = "skip"
	Todo    = "todo"
)

// A Suite hears of one file's tests. Its methods are called from the loop.
type Suite interface {
	// Timeout is how long a test or a hook may take, unless it says otherwise.
	Timeout() time.Duration
	// Running says which test has the loop, where it was declared, and how long it may take.
	Running(name string, site *loop.Fault, limit time.Duration)
	// Ended gives a test's status, the reason for a skip or a todo, and the fault of a failure.
	Ended(name, status, note string, fault *loop.Fault)
	Done()
}

func (o Options) suiteNatives(r *realm.Realm) realm.Natives {
	if o.Suite == nil {
		return realm.Natives{"timeout": 0}
	}
	return realm.Natives{
		"timeout": o.Suite.Timeout().Milliseconds(),
		"done":    o.Suite.Done,
		"running": func(name string, site goja.Value, millis int64) {
			o.Suite.Running(name, r.Loop.Describe(site), time.Duration(millis)*time.Millisecond)
		},
		"report": func(name, status, note string, thrown, site goja.Value) {
			var fault *loop.Fault
			if status == Failed {
				if fault = r.Loop.Describe(thrown); fault.File == "" {
					fault.Place = r.Loop.Describe(site).Place
				}
			}
			o.Suite.Ended(name, status, note, fault)
		},
	}
}
