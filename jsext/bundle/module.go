package bundle

import (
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
func Module(name string, source []byte) (*goja.Program, error) {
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
		return nil, describe(result.Errors[0], name)
	}
	const separator = "\nvar "
	declarations := slices.DeleteFunc(strings.Split(mendHelpers(result.Code), separator), func(declaration string) bool {
		helper, _, _ := strings.Cut(declaration, " ")
		return helper == "__export" || helper == "__toCommonJS" || helper == "__toESM"
	})
	const header = "(function (module, require, native, __export, __toCommonJS) { var __toESM = __toCommonJS; "
	return compile(name, header+strings.Join(declarations, separator)+"})", parser.WithDisableSourceMaps)
}
