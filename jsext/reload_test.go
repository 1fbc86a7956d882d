package jsext_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"primed/jsext"
	"primed/schema"
)

func (w *world) wantReload(want string) {
	w.t.Helper()
	equal(w.t, strings.ReplaceAll(fmt.Sprintf("%+v", next(w.t, w.reloads)), w.dir+"/", ""), want)
}

func TestASaveAnswersOnceTheHostHearsOfIt(t *testing.T) {
	w := newWorld(t, true)
	w.write("ext/a.ts", says("a", "one"))
	w.write("ext/b.ts", says("b", "same"))
	sets := []*jsext.Set{w.load(), w.load()}
	w.write("ext/a.ts", says("a", "two"))
	for range sets {
		w.wantReload("{Added:[] Changed:[ext/a.ts] Removed:[]}")
	}
	for _, set := range sets {
		wantText(t, call(set, "a"), "two")
	}
}

func TestReloadFollowsTheImportGraph(t *testing.T) {
	w := newWorld(t, true)
	w.write("ext/a.ts", `import { word } from "../lib/outer.ts";`+tool("a", "return word;"))
	w.write("lib/outer.ts", `export { default as word } from "words";`)
	inner := w.write("node_modules/words/index.js", `module.exports = "one";`)
	set := w.load()
	must(t, os.WriteFile(inner, []byte(`module.exports = "two";`), 0o666))
	eventuallySays(t, set, "a", "two")
	w.write("lib/outer.ts", `export { word } from "./new/place.ts";`)
	w.wantFault(next(t, w.faults), "lib/outer.ts", 1, "place.ts")
	w.write("lib/new/place.ts", `export const word = "three";`)
	eventuallySays(t, set, "a", "three")
}

func TestFoldersMayComeAndGo(t *testing.T) {
	w := newWorld(t, true)
	c := w.config()
	c.Sources[0].Path = w.path("far/down/ext")
	set := w.loadWith(c)
	for _, word := range []string{"one", "two"} {
		w.write("far/down/ext/x/index.ts", says("x", word))
		w.wantReload("{Added:[far/down/ext/x/index.ts] Changed:[] Removed:[]}")
		wantText(t, call(set, "x"), word)
		must(t, os.RemoveAll(w.path("far")))
		w.wantReload("{Added:[] Changed:[] Removed:[far/down/ext/x/index.ts]}")
		wantError(t, call(set, "x"), "no such tool")
	}
}

func TestAFolderThatIsSwappedIsStillWatched(t *testing.T) {
	w := newWorld(t, true)
	w.write("ext/x/index.ts", says("x", "one"))
	w.write("next/x/index.ts", says("x", "two"))
	set := w.load()
	must(t, os.Rename(w.path("ext"), w.path("old")))
	must(t, os.Rename(w.path("next"), w.path("ext")))
	eventuallySays(t, set, "x", "two")
	w.write("ext/x/index.ts", says("x", "three"))
	eventuallySays(t, set, "x", "three")
}

func TestReloadFollowsLinks(t *testing.T) {
	w := newWorld(t, true)
	w.write("store/a.ts", says("a", "one"))
	w.write("store/b.ts", says("a", "three"))
	must(t, os.Mkdir(w.path("dotfiles"), 0o777))
	must(t, os.Symlink("dotfiles", w.path("ext")))
	must(t, os.Symlink("../store/a.ts", w.path("dotfiles/a.ts")))
	set := w.load()
	w.write("store/a.ts", says("a", "two"))
	eventuallySays(t, set, "a", "two")
	must(t, os.Symlink("../store/b.ts", w.path("link")))
	must(t, os.Rename(w.path("link"), w.path("dotfiles/a.ts")))
	eventuallySays(t, set, "a", "three")
}

func TestABadSaveIsReportedOnceAndTheLastGoodCodeServes(t *testing.T) {
	for name, c := range map[string]struct {
		source  string
		line    int
		message string
	}{
		"syntax":     {"\nexport default (", 2, "Unexpected"},
		"factory":    {"export default () => {\n\tthrow new Error('no token'); };", 2, "no token"},
		"emptied":    {"", 0, "empty"},
		"no factory": {"export const a = 1;", 0, "no factory"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, true)
			w.write("ext/a.ts", counter+tool("a", "return ++n;"))
			set := w.load()
			wantText(t, call(set, "a"), "1")
			w.write("ext/a.ts", c.source)
			w.wantFault(next(t, w.faults), "ext/a.ts", c.line, c.message)
			w.wantFault(set.List()[0].Error, "ext/a.ts", c.line, c.message)
			wantText(t, call(set, "a"), "2")

			w.write("ext/b.ts", says("b", "unhindered"))
			w.wantReload("{Added:[ext/b.ts] Changed:[] Removed:[]}")
			wantText(t, call(set, "b"), "unhindered")
			wantText(t, call(set, "a"), "1")

			w.write("ext/a.ts", counter+tool("a", "return ++n;"))
			w.wantReload("{Added:[] Changed:[ext/a.ts] Removed:[]}")
			equal(t, set.List()[0].Error, nil)
			equal(t, len(w.faults), 0)
		})
	}
}

func TestAnEmptiedImportDoesNotReplaceGoodCode(t *testing.T) {
	w := newWorld(t, true)
	w.write("ext/a.ts", `import { word } from "./word.js";`+tool("a", "return word;"))
	path := w.write("ext/word.js", `export const word = "one";`)
	set := w.load()
	must(t, os.Truncate(path, 0))
	w.wantFault(next(t, w.faults), "ext/word.js", 0, "empty")
	wantText(t, call(set, "a"), "one")
	must(t, os.WriteFile(path, []byte(`export const word = "two";`), 0o666))
	eventuallySays(t, set, "a", "two")
}

func TestASaveThatSpinsYieldsToTheNextSave(t *testing.T) {
	w := newWorld(t, true)
	w.write("ext/a.ts", says("a", "one"))
	set := w.load()
	w.write("ext/a.ts", `console.log("spinning"); for (;;) {}`)
	eventually(t, "the spin", func() bool { return w.logged() != "" })
	wantText(t, call(set, "a"), "one")
	w.write("ext/a.ts", says("a", "two"))
	eventuallySays(t, set, "a", "two")
	equal(t, len(w.faults), 0)
}

func TestACallFinishesOnItsOldCodeWhichThenEnds(t *testing.T) {
	w := newWorld(t, true)
	w.write("ext/a.ts", `import fs from "fs";`+tool("a", `
		const fd = fs.openSync("ticks", "a"); setInterval(() => fs.writeSync(fd, "."), 1);
		pi.on("session_shutdown", () => fs.writeFileSync("ended", "yes"));
		onUpdate(0);
		while (!fs.existsSync("go")) await new Promise(done => setTimeout(done, 2));
		return "old";`))
	set := w.load()
	_, result := begin(t, set, "a")
	w.write("ext/a.ts", tool("a", `await new Promise(done => setTimeout(done, 30)); return "new";`))
	next(t, w.reloads)
	wantText(t, call(set, "a"), "new")
	equal(t, w.read("ended"), "")
	w.write("go", "")
	wantText(t, next(t, result), "old")
	eventually(t, "the old timer to stop", func() bool {
		ticks := w.read("ticks")
		call(set, "a")
		return w.read("ended") == "yes" && w.read("ticks") == ticks
	})
}

func TestReloadOnRequestNeedsNoWatcher(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", counter+tool("a", "return ++n;"))
	set := w.load()
	call(set, "a")
	_, err := set.Reload(t.Context())
	must(t, err)
	equal(t, len(w.reloads), 1)
	w.wantReload("{Added:[] Changed:[ext/a.ts] Removed:[]}")
	wantText(t, call(set, "a"), "1")

	w.write("ext/a.ts", "}")
	w.write("ext/b.ts", says("b", "new"))
	changes, err := set.Reload(t.Context())
	fault, _ := errors.AsType[*schema.ExtensionError](err)
	equal(t, next(t, w.faults), fault)
	equal(t, len(changes.Added), 1)
	wantText(t, call(set, "a"), "1")
}

func TestAFactoryThatCannotRunAgainKeepsTheOldGeneration(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `import fs from "fs"; fs.mkdirSync("lock");`+says("a", "holding"))
	set := w.load()
	before := set.Acquire()
	before.Release()
	_, err := set.Reload(t.Context())
	contains(t, fmt.Sprint(err), "EEXIST")
	after := set.Acquire()
	defer after.Release()
	equal(t, after, before)
	wantText(t, call(set, "a"), "holding")
}
