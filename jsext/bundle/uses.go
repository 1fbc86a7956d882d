package bundle

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/evanw/esbuild/pkg/api"

	"primed/schema"
)

// A Use is a place where a source names something that its bundle does not hold.
type Use struct {
	// At has no message.
	At schema.ExtensionError
	// Module is a host module's name, or a native addon's. Member is "default" for the module as a whole.
	Module, Member string
}

// Uses lists what an entry's sources take from host modules and native addons, in the order of files and lines.
//
// It builds them with those modules empty, so that esbuild says where each member is missed.
func (c *Cache) Uses(entry string) (uses []Use) {
	r := newReader(entry, c.resolve)
	r.probing = true
	result := r.settle(Imported)
	const module = `"(?:` + importedHost + `|` + requiredHost + `):(?P<module>[^"]*)"`
	patterns := []*regexp.Regexp{
		regexp.MustCompile(`^` + probeNote + `(?P<module>.*)`),
		regexp.MustCompile(`^No matching export in ` + module + ` for import "(?P<member>.*)"`),
		regexp.MustCompile(`^Import "(?P<member>.*)" will always be undefined because there is no matching export in ` + module),
	}
	for _, message := range slices.Concat(result.Warnings, result.Errors) {
		for _, pattern := range patterns {
			if match := pattern.FindStringSubmatchIndex(message.Text); match != nil {
				part := func(name string) string { return string(pattern.ExpandString(nil, name, message.Text, match)) }
				use := Use{At: *describe(message, entry), Module: part("$module"), Member: cmp.Or(part("$member"), "default")}
				use.At.Message = ""
				uses = append(uses, use)
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int { return cmp.Or(cmp.Compare(a.At.File, b.At.File), a.At.Line-b.At.Line) })
	return uses
}

const probeNote = "uses "

// host resolves an import to a host module.
func (r *reader) host(name string, kind api.ResolveKind) api.OnResolveResult {
	result := api.OnResolveResult{Path: name, Namespace: importedHost}
	if kind == api.ResolveJSRequireCall {
		result.Namespace = requiredHost
	}
	if r.probing {
		result.Warnings = []api.Message{{Text: probeNote + name}}
	}
	return result
}
