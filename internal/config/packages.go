package config

import (
	"path/filepath"
	"slices"
	"strings"

	"primed/schema"
)

// Resources is what one settings.json lists to be loaded.
type Resources struct {
	// Extensions are paths, and patterns that filter them.
	Extensions []string  `json:"extensions"`
	Packages   []Package `json:"packages"`
}

// LoadResources reads the lists of an agent folder's settings.json.
func LoadResources(folder string) (r Resources, err error) {
	err = ReadJSON(filepath.Join(folder, "settings.json"), &r)
	return r, err
}

// A Package is one that pi has installed, or a local path.
type Package struct {
	Source string `json:"source"`
	// Extensions filters the package's own. Nil lets all through, and empty none.
	Extensions []string `json:"extensions"`
	// Autoload, if false, loads only what Extensions names, on top of the user's entry for the package.
	Autoload *bool `json:"autoload"`
}

// UnmarshalJSON reads an object, or a source alone.
func (p *Package) UnmarshalJSON(data []byte) error {
	type fields Package
	if schema.Unmarshal(data, &p.Source) != nil && schema.UnmarshalOver(data, (*fields)(p)) != nil || strings.TrimSpace(p.Source) == "" {
		return schema.Invalid.Errorf(`must be a source such as "npm:NAME", or {"source": SOURCE, "extensions": [PATTERN...]}`)
	}
	return nil
}

// IsRemote reports whether a source names an npm package or a git repository, and not a path.
func IsRemote(source string) bool {
	return slices.ContainsFunc([]string{"npm:", "git:", "http://", "https://", "ssh://"}, func(prefix string) bool {
		return strings.HasPrefix(source, prefix)
	})
}

// Place returns where pi installs the package, whatever its version. It is relative to the agent folder, unless the source is a path.
func (p Package) Place() string {
	source := strings.TrimSpace(p.Source)
	if !IsRemote(source) {
		return strings.TrimPrefix(source, "file://")
	}
	if spec, ok := strings.CutPrefix(source, "npm:"); ok {
		spec = strings.TrimSpace(spec)
		if version := strings.Index(spec[min(1, len(spec)):], "@"); version >= 0 {
			spec = spec[:version+1]
		}
		return filepath.Join("npm", "node_modules", filepath.Clean("/"+spec))
	}
	address := strings.TrimSpace(strings.TrimPrefix(source, "git:"))
	var host, path string
	if _, rest, isURL := strings.Cut(address, "//"); isURL {
		host, path, _ = strings.Cut(rest, "/")
	} else if end := strings.IndexAny(address, ":/"); end >= 0 { // user@host:path, or host/path
		host, path = address[:end], address[end+1:]
	}
	host, _, _ = strings.Cut(host[strings.LastIndex(host, "@")+1:], ":")
	if ref := strings.IndexAny(path, "@#"); ref >= 0 {
		path = path[:ref]
	}
	return filepath.Join("git", strings.TrimSuffix(filepath.Clean("/"+host+"/"+path), ".git"))
}
