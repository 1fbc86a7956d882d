package jsext_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"primed/jsext"
)

func TestModernSourcesRun(t *testing.T) {
	type files = map[string]string
	const caught = `const code = async (f) => { try { await f(); } catch (e) { return e.code ?? e.message; } };`
	for name, c := range map[string]struct {
		files              files
		before, body, want string
	}{
		"legacy decorators and paths come from tsconfig": {
			files{
				"ext/tsconfig.json": `{"extends": "../base.json", /* note */ "compilerOptions": {"experimentalDecorators": true}}`,
				"base.json":         `{"compilerOptions": {"paths": {"~/*": ["lib/*"]}}}`, "lib/unit.ts": `export default "kg";`,
			},
			`import unit from "~/unit"; let seen; const note = (_, key) => { seen = key; }; class A { @note weigh() {} }`, `return seen + unit;`, "weighkg",
		},
		"a parameter decorator means legacy ones": {nil, `let at; const mark = (_a, _b, i) => { at = i; }; class A { m(a, @mark b) {} }`, `return "" + at;`, "1"},
		"using disposes": {
			nil, `const log = [];`,
			`{ using a = { [Symbol.dispose]: () => log.push("a") }; await using b = { [Symbol.asyncDispose]: async () => log.push("b") }; } return log.join();`, "b,a",
		},
		"exports maps take Node's conditions": {
			files{
				"node_modules/p/package.json": `{"exports": {"browser": "./no.js", "module": "./no.js", "node": {"import": "./i.mjs", "require": "./r.cjs"}}}`,
				"node_modules/p/i.mjs":        `export default "import";`, "node_modules/p/r.cjs": `module.exports = "require";`,
			}, `import p from "p";`, `return p + require("p");`, "importrequire",
		},
		"what is missing fails only when it is asked for": {
			files{"lib/heavy.ts": `import x from "absent"; export default x;`}, caught,
			`return [await code(() => require("absent")), await code(() => import("absent")), await code(() => import("../lib/heavy.ts"))].join();`,
			"MODULE_NOT_FOUND,ERR_MODULE_NOT_FOUND,MODULE_NOT_FOUND",
		},
		"createRequire loads JSON, built-ins and CommonJS once": {
			files{"ext/x/d.json": `{"n": 4}`, "ext/x/c.cjs": `let n = 0; module.exports = () => ++n + require("path").sep;`},
			`import { createRequire, builtinModules } from "module"; const require = createRequire(import.meta.url);`,
			`return [require("./x/d").n, require("./x/c.cjs")(), require("./x/c.cjs")(), require("path").sep, builtinModules.includes("fs"), require.resolve("./x/d") === __dirname + "/x/d.json"].join();`,
			"4,1/,2/,/,true,true",
		},
		"a computed path starts at the file that names it": {
			files{"lib/load.ts": `export const load = (name) => import(name);`, "lib/late.ts": `export const n = await Promise.resolve(7);`},
			`import { load } from "../lib/load.ts";`,
			`const m = await load("./late.ts"); return [m.n, m === await load(import.meta.resolve("../lib/late.ts")), (await load("node:path")).sep].join();`, "7,true,/",
		},
		"a computed path with a fixed start finds a file made later": {
			files{"ext/x/README.md": "# x", "ext/x/old.js": `export default 1;`}, `import fs from "fs"; const load = async (name) => (await import("./x/" + name)).default;`,
			`fs.writeFileSync("ext/x/new.js", "export default 2"); return await load("old.js") + "," + await load("new.js");`, "1,2",
		},
		"a computed path may start at a folder that is missing": {
			nil, caught, "return await code(() => import(`./no/${id}.js`)) + await code(() => require('./no/' + id));", "ERR_MODULE_NOT_FOUNDMODULE_NOT_FOUND",
		},
		"a native addon is refused when it is used": {
			files{"node_modules/fast/index.js": `module.exports = require("./build/fast.node");`}, `import { go } from "fast";` + caught,
			`return await code(go);`, "the native addon fast.node.go is not supported by primed",
		},
		"a CommonJS dependency is strict only if it says so": {
			files{
				"node_modules/old/index.js": `total = require("./new.js").n; module.exports = function () { return this.total; };`,
				"node_modules/old/new.js":   `"use strict"; exports.n = (function () { return this === undefined ? 7 : 0; })();`,
			}, `import old from "old"; const get = old;`, `return get() + typeof (function () { return this; })();`, "7undefined",
		},
		"a CommonJS file may also have import statements": {
			files{"lib/mixed.js": `import { two } from "./two.ts"; module.exports = () => two();`, "lib/two.ts": `export function two() { return "2"; }`},
			`import mixed from "../lib/mixed.js";`, `return mixed();`, "2",
		},
		"Type's builders are listed, stay the same and can be replaced": {
			nil, `import { Type } from "typebox";`,
			`const listed = ["Union", "Tuple"].map((name) => Object.keys(Type).includes(name)); Type.Null = () => "mine"; return [listed, Type.Any === Type.Any, Type.Null()].join();`,
			"true,true,true,mine",
		},
		"a host package hides its copy": {
			files{"node_modules/typebox/index.js": `throw new Error("the copy");`}, `import { Type } from "typebox";`, `return Type.Null().type;`, "null",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, false)
			for name, content := range c.files {
				w.write(name, content)
			}
			wantText(t, w.run(c.before, c.body), c.want)
		})
	}
}

func TestEveryWayToImportAHostModuleGivesTheSameOneAndKeepsTheLines(t *testing.T) {
	ways := []string{
		`import * as all from "node:path"; const get = () => all.join, space = () => all;`,
		`import path from "node:path"; const get = () => path.join, space = () => {};`,
		`import { join } from "path"; const get = () => join, space = () => {};`,
		`import "node:path"; const get = () => require("node:path").join, space = () => {};`,
		`const space = () => import("node:path"), get = async () => (await space()).join;`,
		`export * from "node:path"; import * as all from "node:path"; const get = () => all.join, space = () => all;`,
	}
	rapid.Check(t, func(r *rapid.T) {
		w := newSerialWorld(t, false)
		var imports, probes string
		for i, way := range rapid.SliceOfN(rapid.SampledFrom(ways), 1, 3).Draw(r, "ways") {
			file := fmt.Sprintf("lib/f%d.%s", i, rapid.SampledFrom([]string{"ts", "mjs"}).Draw(r, "suffix"))
			w.write(file, way+"\nexport const probe = async () => [await get(), await space(),\nnew Error().stack.match(/:(\\d+):/)[1]];")
			imports, probes = imports+fmt.Sprintf(`import { probe as p%d } from "../%s";`, i, file), probes+fmt.Sprintf("await p%d(),", i)
		}
		got := w.run(imports, `const all = [`+probes+`], kinds = (i) => new Set(all.map((one) => one[i]).filter(Boolean));
			return [all[0][0]("a", "b"), kinds(0).size, kinds(1).size < 2, ...kinds(2)].join();`)
		if want := "a/b,1,true,3"; got.Content.Text() != want {
			r.Fatalf("got %q, want %q", got.Content.Text(), want)
		}
	})
}

func TestEachEntryHasItsOwnInstanceOfAModule(t *testing.T) {
	w := newWorld(t, false)
	w.write("lib/count.ts", `let n = 0; export const next = () => String(++n);`)
	for _, name := range []string{"a", "b"} {
		w.write("ext/"+name+".ts", `import { next } from "../lib/count.ts";`+tool(name, "return next();"))
	}
	set := w.load()
	wantText(t, call(set, "a"), "1")
	wantText(t, call(set, "b"), "1")
}

func TestAStoredBundleServesOnlyWhileItIsSoundAndCurrent(t *testing.T) {
	w := newWorld(t, false)
	save := func(word string) { w.write("lib/big.ts", `export default "`+word+strings.Repeat(" ", 50_000)+`";`) }
	w.write("ext/t.ts", `import big from "../lib/big.ts";`+tool("t", "return big.trim();"))
	start := func(store, want string) {
		w.engine = jsext.NewEngine(jsext.Options{})
		w.engine.StoreBuilds(store)
		wantText(t, call(w.load(), "t"), want)
	}
	store := t.TempDir() + "/cache"
	stored := func() (string, os.FileInfo) {
		found, _ := filepath.Glob(store + "/*")
		equal(t, len(found), 1)
		info, err := os.Stat(found[0])
		must(t, err)
		return found[0], info
	}
	save("first")
	start(store, "first")
	path, before := stored()
	equal(t, before.Mode().Perm(), 0o600)
	start(store, "first")
	_, after := stored()
	equal(t, os.SameFile(before, after), true)

	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(data), "first", "wrong", 1)), 0o600))
	start(store, "first")
	save("later")
	start(store, "later")
	start(w.path("ext/t.ts/cannot be made"), "later")
}
