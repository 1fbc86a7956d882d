package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"primed/internal/config"
	"primed/schema"
)

// An index orders journals by their last use, so that a page of a listing costs
// the same however many there are. Each use appends a row, and it is read from the end.
//
// It is only a cache. It is rebuilt if anything else has added or removed a
// file in the folder, or if its size or a row is not as it was written.
type index struct {
	path, dir string
	// turn queues this process's users, who would otherwise each park a thread on the file lock, and all wake at each release.
	turn *sync.Mutex
}

// An indexHead is the index's first line.
type indexHead struct {
	// folderTime is the folder's modification time when the rows last covered it.
	folderTime        int64
	size, rebuiltSize int64
	// latest is the last row's time. Times rise even if the clock does not, so a cursor can be one.
	latest int64
}

const headSize = 4 * 21

func (h indexHead) encode() []byte {
	return fmt.Appendf(nil, "%020d %020d %020d %020d\n", h.folderTime, h.size, h.rebuiltSize, h.latest)
}

// readHead gives a damaged index a head that matches no folder.
func readHead(file *os.File, size int64) indexHead {
	var h indexHead
	text := make([]byte, headSize)
	_, _ = file.ReadAt(text, 0)
	if _, err := fmt.Sscanf(string(text), "%d %d %d %d\n", &h.folderTime, &h.size, &h.rebuiltSize, &h.latest); err != nil || h.size != size {
		return indexHead{size: max(size, headSize)}
	}
	return h
}

// add appends a row and writes the head.
func (h indexHead) add(file *os.File, id, folder string) error {
	h.latest = max(time.Now().UnixNano(), h.latest+1)
	n, err := file.WriteAt(row{h.latest, id, folder}.appendTo(nil), h.size)
	if err == nil {
		h.size += int64(n)
		_, err = file.WriteAt(h.encode(), 0)
	}
	return err
}

// lockPath is that of a file which stays empty.
func (x index) lockPath() string { return x.path + ".lock" }

// locked runs change on the index while no other process does.
func (x index) locked(change func(*os.File, indexHead) error) error {
	x.turn.Lock()
	defer x.turn.Unlock()
	lock, err := os.OpenFile(x.lockPath(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	defer func() { _ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) }()
	file, err := os.OpenFile(x.path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return change(file, readHead(file, info.Size()))
}

func (x index) folderTime() int64 {
	info, err := os.Stat(x.dir)
	if err != nil {
		return -1
	}
	return info.ModTime().UnixNano()
}

// changeFolder runs change, which adds the journal with this id, or with no id removes one.
func (x index) changeFolder(id string, change func()) {
	ran := false
	_ = x.locked(func(file *os.File, head indexHead) error {
		current := head.folderTime == x.folderTime()
		change()
		if ran = true; current {
			head.folderTime = x.folderTime()
		}
		if id != "" {
			return head.add(file, id, noFolder)
		}
		_, err := file.WriteAt(head.encode(), 0)
		return err
	})
	if !ran {
		change()
	}
}

func (x index) touch(id, cwd string) {
	folder := config.PathKey(cwd)
	_ = x.locked(func(file *os.File, head indexHead) error {
		if err := head.add(file, id, folder); err != nil {
			return os.Remove(x.path)
		}
		if head.size > 2*head.rebuiltSize+(32<<10) {
			return x.rebuild(file)
		}
		return nil
	})
}

// rebuild replaces the index with one that has a row for each journal in the folder.
func (x index) rebuild(old *os.File) error {
	folderTime := x.folderTime()
	rows, err := x.survey(old)
	if err != nil {
		return err
	}
	var body []byte
	for _, r := range slices.Backward(rows) {
		body = r.appendTo(body)
	}
	head := indexHead{folderTime: folderTime, size: headSize + int64(len(body)), rebuiltSize: int64(len(body))}
	if len(rows) > 0 {
		head.latest = rows[0].time
	}
	if err := os.WriteFile(x.path+".new", append(head.encode(), body...), 0o600); err != nil {
		return err
	}
	return os.Rename(x.path+".new", x.path)
}

// survey returns a row for each journal, the newest first. It reads only those that old, which may be nil, lacks.
func (x index) survey(old *os.File) ([]row, error) {
	folder, err := os.Open(x.dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	known := map[string]row{}
	for r, whole := range rowsBackwards(old) {
		if _, ok := known[r.id]; whole && !ok {
			known[r.id] = r
		}
	}
	var rows []row
	files, keys := &Files{dir: x.dir}, map[string]string{}
	for _, name := range names {
		id, isJournal := strings.CutSuffix(name, suffix)
		r, ok := known[id]
		if !isJournal || schema.CheckSessionID(id) != nil {
			continue
		}
		if !ok || r.folder == noFolder {
			info, err := os.Stat(files.Path(id))
			if err != nil {
				continue
			}
			described, _ := Describe(files, id)
			if keys[described.Cwd] == "" {
				keys[described.Cwd] = config.PathKey(described.Cwd)
			}
			r = row{info.ModTime().UnixNano(), id, keys[described.Cwd]}
		}
		rows = append(rows, r)
	}
	slices.SortFunc(rows, row.compare)
	return rows, nil
}

// open returns the index for reading, rebuilt if it is out of date or the caller found it damaged.
func (x index) open(damaged bool) (file *os.File, err error) {
	err = x.locked(func(old *os.File, head indexHead) (err error) {
		if damaged || head.folderTime != x.folderTime() {
			if err := x.rebuild(old); err != nil {
				return err
			}
		}
		file, err = os.Open(x.path)
		return err
	})
	return file, err
}

// rows yields the rows, the newest first, and a journal perhaps more than once. At damage it begins again.
func (x index) rows() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		if x.read(false, yield) || x.read(true, yield) {
			return
		}
		surveyed, err := x.survey(nil) // a full or read-only disk must still be listed
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			yield(row{}, schema.Storage.Errorf("list sessions: %w", err))
		}
		for _, r := range surveyed {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// read yields the index's rows, and reports whether it could for as long as they were wanted.
func (x index) read(damaged bool, yield func(row, error) bool) bool {
	file, err := x.open(damaged)
	if err != nil {
		return false
	}
	defer file.Close()
	for r, whole := range rowsBackwards(file) {
		if !whole || !yield(r, nil) {
			return whole
		}
	}
	return true
}

func (x index) recent(cwd, cursor string) iter.Seq2[Listed, error] {
	return func(yield func(Listed, error) bool) {
		stamp, id, _ := strings.Cut(cursor, ":")
		at, err := strconv.ParseInt(stamp, 10, 64)
		if cursor != "" && err != nil {
			yield(Listed{}, schema.Invalid.Errorf("cursor %.60q is not one that session.list gave", cursor))
			return
		}
		folder, seen := config.PathKey(cwd), map[string]bool{}
		for r, err := range x.rows() {
			if err != nil {
				yield(Listed{}, err)
				return
			}
			if seen[r.id] {
				continue
			}
			seen[r.id] = true
			if cursor != "" && r.compare(row{time: at, id: id}) <= 0 || cwd != "" && r.folder != folder || schema.CheckSessionID(r.id) != nil {
				continue
			}
			if !yield(Listed{ID: r.id, Cursor: fmt.Sprintf("%d:%s", r.time, r.id)}, nil) {
				return
			}
		}
	}
}
