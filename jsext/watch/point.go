package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A point is a name in a real folder. Folders are watched, not files, because editors save by rename.
type point struct{ dir, name string }

const (
	anyName = ""
	// maxLinks ends a cycle of symbolic links.
	maxLinks = 40
)

// pointsOf returns the places where an event can change what the paths lead to.
func pointsOf(paths []string) map[point]struct{} {
	t := tracer{points: map[point]struct{}{}, kinds: map[string]fs.FileMode{}}
	for _, path := range paths {
		t.trace(path)
	}
	return t.points
}

type tracer struct {
	points map[point]struct{}
	kinds  map[string]fs.FileMode // spares the paths' shared folders a second look
}

// trace follows a path as the kernel would, noting each link and the place where the path ends or breaks off.
func (t tracer) trace(path string) {
	dir, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links < maxLinks; {
		next := filepath.Join(dir, rest[0])
		here := point{filepath.Dir(next), filepath.Base(next)}
		rest = rest[1:]
		switch t.kind(next) {
		case fs.ModeDir:
			if dir = next; len(rest) == 0 {
				t.points[point{dir, anyName}] = struct{}{}
			}
		case fs.ModeSymlink:
			t.points[here] = struct{}{}
			target, _ := os.Readlink(next) // if it has just gone, an event follows
			if filepath.IsAbs(target) {
				dir = "/"
			}
			rest = append(strings.Split(target, "/"), rest...)
			links++
		default:
			t.points[here] = struct{}{}
			return
		}
	}
}

// kind returns the type of the file at path. A missing one counts as irregular.
func (t tracer) kind(path string) fs.FileMode {
	kind, ok := t.kinds[path]
	if !ok {
		kind = fs.ModeIrregular
		if info, err := os.Lstat(path); err == nil {
			kind = info.Mode().Type()
		}
		t.kinds[path] = kind
	}
	return kind
}
