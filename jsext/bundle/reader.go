package bundle

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"primed/internal/config"
	"primed/schema"
)

// A Resolver returns the name of the host module that an import means, if it
// means one. Host modules come before any copy in node_modules.
type Resolver func(specifier string) (name string, ok bool)

const (
	entrySpecifier = "primed:entry"
	// fileInfo is the variable that stands for import.meta. Each file declares its own.
	fileInfo      = "__primedFile"
	fileInfoStart = "var " + fileInfo + " = "

	importedHost = "host-import"
	requiredHost = "host-require"
)

// A reader is the esbuild plugin through which one build sees the disk. It
// notes each input before esbuild uses it, so a save during the build makes the build stale.
type reader struct {
	entry   string
	resolve Resolver

	mu     sync.Mutex
	inputs map[string]input
	sizes  map[string]int
}

func (r *reader) setup(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: ".*"}, r.onResolve)
	build.OnLoad(api.OnLoadOptions{Filter: ".*"}, r.onLoad)
}

func (r *reader) onResolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if args.Path == entrySpecifier {
		return api.OnResolveResult{Path: r.entry}, nil
	}
	if name, ok := r.resolve(args.Path); ok {
		if args.Kind == api.ResolveJSRequireCall {
			return api.OnResolveResult{Path: name, Namespace: requiredHost}, nil
		}
		return api.OnResolveResult{Path: name, Namespace: importedHost}, nil
	}
	switch {
	case filepath.IsAbs(args.Path):
		r.noteTarget(filepath.Clean(args.Path))
	case strings.HasPrefix(args.Path, "."):
		r.noteTarget(filepath.Join(args.ResolveDir, args.Path))
	case strings.HasPrefix(args.Path, "#"):
		r.noteNearest(args.ResolveDir, "package.json")
	default:
		r.notePackage(args.ResolveDir, args.Path)
	}
	return api.OnResolveResult{}, nil // esbuild resolves it
}

// noteTarget notes the folders whose listings decide which file a path means.
func (r *reader) noteTarget(path string) {
	r.note(filepath.Dir(path))
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		r.note(path)
		r.note(filepath.Join(path, "package.json"))
	}
}

func (r *reader) notePackage(from, specifier string) {
	parts := strings.Split(specifier, "/")
	length := 1
	if strings.HasPrefix(specifier, "@") {
		length = min(2, len(parts))
	}
	if root := r.noteNearest(from, filepath.Join("node_modules", filepath.Join(parts[:length]...))); root != "" {
		r.note(filepath.Join(root, "package.json"))
		if len(parts) > length {
			r.noteTarget(filepath.Join(root, filepath.Join(parts[length:]...)))
		}
	}
}

// noteNearest notes name in dir and each folder above it, and returns the first that exists.
func (r *reader) noteNearest(dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if path := filepath.Join(dir, name); r.note(path) {
			return path
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func (r *reader) note(path string) (exists bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen, ok := r.inputs[path]
	if !ok {
		seen, _, _ = observe(path) // a failure is part of what is seen
		r.inputs[path] = seen
	}
	return seen.stamp != stamp{}
}

func (r *reader) read(path string) ([]byte, error) {
	seen, data, err := observe(path)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inputs[path] = seen
	if err == nil {
		r.sizes[path] = len(data)
	}
	return data, err
}

func (r *reader) onLoad(args api.OnLoadArgs) (api.OnLoadResult, error) {
	if args.Namespace == importedHost || args.Namespace == requiredHost {
		// As CommonJS, so that a name which the module lacks cannot fail the build.
		getter := "__primedImport"
		if args.Namespace == requiredHost {
			getter = "__primedRequire"
		}
		return api.OnLoadResult{Contents: new(fmt.Sprintf("module.exports = %s(%s);", getter, schema.MustMarshal(args.Path)))}, nil
	}
	data, err := r.read(args.Path)
	if err == nil {
		data, err = config.DecodeText(data)
	}
	if err != nil {
		return api.OnLoadResult{}, err
	}
	if IsScript(args.Path) {
		data = declareFileInfo(args.Path, data)
	}
	return api.OnLoadResult{Contents: new(string(data)), Loader: api.LoaderDefault, ResolveDir: filepath.Dir(args.Path)}, nil
}

// ScriptSuffixes lists the endings of the files that can be an entry, the preferred first.
func ScriptSuffixes() []string {
	return []string{".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".tsx", ".jsx"}
}

// IsScript reports whether path has one of [ScriptSuffixes].
func IsScript(path string) bool { return slices.Contains(ScriptSuffixes(), filepath.Ext(path)) }

// declareFileInfo gives a file that asks where it is the answer, without moving any line.
func declareFileInfo(path string, source []byte) []byte {
	if rest, ok := bytes.CutPrefix(source, []byte("#!")); ok {
		source = slices.Concat([]byte("//"), rest)
	}
	asks := func(name string) bool { return bytes.Contains(source, []byte(name)) }
	if !asks("import.meta") && !asks("__dirname") && !asks("__filename") {
		return source
	}
	info := schema.MustMarshal(map[string]string{
		"url":      (&url.URL{Scheme: "file", Path: path}).String(),
		"filename": path,
		"dirname":  filepath.Dir(path),
	})
	return slices.Concat([]byte(fileInfoStart), info, []byte(";"), source)
}
