package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// postponeCollection moves the first garbage collection from a heap of 4 MB to
// one of 16 MB, which a short run never reaches. Later ones are paced as usual.
func postponeCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
