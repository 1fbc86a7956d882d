package jsext

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"primed/jsext/bundle"
	"primed/schema"
)

// An entry is a file that may be an extension.
type entry struct {
	path, scope string
	// real is path without symbolic links.
	real string
	// required says that it must export a factory. Otherwise it may be another entry's helper.
	required bool
}

// A discovery is what a session's sources hold.
type discovery struct {
	entries []entry // in rising priority
	// places are the paths whose change could change the entries.
	places []string
	// fault is set if a source cannot be read, and so entries may lack some.
	fault *schema.ExtensionError
}

func discover(sources []Source) *discovery {
	d := &discovery{}
	for _, source := range sources {
		path := filepath.Clean(source.Path)
		d.places = append(d.places, path)
		if source.Scope != schema.ScopeExplicit {
			d.scan(path, source.Scope)
		} else if info, err := os.Stat(path); err != nil || !info.IsDir() {
			d.add(path, source.Scope, true) // if it is missing, its build says so
		} else if !d.addIndex(path, source.Scope) {
			d.scan(path, source.Scope)
		}
	}
	return d
}

// scan adds a folder's scripts, and the index file of each folder in it.
func (d *discovery) scan(dir, scope string) {
	children, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
		d.fault = &schema.ExtensionError{File: dir, Message: "cannot list the extensions: " + err.Error()}
	}
	for _, child := range children {
		name, path := child.Name(), filepath.Join(dir, child.Name())
		if strings.HasPrefix(name, ".") || name == "node_modules" {
			continue
		}
		kind := child.Type()
		if kind == fs.ModeSymlink || kind.IsDir() {
			d.places = append(d.places, path)
			if info, err := os.Stat(path); err == nil {
				kind = info.Mode().Type()
			}
		}
		if kind.IsDir() {
			d.addIndex(path, scope)
		} else if kind.IsRegular() && isEntryName(name) {
			d.add(path, scope, false)
		}
	}
}

func isEntryName(name string) bool {
	qualifier := filepath.Ext(strings.TrimSuffix(name, filepath.Ext(name)))
	return bundle.IsScript(name) && qualifier != ".d" && qualifier != ".test" && qualifier != ".spec"
}

func (d *discovery) addIndex(dir, scope string) bool {
	for _, suffix := range bundle.ScriptSuffixes() {
		path := filepath.Join(dir, "index"+suffix)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			d.add(path, scope, true)
			return true
		}
	}
	return false
}

func (d *discovery) add(path, scope string, required bool) {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		real = path
	}
	d.places = append(d.places, path)
	d.entries = slices.DeleteFunc(d.entries, func(earlier entry) bool { return earlier.real == real })
	d.entries = append(d.entries, entry{path: path, scope: scope, real: real, required: required})
}
