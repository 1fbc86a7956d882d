package jsext

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"primed/internal/config"
	"primed/schema"
)

func settingsFile(folder string) string { return filepath.Join(folder, "settings.json") }

// readSettings returns what each source's settings list.
func (d *discovery) readSettings(sources []Source) []config.Resources {
	listed := make([]config.Resources, len(sources))
	for i, source := range sources {
		if source.Settings == "" {
			continue
		}
		d.places = append(d.places, settingsFile(source.Settings))
		var err error
		if listed[i], err = config.LoadResources(source.Settings); err != nil {
			d.fault = unreadable(settingsFile(source.Settings), err)
		}
	}
	return listed
}

func (d *discovery) noteAbsent(folder, format string, args ...any) {
	d.absent = append(d.absent, schema.ExtensionError{File: settingsFile(folder), Message: fmt.Sprintf(format, args...)})
}

// listedPaths returns the extensions of the setting "extensions". Its globs only filter its paths.
func (d *discovery) listedPaths(folder string, items []string) (found []entry) {
	f := filterOf(folder, items)
	paths := f.include
	f.include = nil
	for _, item := range paths {
		if isGlob(item) {
			f.include = append(f.include, item)
		} else if strings.HasPrefix(item, "builtin:") { // pi's own
			continue
		} else if more, exists := d.within(d.env.Abs(folder, item)); exists {
			found = append(found, more...)
		} else {
			d.noteAbsent(folder, "extensions lists %s, which does not exist", item)
		}
	}
	return f.apply(found)
}

// A listedPackage is a package as the settings of all the scopes leave it.
type listedPackage struct {
	config.Package
	source Source
	// identity is the same for each version of the package, in any scope.
	identity, root string
	// amendments switch single extensions on or off, in order.
	amendments []string
}

// addPackages adds the setting "packages". A later scope's entry for a package replaces an earlier one's, or amends it.
func (d *discovery) addPackages(sources []Source, listed []config.Resources) {
	var packages []listedPackage
	for i, source := range sources {
		for _, p := range listed[i].Packages {
			next := listedPackage{Package: p, source: source, identity: p.Place(), root: d.env.Abs(source.Settings, p.Place())}
			if !config.IsRemote(p.Source) {
				next.identity = next.root
			}
			earlier := slices.IndexFunc(packages, func(other listedPackage) bool { return other.identity == next.identity })
			if p.Autoload != nil && !*p.Autoload {
				if next.Extensions = []string{}; earlier >= 0 {
					next = packages[earlier]
				}
				next.amendments = slices.Concat(next.amendments, p.Extensions)
			}
			if earlier >= 0 {
				packages = slices.Delete(packages, earlier, earlier+1)
			}
			packages = append(packages, next)
		}
	}
	for _, p := range packages {
		if _, exists := d.look(p.root); exists {
			d.add(p.source.Scope, slices.DeleteFunc(d.ofPackage(p), func(e entry) bool { return !p.enables(e.path) }))
		} else {
			d.noteAbsent(p.source.Settings, "the package %s is not installed, so it is left out; primed installs nothing, and looked in %s", p.Source, p.root)
		}
	}
}

// ofPackage takes no loose script for an extension, since a package may hold only skills or prompts.
func (d *discovery) ofPackage(p listedPackage) []entry {
	if kind, _ := d.look(p.root); !kind.IsDir() {
		return []entry{{path: p.root, required: true}}
	}
	if found, ok := d.manifest(p.root); ok {
		return found
	}
	if kind, _ := d.look(filepath.Join(p.root, "extensions")); kind.IsDir() {
		return d.indexOrScan(filepath.Join(p.root, "extensions"))
	}
	if config.IsRemote(p.Source) {
		return nil
	}
	return index(p.root)
}

func (p listedPackage) enables(path string) bool {
	enabled := p.Extensions == nil || len(p.Extensions) > 0 && filterOf(p.root, p.Extensions).passes(path)
	for _, item := range p.amendments {
		switch f := filterOf(p.root, []string{item}); {
		case f.matches(f.include, path) || f.names(f.allow, path):
			enabled = true
		case f.matches(f.exclude, path) || f.names(f.deny, path):
			enabled = false
		}
	}
	return enabled
}
