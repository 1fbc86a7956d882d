package bundle

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"
)

// Module compiles one TypeScript file of primed's own, leaving its imports to run time.
//
// The program evaluates to a function of (module, require, native, define, same).
// require must return namespaces. define(exports, getters) must give exports an
// accessor for each getter, and same must return its argument. They replace
// esbuild's helpers, whose loops make every runtime build its iterator prototypes.
// The function returns the exports that will never change, which then need no getter.
func (c *Cache) Module(name string, source []byte) (program *goja.Program, err error) {
	id := fmt.Sprintf("%x", sha256.Sum256(source))
	code, ok := c.modules.get(c.store, id)
	if !ok {
		if code, err = transform(name, source); err != nil {
			return nil, err
		}
		c.modules.add(id, code)
	}
	return compile(name, code, parser.WithDisableSourceMaps)
}

// StoreModules keeps what [Cache.Module] has transformed for later processes, if any of it is new.
func (c *Cache) StoreModules() { c.modules.save(c.store) }

func transform(name string, source []byte) (string, error) {
	parseHelpers()
	result := api.Transform(string(source), api.TransformOptions{
		Sourcefile: name,
		Loader:     api.LoaderTS,
		Format:     api.FormatCommonJS,
		Target:     api.ES2022,
		Supported:  lacking(),
		LogLevel:   api.LogLevelSilent,
	})
	if len(result.Errors) > 0 {
		return "", describe(result.Errors[0], name)
	}
	declarations := slices.DeleteFunc(strings.Split(mendHelpers(result.Code), helperStart), func(declaration string) bool {
		helper, _, _ := strings.Cut(declaration, " ")
		return helper == "__export" || helper == "__toCommonJS" || helper == "__toESM"
	})
	const header = "(function (module, require, native, __export, __toCommonJS) { var __toESM = __toCommonJS; "
	body := dropUnusedHelpers("\n"+strings.Join(declarations, helperStart), "_exports = {};")
	return header + body + "return {" + constantExports(string(result.Code)) + "} })", nil
}

// constantExports lists, as an object literal's members, the exports that are the module's own and are not variables.
func constantExports(code string) string {
	_, getters, _ := strings.Cut(code, "\n__export(")
	getters, _, _ = strings.Cut(getters, "\n});")
	var members strings.Builder
	for line := range strings.Lines(getters) {
		key, name, ok := strings.Cut(strings.Trim(line, " ,\n"), ": () => ")
		if ok && !strings.Contains(name, ".") && !strings.Contains(code, "\nlet "+name) {
			members.WriteString(key + ": " + name + ", ")
		}
	}
	return members.String()
}
