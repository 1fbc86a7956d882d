package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// listOwners prints, for each package of Go's or of a dependency's, whose it is, that one's folder, and its own.
// The .Root of a package that Go vendors is not always GOROOT, so that is filled in.
const listOwners = "{{if .Standard}}Go\t%s\t{{.Dir}}" +
	"{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"

// notices returns the credits of embedded data, then the licences of what is linked for a target.
func (b builder) notices(t target) ([]byte, error) {
	text, err := os.ReadFile(filepath.Join(b.root, "release", "credits.txt"))
	if err != nil {
		return nil, err
	}
	goroot, err := b.goFor(t, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	packages, err := b.goFor(t, "list", "-deps", "-f", fmt.Sprintf(listOwners, strings.TrimSpace(goroot)), "./cmd/primed")
	if err != nil {
		return nil, err
	}
	paths := map[string]string{} // by heading
	for line := range strings.Lines(packages) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		owner, top, dir := fields[0], fields[1], fields[2]
		files, err := licencesOver(dir, top)
		if err != nil {
			return nil, fmt.Errorf("the licence of %s: %w", owner, err)
		}
		for _, file := range files {
			paths[owner+": "+strings.TrimPrefix(file, top+"/")] = file
		}
	}
	for _, heading := range slices.Sorted(maps.Keys(paths)) {
		licence, err := os.ReadFile(paths[heading])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n==== %s ====\n\n%s\n", heading, strings.Trim(string(licence), "\n"))
	}
	return text, nil
}

// licencesOver returns the licence files in dir and in each folder above it, up to top.
func licencesOver(dir, top string) (files []string, err error) {
	named := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)[^.]*(\.md|\.txt)?$`)
	for ; strings.HasPrefix(dir, top); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && named.MatchString(entry.Name()) {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no file such as LICENSE", top)
	}
	return files, nil
}
