// Package realm gives a runtime its modules and globals, each loaded on first use.
//
// A module is a TypeScript file in a [Layer], with Go functions behind it if it
// needs them. To add one, write the file and list it in the layer's Modules. It
// is compiled once a process and evaluated once a realm, and a realm that never
// touches it pays nothing. A module or member that no layer has throws, by name,
// when it is used. A missing global is not defined, so that typeof can tell.
package realm

import (
	"embed"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"primed/jsext/bundle"
)

// A Layer is a family of modules.
type Layer struct {
	// Name labels the layer's frames in stack traces.
	Name string
	// Files has the sources under js/. They import each other as "./file.ts", and other layers by public name.
	Files fs.FS
	// Resolve claims the layer's specifiers, also those of modules that it lacks.
	Resolve bundle.Resolver
	// Modules lists the files that are public or have natives.
	Modules []Module
}

// A Module describes one source file. Its value is its default export if it has one, and else all its exports.
type Module struct {
	File string
	// Name is what the layer's Resolve returns for it, or empty if only its globals are public.
	Name string
	// Globals are the exports that are also globals.
	Globals []string
	// Methods are the exports that complete or replace a built-in's, named as in "Date.prototype.toLocaleString".
	Methods []string
	// Natives makes the members of the variable "native", which the file declares.
	Natives func(*Realm) Natives
	// Exact makes the value's unknown members undefined. Otherwise they throw when used.
	Exact bool
	// Common says that nearly every extension needs the module, so it is compiled while the first is still being bundled.
	Common bool
}

// Natives maps names to what [goja.Runtime.ToValue] accepts. A function throws by panicking with a JavaScript value.
type Natives map[string]any

// A Library is the modules that realms can load. It is safe for concurrent use.
type Library struct {
	builds  *bundle.Cache
	layers  []Layer
	named   map[string]*source
	globals map[string]*source
	methods map[string][]method // by the global that leads to them

	mu      sync.Mutex
	sources map[string]*source // by layer and file
}

type source struct {
	Module
	layer   *Layer
	program func() (*goja.Program, error)
	begun   sync.Once
}

// compileAhead begins to compile the module in the background. Whoever loads it gets the result.
func (s *source) compileAhead() {
	s.begun.Do(func() { go func() { _, _ = s.program() }() })
}

//go:embed js
var ownFiles embed.FS

const (
	unsupportedModule = "primed:unsupported"
	regexpModule      = "primed:regexp"
)

// NewLibrary returns a library of these layers. It begins to compile the
// common modules in the background, which takes a few milliseconds.
func NewLibrary(builds *bundle.Cache, layers ...Layer) *Library {
	own := Layer{Name: "realm", Files: ownFiles, Modules: []Module{
		{File: "unsupported.ts", Name: unsupportedModule, Exact: true},
		{File: "array.ts", Methods: []string{"Array.fromAsync"}},
		{File: "async-generator.ts", Globals: []string{bundle.RunAsyncGenerator}},
		{File: "regexp.ts", Name: regexpModule, Natives: regexpNatives, Exact: true},
		{File: "weak.ts", Globals: []string{"WeakRef", "FinalizationRegistry"}, Natives: weakNatives},
	}}
	l := &Library{
		builds: builds, layers: layers, named: map[string]*source{}, globals: map[string]*source{},
		methods: map[string][]method{}, sources: map[string]*source{},
	}
	for _, layer := range append([]Layer{own}, layers...) {
		for _, module := range layer.Modules {
			s := l.source(&layer, module.File)
			s.Module, l.named[module.Name] = module, s
			for _, name := range module.Globals {
				l.globals[name] = s
			}
			for _, name := range module.Methods {
				global, _, _ := strings.Cut(name, ".")
				l.methods[global] = append(l.methods[global], method{name, s})
			}
		}
	}
	common := slices.DeleteFunc(slices.Collect(maps.Values(l.sources)), func(s *source) bool { return !s.Common })
	for _, s := range common {
		s.compileAhead()
	}
	return l
}

// Resolve is a [bundle.Resolver] for all the layers.
func (l *Library) Resolve(specifier string) (name string, ok bool) {
	for _, layer := range l.layers {
		if name, ok := layer.Resolve(specifier); ok {
			return name, true
		}
	}
	return "", false
}

func (l *Library) source(layer *Layer, file string) *source {
	name := "primed:" + path.Join(layer.Name, file)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sources[name] == nil {
		l.sources[name] = &source{Module: Module{File: file}, layer: layer, program: sync.OnceValues(func() (*goja.Program, error) {
			text, err := fs.ReadFile(layer.Files, path.Join("js", file))
			if err != nil {
				return nil, err
			}
			return l.builds.Module(name, text)
		})}
	}
	return l.sources[name]
}
