package jsext_test

import (
	"fmt"
	"runtime"
	"testing"

	"primed/jsext"
)

func greeter(word string) string {
	return fmt.Sprintf(`import { Type } from "typebox";
		export default (pi: any) => pi.registerTool({ name: "a", description: "A tool.",
			parameters: Type.Object({ who: Type.Optional(Type.String()) }), async execute() { return %q; } });`, word)
}

// BenchmarkColdStart builds and compiles everything. With -benchtime=1x it shows what a one-shot run pays.
func BenchmarkColdStart(b *testing.B) {
	w := newSerialWorld(b, false)
	w.write("ext/a.ts", greeter("hello"))
	for b.Loop() {
		set, err := jsext.NewEngine(jsext.Options{}).Load(b.Context(), w.config())
		must(b, err)
		wantText(b, call(set, "a"), "hello")
		set.Close("quit")
	}
}

func BenchmarkCall(b *testing.B) {
	w := newSerialWorld(b, false)
	w.write("ext/a.ts", greeter("hello"))
	set := w.load()
	for b.Loop() {
		call(set, "a")
	}
}

func BenchmarkAwakeSession(b *testing.B) {
	w := newSerialWorld(b, true)
	w.write("ext/a.ts", greeter("hello"))
	call(w.load(), "a")
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	before := inUse()
	for b.Loop() {
		call(w.load(), "a")
	}
	b.ReportMetric((inUse()-before)/float64(b.N)/1024, "KB/session")
}

func BenchmarkSave(b *testing.B) {
	for _, sessions := range []int{1, 1000} {
		b.Run(fmt.Sprint(sessions, " sessions"), func(b *testing.B) {
			w := newSerialWorld(b, true)
			w.write("ext/a.ts", greeter("hello"))
			for range sessions {
				w.load()
			}
			for i := 0; b.Loop(); i++ {
				w.write("ext/a.ts", greeter(fmt.Sprint(i)))
				for range sessions {
					next(b, w.reloads)
				}
			}
		})
	}
}
