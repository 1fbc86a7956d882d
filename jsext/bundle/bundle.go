// Package bundle turns TypeScript and JavaScript into programs that goja can run.
//
// A [Cache] builds an entry file once, however many sessions ask, and never
// returns a build that differs from what the files on disk would give now.
package bundle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"primed/schema"
)

// NamespaceMark is a property that is true of an object that is already a
// module's namespace. An import uses such an object as it is, where esbuild
// would copy every export and so load the module at once.
const NamespaceMark = "__primedNamespace"

// A Build is an entry file and all that it imports. It never changes.
type Build struct {
	// ID is equal for builds of equal sources.
	ID [sha256.Size]byte
	// Program evaluates to a function of (importHost, require). Both take
	// a host module's name: the first returns its namespace, the second its value.
	// What the function gives depends on the [Form].
	Program *goja.Program
	// Err is set in place of Program.
	Err *schema.ExtensionError
	// Paths are the files and folders, present or not, whose change could change the build.
	Paths []string

	sizes map[string]int // of each source file
}

// Includes reports whether file is one of the build's sources.
func (b *Build) Includes(file string) bool {
	_, ok := b.sizes[file]
	return ok
}

// EmptiedSince returns a source that is empty in b and was not in old, or "".
func (b *Build) EmptiedSince(old *Build) string {
	for _, path := range b.Paths {
		if size, ok := b.sizes[path]; ok && size == 0 && old.sizes[path] > 0 {
			return path
		}
	}
	return ""
}

// Hollow reports whether a source that had content is now missing or empty, as it is halfway through a save.
func (b *Build) Hollow() bool {
	for path, size := range b.sizes {
		if info, err := os.Stat(path); size > 0 && (err != nil || info.Size() == 0) {
			return true
		}
	}
	return false
}

// lacking lists the ES2022 features that goja does not have. It also names
// inline-script, whose default goes by platform, so that every build has the same set.
func lacking() map[string]bool {
	return map[string]bool{"async-generator": false, "dynamic-import": false, "regexp-match-indices": false, "hashbang": false, "inline-script": false}
}

// parseHelpers has esbuild parse its helpers, which it keeps for each set of
// features. Builds that begin together would otherwise each do so, at 3 ms a time.
var parseHelpers = sync.OnceFunc(func() {
	api.Transform("", api.TransformOptions{Target: api.ES2022, Supported: lacking()})
})

// build bundles a file, unless the store has it. It takes the program of previous if that has the same sources.
func (c *Cache) build(k key, force bool, previous *Build) (*Build, map[string]input) {
	var head record
	var out output
	stored := false
	if previous == nil && !force {
		head, out, stored = c.store.load(k)
	}
	if !stored {
		r := newReader(k.file, c.resolve)
		out = link(r, k.form)
		head = record{ID: r.identify(out), Inputs: r.inputs, Sizes: r.sizes}
		var saving sync.WaitGroup
		saving.Go(func() { c.store.save(k, head, out) })
		defer saving.Wait()
	}
	b := &Build{ID: head.ID, Err: out.fault, Paths: slices.Sorted(maps.Keys(head.Inputs)), sizes: head.Sizes}
	switch {
	case previous != nil && previous.ID == b.ID:
		b.Program, b.Err = previous.Program, previous.Err
	case out.fault == nil:
		b.Program, b.Err = compileBundle(k.file, out.code, out.sourceMap)
	}
	return b, head.Inputs
}

func (r *reader) identify(out output) (id [sha256.Size]byte) {
	hash := sha256.New()
	fmt.Fprint(hash, out.code, out.fault)
	for _, path := range slices.Sorted(maps.Keys(r.sizes)) {
		fmt.Fprint(hash, path, r.inputs[path].Digest)
	}
	hash.Sum(id[:0])
	return id
}

func compileBundle(entry, code string, sourceMap []byte) (*goja.Program, *schema.ExtensionError) {
	loadMap := parser.WithSourceMapLoader(func(string) ([]byte, error) { return sourceMap, nil })
	program, err := compile(bundleName, code+"//# sourceMappingURL=map", loadMap)
	if err == nil {
		return program, nil
	}
	fault := &schema.ExtensionError{File: entry, Message: err.Error()}
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && syntax.File != nil {
		fault.Message = syntax.Message
		at := syntax.File.Position(syntax.Offset)
		if file, err := url.PathUnescape(at.Filename); err == nil && file != bundleName {
			fault.File, fault.Line = file, at.Line
		}
	}
	return nil, fault
}

func compile(name, code string, options ...parser.Option) (program *goja.Program, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error in the JavaScript compiler: %v", cause)
		}
	}()
	tree, err := goja.Parse(name, code, options...)
	if err != nil {
		return nil, err
	}
	if name == bundleName {
		loosen(tree)
	}
	return goja.CompileAST(tree, name != bundleName)
}
