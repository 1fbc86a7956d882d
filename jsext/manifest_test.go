package jsext_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"primed/jsext"
	"primed/schema"
)

// plant writes extensions whose one tool is named after the file.
func (w *world) plant(names ...string) {
	for _, name := range names {
		w.write(name, says(strings.TrimSuffix(filepath.Base(name), ".ts"), name))
	}
}

func toolNames(set *jsext.Set) string {
	var names []string
	for _, extension := range set.List() {
		names = append(names, extension.Tools...)
	}
	return strings.Join(names, " ")
}

// loadAgents loads user/ and project/ as agent folders.
func (w *world) loadAgents() *jsext.Set {
	c := w.config()
	c.Sources = nil
	for _, scope := range []string{schema.ScopeUser, schema.ScopeProject} {
		c.Sources = append(c.Sources, jsext.Source{Path: w.path(scope + "/extensions"), Scope: scope, Settings: w.path(scope)})
	}
	return w.loadWith(c)
}

func TestAManifestChoosesAPackagesExtensions(t *testing.T) {
	for listed, want := range map[string]string{
		`["./src/b.ts", "src/a.ts"]`:                  "b a",
		`["src/*.ts", "!b.ts"]`:                       "a",
		`["src/**/*.ts", "!src/*.ts", "+./src/b.ts"]`: "b c",
		`["**/c.ts"]`:                                 "c",
		`["./src", "-src/a.ts"]`:                      "b",
		`["."]`:                                       "index",
		`["node_modules/dep/c.ts"]`:                   "c",
		`[]`:                                          "",
		`["dist/out.js"]`:                             "index",
		`null`:                                        "index",
	} {
		for _, root := range []string{"ext/kit", "given"} {
			t.Run(root+listed, func(t *testing.T) {
				w := newWorld(t, false)
				w.write("given/package.json", `{"pi": {"extensions": []}}`)
				w.write(root+"/package.json", fmt.Sprintf("\uFEFF{\"pi\": {\"extensions\": %s}}", listed))
				for _, name := range []string{"index", "src/a", "src/b", "src/a.test", "src/deep/c", "node_modules/dep/c"} {
					w.plant(root + "/" + name + ".ts")
				}
				equal(t, toolNames(w.load("given")), want)
			})
		}
	}
}

func TestAPackageWithNoManifestHasAnExtensionsFolder(t *testing.T) {
	w := newWorld(t, false)
	w.plant("kit/extensions/one.ts", "kit/extensions/more/index.ts", "kit/build.ts")
	equal(t, toolNames(w.load("kit")), "index one")
}

func TestSettingsListExtensionsAndInstalledPackages(t *testing.T) {
	w := newWorld(t, false)
	w.plant("user/extensions/kept.ts", "user/extensions/muted.ts", "elsewhere/listed.ts", "local/extensions/near.ts",
		"user/npm/node_modules/@acme/kit/extensions/fromnpm.ts", "user/npm/node_modules/@acme/kit/extensions/old.ts",
		"user/git/example.org/acme/repo/extensions/fromgit.ts", "user/git/example.org/acme/ssh/extensions/fromssh.ts",
		"user/npm/node_modules/both/extensions/users.ts", "project/npm/node_modules/both/extensions/projects.ts")
	w.write("user/settings.json", `{"extensions": ["../elsewhere/listed.ts", "!muted.ts", "-builtin:mcp"], "packages": [
		{"source": "npm:@acme/kit@1.2.0", "extensions": ["!old.ts"]}, "https://example.org/acme/repo.git@v1",
		"git:git@example.org:acme/ssh", "../local", "npm:both@1"]}`)
	w.write("project/settings.json", `{"packages": ["npm:both@2", {"source": "../local", "autoload": false, "extensions": ["!near.ts"]}]}`)
	equal(t, toolNames(w.loadAgents()), "fromnpm fromgit fromssh projects kept listed")
	equal(t, len(w.faults), 0)
}

func TestAPackageThatIsNotInstalledIsNamedAndLoadsOnceItIs(t *testing.T) {
	w := newWorld(t, true)
	w.write("user/settings.json", `{"packages": ["npm:later"]}`)
	set := w.loadAgents()
	w.wantFault(next(t, w.faults), "user/settings.json", 0, "npm:later is not installed")
	w.plant("user/npm/node_modules/later/extensions/late.ts")
	eventually(t, "the package", func() bool { return toolNames(set) == "late" })
	equal(t, len(w.faults), 0)
}

func TestReloadFollowsManifestsAndSettings(t *testing.T) {
	w := newWorld(t, true)
	w.plant("user/extensions/kit/src/a.ts", "other/z.ts")
	w.write("user/extensions/kit/package.json", `{"pi": {"extensions": ["src/**/*.ts"]}}`)
	set := w.loadAgents()
	await := func(want string) { eventually(t, want, func() bool { return toolNames(set) == want }) }
	w.plant("user/extensions/kit/src/new/b.ts")
	await("a b")
	w.write("user/extensions/kit/package.json", `{"pi": {"extensions": ["src/new/b.ts"]}}`)
	await("b")
	w.write("user/extensions/kit/package.json", `{"pi": `)
	w.wantFault(next(t, w.faults), "user/extensions/kit/package.json", 0, "line 1")
	await("b")
	must(t, os.RemoveAll(w.path("user/extensions/kit")))
	w.write("project/settings.json", `{"extensions": ["../other"]}`)
	await("z")
}
