package jsext_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"primed/schema"
	"primed/tools"
)

const counter = "let n = 0;"

func TestAbortReachesTheSignal(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", tool("a", `onUpdate(0); await new Promise(done => { signal.onabort = done; }); return signal.reason.name;`))
	abort, result := begin(t, w.load(), "a")
	abort()
	wantText(t, next(t, result), "AbortError")
}

func TestACallThatIgnoresAbortIsAbandonedAndStateIsKept(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", counter+tool("a", `if (n++) return n; onUpdate(0); await new Promise(() => {});`))
	set := w.load()
	abort, result := begin(t, set, "a")
	abort()
	wantError(t, next(t, result), "aborted")
	wantText(t, call(set, "a"), "2")
}

func TestASpinEndsOnAbortAndTheSessionGoesOn(t *testing.T) {
	for _, spin := range []string{"for (;;) try { for (;;) {} } catch {}", "for (;;) await 0;"} {
		t.Run(spin, func(t *testing.T) {
			w := newWorld(t, false)
			w.write("ext/spin.ts", "\n"+tool("spin", "onUpdate(0);"+spin))
			w.write("ext/wait.ts", tool("wait", "onUpdate(0); await new Promise(() => {});"))
			w.write("ext/count.ts", counter+tool("count", "return ++n;"))
			set, other := w.load(), w.load()
			g := set.Acquire()
			defer g.Release()
			wantText(t, call(set, "count"), "1")
			count := find(g, "count")
			_, waited := begin(t, set, "wait")
			abort, spun := begin(t, set, "spin")
			wantText(t, call(other, "count"), "1")
			abort()
			wantError(t, next(t, spun), "without ever yielding")
			wantError(t, next(t, waited), "crashed")
			contains(t, next(t, w.faults).Message, "restart")
			result, err := count.Execute(t.Context(), tools.Call{Arguments: schema.JSON("{}")})
			must(t, err)
			wantText(t, result, "1")
		})
	}
}

func TestWhatWouldEndTheProcessIsAnError(t *testing.T) {
	for body, want := range map[string]string{
		`const f = (): number => f() + 1; f();`:                      "t.ts:1:",
		`const f = async (): Promise<void> => await f(); await f();`: "call stack",
		`const f = (): any => [0].map(f); f();`:                      "call stack",
		`process.exit(1);`:                                           "process.exit(1)",
		`"ab".repeat(2 ** 40);`:                                      "Invalid string length",
		`"".padEnd(2 ** 40);`:                                        "Invalid string length",
		`new ArrayBuffer(2 ** 45);`:                                  "allocation failed",
		`new Float64Array({ length: 2 ** 42 });`:                     "allocation failed",
		`Buffer.alloc(2 ** 45);`:                                     "out of range",
		`const a: any[] = []; a.push(a); a.flat(Infinity);`:          "call stack",
		`JSON.parse("[".repeat(2e7));`:                               "levels deep",
		`const f: any = {}; f.toString = () => "" + f; "" + f;`:      "call stack",
	} {
		t.Run(body, func(t *testing.T) {
			w := newWorld(t, false)
			w.write("ext/t.ts", tool("t", body))
			w.write("ext/u.ts", says("u", "alive"))
			set := w.load()
			wantError(t, call(set, "t"), want)
			wantText(t, call(set, "u"), "alive")
		})
	}
}

func TestAPanicInGoEndsOnlyTheCall(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", tool("a", `onUpdate(0); return "alive";`))
	set := w.load()
	wantError(t, callWith(t.Context(), set, "a", tools.Call{Update: func(schema.JSON) { panic("broken host") }}), "broken host")
	wantText(t, call(set, "a"), "alive")
}

func TestStrayFaultsAreReportedWithTheirLines(t *testing.T) {
	w := newWorld(t, false)
	result := w.run("", `
		Promise.reject("loose");
		const late = Promise.reject(new Error("caught")); await 0; late.catch(() => {});
		setTimeout(() => { throw new Error("tick"); });
		await new Promise(done => setTimeout(done, 2)); return "alive";`)
	wantText(t, result, "alive")
	w.wantFault(next(t, w.faults), "ext/t.ts", 3, "unhandled rejection: loose")
	w.wantFault(next(t, w.faults), "ext/t.ts", 5, "tick")
	equal(t, len(w.faults), 0)
}

func TestAStartHandlerThatCrashesDoesNotTakeTheToolsWithIt(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `const f = (): number => f() + 1; export default (pi: any) => pi.on("session_start", f);`)
	w.write("ext/b.ts", says("b", "alive"))
	wantText(t, call(w.load(), "b"), "alive")
	w.wantFault(next(t, w.faults), "ext/a.ts", 1, "call stack")
}

func TestCloseOutlastsAnyHandlerAndEndsTheCalls(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `export default (pi: any) => pi.on("session_shutdown", () => new Promise(() => setInterval(() => {}, 100)));`)
	w.write("ext/b.ts", tool("b", "onUpdate(0); await new Promise(() => {});"))
	set := w.load()
	_, result := begin(t, set, "b")
	set.Close("quit")
	wantError(t, next(t, result), "unloaded")
	wantError(t, call(set, "b"), "unloaded")
	w.wantFault(next(t, w.faults), "ext/a.ts", 0, "session_shutdown")
}

func TestFilesCloseWithTheirGeneration(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `import fs from "fs";`+tool("a", `return fs.openSync("held", "w");`))
	set := w.load()
	fd, err := strconv.Atoi(call(set, "a").Content.Text())
	must(t, err)
	var held unix.Stat_t
	must(t, unix.Fstat(fd, &held))
	set.Close("quit")
	eventually(t, "the file to close", func() bool {
		var now unix.Stat_t
		return unix.Fstat(fd, &now) != nil || now.Ino != held.Ino
	})
}

func TestAScriptCannotUseTheProcessesOtherDescriptors(t *testing.T) {
	w := newWorld(t, false)
	file, err := os.Create(w.path("journal"))
	must(t, err)
	defer file.Close()
	wantError(t, w.run(`import fs from "fs";`, fmt.Sprintf(`fs.writeSync(%d, "x");`, file.Fd())), "EBADF")
	equal(t, w.read("journal"), "")
}
