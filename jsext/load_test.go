package jsext_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"primed/jsext"
	"primed/schema"
	"primed/tools"
)

func (w *world) refusal(ctx context.Context, c jsext.Config) *schema.ExtensionError {
	w.t.Helper()
	_, err := w.engine.Load(ctx, c)
	fault, ok := errors.AsType[*schema.ExtensionError](err)
	if !ok || schema.KindOf(err) != schema.Extension {
		w.t.Fatalf("got %v, want an extension error", err)
	}
	return fault
}

func (w *world) listing(set *jsext.Set) string {
	var lines []string
	for _, info := range set.List() {
		lines = append(lines, fmt.Sprint(strings.TrimPrefix(info.Path, w.dir+"/"), " ", info.Scope, " ", info.Tools))
	}
	return strings.Join(lines, "; ")
}

func TestASessionWithNoExtensionsHasNoTools(t *testing.T) {
	set := newWorld(t, false).load()
	g := set.Acquire()
	defer g.Release()
	equal(t, len(g.Tools())+len(set.List()), 0)
}

func TestDiscoveryTakesFilesAndIndexesAndSkipsTheRest(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", says("a", ""))
	w.write("ext/b/index.js", `module.exports = pi => pi.registerTool({ name: "b", parameters: {}, execute() {} });`)
	w.write("ext/helper.ts", "export default { limit: 3 };")
	for _, name := range []string{".hidden.ts", "a.ts~", "#a.ts#", "a.d.ts", "a.test.ts", "notes.md", "b/other.ts", "c/deep/index.ts", "node_modules/index.js"} {
		w.write("ext/"+name, "not code at all")
	}
	must(t, os.Symlink("nowhere", w.path("ext/dangling.ts")))
	equal(t, w.listing(w.load()), "ext/a.ts user [a]; ext/b/index.js user [b]")
	contains(t, w.logged(), "helper.ts")
}

func TestAnExplicitSourceIsAFileAnIndexOrAFolder(t *testing.T) {
	w := newWorld(t, false)
	w.write("one.ts", says("one", ""))
	w.write("two/index.ts", says("two", ""))
	w.write("two/part.ts", says("part", ""))
	w.write("many/three.ts", says("three", ""))
	equal(t, w.listing(w.load("one.ts", "two", "many")), "one.ts explicit [one]; two/index.ts explicit [two]; many/three.ts explicit [three]")
	w.wantFault(w.refusal(t.Context(), w.config("absent.ts")), "absent.ts", 0, "no such file")
}

func TestAFileFoundTwiceLoadsOnceAtItsHighestPriority(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", says("who", "a"))
	w.write("ext/b.ts", says("who", "b"))
	wantText(t, call(w.load(), "who"), "b")
	must(t, os.Symlink("ext/a.ts", w.path("link.ts")))
	set := w.load("link.ts")
	equal(t, w.listing(set), "ext/b.ts user [who]; link.ts explicit [who]")
	wantText(t, call(set, "who"), "a")
}

func TestModulesAsPeopleWriteThem(t *testing.T) {
	w := newWorld(t, false)
	w.write("tsconfig.json", `{"extends": "./missing", "compilerOptions": {"verbatimModuleSyntax": true}}`)
	w.write("package.json", `{"type": "module"}`)
	w.write("ext/x/rates.json", "\uFEFF{\"vat\": 20}")
	w.write("ext/x/lib/where.ts", "#!/usr/bin/env node\r\nexport const here = import.meta.filename; export interface Shape {}\r\n")
	w.write("ext/x/lazy.ts", "export async function* pair() { yield 1; yield 2; }")
	w.write("node_modules/pad/package.json", `{"main": "pad.js"}`)
	w.write("node_modules/pad/pad.js", `module.exports = () => require("path").basename(__dirname);`)
	w.write("node_modules/typebox/index.js", `throw new Error("the copy in node_modules ran");`)
	w.write("ext/x/index.ts", "\uFEFF"+`import rates from "./rates.json"; import { here, Shape } from "./lib/where.js"; import pad from "pad";
		import path from "node:path"; import { Type } from "typebox";
		const waited = await new Promise(done => setTimeout(done, 1, "waited"));`+
		tool("x", `let sum = 0; for await (const n of (await import("./lazy")).pair()) sum += n;
			return [rates.vat, path.relative(ctx.cwd, here), pad(), waited, sum, Type.Null().type, path === require("path")].join();`))
	wantText(t, call(w.load(), "x"), "20,ext/x/lib/where.ts,pad,waited,3,null,true")
}

func TestAnAsyncFactoryInCompiledCommonJSIsAwaited(t *testing.T) {
	w := newWorld(t, false)
	w.write("package.json", `{"type": "module"}`)
	w.write("ext/a.cjs", `exports.__esModule = true; exports.default = async pi => {
		await new Promise(done => setTimeout(done, 5)); pi.registerTool({ name: "a", parameters: {}, execute: () => "ran" }); };`)
	wantText(t, call(w.load(), "a"), "ran")
}

func TestABrokenExtensionIsLocated(t *testing.T) {
	register := func(fields string) string {
		return "export default (pi: any) => {\n\tpi.registerTool({ name: 'a', parameters: {}, execute() {}, " + fields + " });\n};"
	}
	for name, c := range map[string]struct {
		source  string
		line    int
		message string
	}{
		"syntax":           {"type A = 1;\r\n\r\nlet = = 2;", 3, "Unexpected"},
		"missing import":   {"\nimport './gone.ts';", 2, "gone.ts"},
		"bad expression":   {"\nexport default () => /(?<n>a)\\k<m>/u;", 2, "regular expression"},
		"top-level throw":  {"interface A {}\n\nnull.x;", 3, "TypeError"},
		"factory throws":   {"export default async () => {\n\tawait 0;\n\tthrow new Error('no token');\n};", 3, "no token"},
		"no factory":       {"export const a = 1;", 0, "export default function"},
		"bad name":         {register("name: 'two words'"), 2, "two words"},
		"no execute":       {register("execute: undefined"), 2, "execute"},
		"no parameters":    {register("parameters: undefined"), 2, "must describe an object"},
		"string schema":    {register("parameters: { type: 'string' }"), 2, "must describe an object"},
		"bare properties":  {register("parameters: { city: { type: 'string' } }"), 2, "must describe an object"},
		"invalid schema":   {register("parameters: { type: 'object', required: 7 }"), 2, "required"},
		"missing method":   {"export default (pi: any) =>\n\tpi.registerMcpServer('x', {});", 2, "pi.registerMcpServer is not supported by primed"},
		"exit":             {"\nprocess.exit(3);", 2, "process.exit(3)"},
		"overflow":         {"\nconst f = (): number => f() + 1;\nf();", 2, "call stack"},
		"stalled module":   {"await new Promise(() => {});", 0, "nothing can settle"},
		"stalled factory":  {"export default () => new Promise(() => setTimeout(() => {}, 1));", 0, "nothing can settle"},
		"thrown non-error": {"export default () => { throw { status: 503 }; };", 1, `{"status":503}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, false)
			w.write("bad.ts", c.source)
			w.wantFault(w.refusal(t.Context(), w.config("bad.ts")), "bad.ts", c.line, c.message)
			equal(t, len(w.faults), 0)
		})
	}
}

func TestAFaultInAnImportNamesThatFile(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/x/index.ts", `import { check } from "./check.ts"; export default () => check();`)
	w.write("ext/x/check.ts", "export function check(): void {\n\tthrow new RangeError('too far');\n}")
	w.wantFault(w.refusal(t.Context(), w.config()), "ext/x/check.ts", 2, "RangeError: too far")
}

func TestALoadThatSpinsEndsWithItsContext(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `console.log("spinning"); for (;;) {}`)
	ctx, cancel := context.WithCancel(t.Context())
	failure := make(chan error)
	go func() {
		_, err := w.engine.Load(ctx, w.config())
		failure <- err
	}()
	eventually(t, "the spin", func() bool { return w.logged() != "" })
	cancel()
	equal(t, errors.Is(next(t, failure), context.Canceled), true)
}

func TestALoadThatWaitsForEverEndsByADeadline(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `export default () => new Promise(() => setInterval(() => {}, 1000));`)
	synctest.Test(t, func(t *testing.T) {
		w.wantFault(w.refusal(t.Context(), w.config()), "ext/a.ts", 0, "more than 10s")
	})
}

func TestEachLoadSeesTheFilesAsTheyAreNow(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/x/index.ts", `import word from "./word"; `+tool("x", "return word;"))
	path := w.write("ext/x/word.js", `export default "aaa";`)
	info, err := os.Stat(path)
	must(t, err)
	for _, word := range []string{"bbb", "ccc", "ddd"} {
		must(t, os.WriteFile(path, fmt.Appendf(nil, "export default %q;", word), 0o666))
		must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		wantText(t, call(w.load(), "x"), word)
	}
	w.write("ext/x/word.ts", `export default "shadow";`)
	wantText(t, call(w.load(), "x"), "shadow")
}

func TestAWakingSessionMayRunTheLastGoodBuild(t *testing.T) {
	w := newWorld(t, false)
	stale := w.config()
	stale.AllowStale = true
	w.write("ext/a.ts", "{")
	w.wantFault(w.refusal(t.Context(), stale), "ext/a.ts", 1, "")
	w.write("ext/a.ts", says("a", "good"))
	w.load()
	for _, broken := range []string{"\n{", "\nthrow new Error();"} {
		w.write("ext/a.ts", broken)
		w.wantFault(w.refusal(t.Context(), w.config()), "ext/a.ts", 2, "")
		wantText(t, call(w.loadWith(stale), "a"), "good")
		w.wantFault(next(t, w.faults), "ext/a.ts", 2, "")
	}
}

func TestSessionsShareNoState(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", "let n = 0;"+tool("a", `const was = process.env.COLOUR; process.env.COLOUR = ++n; return [was, typeof process.env.COLOUR, n].join();`))
	c := w.config()
	first, second := w.loadWith(c), w.loadWith(c)
	wantText(t, call(first, "a"), "teal,string,1")
	wantText(t, call(first, "a"), "1,string,2")
	wantText(t, call(second, "a"), "teal,string,1")
}

func TestTheExampleToolSortsVersions(t *testing.T) {
	w := newWorld(t, false)
	examples, err := filepath.Abs("../examples/tools")
	must(t, err)
	c := w.config()
	c.Sources = []jsext.Source{{Path: examples, Scope: schema.ScopeExplicit}}
	arguments := schema.JSON(`{"versions": ["1.10.0", "v1.9.3", "1.10.0-rc.10", "1.10.0-rc", "1.10.0-rc.2", "1.10.0-1"]}`)
	wantText(t, callWith(t.Context(), w.loadWith(c), "sort_versions", tools.Call{Arguments: arguments}),
		"v1.9.3 < 1.10.0-1 < 1.10.0-rc < 1.10.0-rc.2 < 1.10.0-rc.10 < 1.10.0")
}
