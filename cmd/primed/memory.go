package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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

// limitHeadroom lets a large heap grow by half between collections, where Go would let it double.
// Most of a busy daemon's heap is idle sessions, which make no garbage.
func limitHeadroom() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const ample = 48 << 20
	runtime.AddCleanup(new(*int), func(struct{}) { // after the next collection
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(int(max(50, 100*ample/max(live[0].Value.Uint64(), ample))))
		limitHeadroom()
	}, struct{}{})
}
