package jsext_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"primed/jsext"
)

// runStoring calls the tool "t" as a process of its own would, with its builds in store.
func (w *world) runStoring(store, want string) {
	w.t.Helper()
	w.engine = jsext.NewEngine(jsext.Options{})
	defer w.engine.Close()
	w.engine.StoreBuilds(store)
	wantText(w.t.(*testing.T), call(w.load(), "t"), want)
}

// storedWith returns the one stored file that holds some text.
func storedWith(t *testing.T, store, text string) (path, content string, info os.FileInfo) {
	t.Helper()
	paths, _ := filepath.Glob(store + "/*")
	found := 0
	for _, candidate := range paths {
		data, err := os.ReadFile(candidate)
		must(t, err)
		if strings.Contains(string(data), text) {
			path, content, found = candidate, string(data), found+1
		}
	}
	equal(t, found, 1)
	info, err := os.Stat(path)
	must(t, err)
	return path, content, info
}

func TestStoredHostModulesAreReusedAddedToAndReplacedIfDamaged(t *testing.T) {
	w, store := newWorld(t, false), t.TempDir()
	w.write("ext/t.ts", `import { extname } from "node:path";`+tool("t", `return extname("a.txt");`))
	w.runStoring(store, ".txt")
	_, _, before := storedWith(t, store, "isAbsolute")
	w.runStoring(store, ".txt")
	path, content, after := storedWith(t, store, "isAbsolute")
	equal(t, os.SameFile(before, after), true)

	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "extname", "extnome")), 0o600))
	w.runStoring(store, ".txt")

	w.write("ext/t.ts", `import { StringDecoder } from "node:string_decoder";`+tool("t", `return typeof StringDecoder;`))
	w.runStoring(store, "function")
	_, content, _ = storedWith(t, store, "isAbsolute")
	equal(t, strings.Contains(content, "StringDecoder"), true)
}

func TestAStoredBundleGivesWayToANewTsconfigInAFolderAbove(t *testing.T) {
	w, store := newWorld(t, false), t.TempDir()
	w.write("ext/t.ts", `class Row { name?: string }`+tool("t", `return String("name" in new Row());`))
	w.runStoring(store, "true")
	w.write("tsconfig.json", `{"compilerOptions": {"useDefineForClassFields": false}}`)
	w.runStoring(store, "false")
}

func TestAStoredBundleGivesWayToAChangeOfItsPackagesType(t *testing.T) {
	w, store := newWorld(t, false), t.TempDir()
	w.write("package.json", `{}`)
	w.write("lib/old.cjs", `exports.__esModule = true; exports.default = "text";`)
	w.write("lib/kind.js", `import old from "./old.cjs"; export default typeof old;`)
	w.write("ext/t.ts", `import kind from "../lib/kind.js";`+tool("t", `return kind;`))
	w.runStoring(store, "string")
	w.write("package.json", `{"type": "module"}`)
	w.runStoring(store, "object")
}
