package node

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

const (
	// minScanPause bounds how late a change is seen in a small folder.
	minScanPause = 50 * time.Millisecond
	// scanRest is how many times longer a watcher rests than it scans, so that a large tree costs little of a core.
	scanRest = 50
)

// A fingerprint changes when a file does.
type fingerprint struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

// A watcher compares scans, as the kernel's watches are few and make the process slow to exit.
type watcher struct {
	root      string
	recursive bool
	seen      map[string]fingerprint
	pause     time.Duration
}

func watchNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{"watch": func(root, shown string, recursive bool) goja.Value {
		_, err := os.Stat(root)
		throwIf(r, failed(err, "watch", shown))
		w := &watcher{root: root, recursive: recursive}
		w.scan()
		ctx, cancel := context.WithCancel(r.Loop.Context())
		return r.Object(realm.Natives{
			"close": func() { cancel() },
			"next": func() goja.Value {
				return offload(r, nil, func(context.Context) (any, error) { return w.next(ctx), nil })
			},
		})
	}}
}

// next waits for changes and returns them as [event, name] pairs, or none once ctx ends.
func (w *watcher) next(ctx context.Context) (changes []any) {
	for len(changes) == 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(w.pause):
		}
		before := w.seen
		w.scan()
		events := map[string]string{}
		for name, now := range w.seen {
			if was, ok := before[name]; !ok || was.inode != now.inode {
				events[name] = "rename"
			} else if was != now {
				events[name] = "change"
			}
			delete(before, name)
		}
		for name := range before {
			events[name] = "rename"
		}
		for _, name := range slices.Sorted(maps.Keys(events)) {
			changes = append(changes, []any{events[name], name})
		}
	}
	return changes
}

func (w *watcher) scan() {
	began := time.Now()
	w.seen = make(map[string]fingerprint, len(w.seen))
	var info unix.Stat_t
	if err := unix.Stat(w.root, &info); err == nil && info.Mode&unix.S_IFMT != unix.S_IFDIR {
		w.seen[filepath.Base(w.root)] = fingerprint{info.Ino, info.Size, info.Ctim}
	} else {
		w.scanFolder("")
	}
	w.pause = max(minScanPause, scanRest*time.Since(began))
}

func (w *watcher) scanFolder(dir string) {
	entries, _ := os.ReadDir(filepath.Join(w.root, dir)) // what cannot be read counts as gone
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		var info unix.Stat_t
		if unix.Lstat(filepath.Join(w.root, name), &info) != nil {
			continue
		}
		if !entry.IsDir() {
			w.seen[name] = fingerprint{info.Ino, info.Size, info.Ctim}
		} else if w.seen[name] = (fingerprint{inode: info.Ino}); w.recursive {
			w.scanFolder(name)
		}
	}
}
