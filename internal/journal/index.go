package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"primed/internal/config"
	"primed/schema"
)

// An index orders journals by their last use, so that a page of a listing costs
// the same however many there are. Each use appends a row, and it is read from the end.
//
// It is only a cache. Its first line records the folder's modification time, and
// if anything else has added or removed a file, it is rebuilt.
type index struct{ path, dir string }

type indexHead struct{ folderTime, rebuiltSize int64 }

const (
	headFormat = "%020d %020d\n"
	headSize   = 42
)

// A row says that a journal was used. Its folder is a [config.PathKey], or "-" before the first entry.
type row struct {
	time       int64
	id, folder string
}

func (r row) appendTo(out []byte) []byte {
	return fmt.Appendf(out, "%d %s %s\n", r.time, r.id, r.folder)
}

// locked runs change on the index while no other process does.
func (x index) locked(change func(file *os.File, head indexHead, size int64) error) error {
	lock, err := os.OpenFile(x.path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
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
	var head indexHead
	text := make([]byte, headSize)
	_, _ = file.ReadAt(text, 0)
	if _, err := fmt.Sscanf(string(text), "%d %d\n", &head.folderTime, &head.rebuiltSize); err != nil {
		head = indexHead{}
	}
	return change(file, head, max(info.Size(), headSize))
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
	_ = x.locked(func(file *os.File, head indexHead, size int64) error {
		current := head.folderTime == x.folderTime()
		change()
		ran = true
		if id != "" {
			if _, err := file.WriteAt(row{time.Now().UnixNano(), id, "-"}.appendTo(nil), size); err != nil {
				return err
			}
		}
		if current {
			head.folderTime = x.folderTime()
		}
		_, err := file.WriteAt(fmt.Appendf(nil, headFormat, head.folderTime, head.rebuiltSize), 0)
		return err
	})
	if !ran {
		change()
	}
}

func (x index) touch(id, cwd string) {
	folder := config.PathKey(cwd)
	_ = x.locked(func(file *os.File, head indexHead, size int64) error {
		if _, err := file.WriteAt(row{time.Now().UnixNano(), id, folder}.appendTo(nil), size); err != nil {
			return os.Remove(x.path)
		}
		if size > 2*head.rebuiltSize+(32<<10) {
			return x.rebuild(file)
		}
		return nil
	})
}

// rowsBackwards yields an index's rows, the newest first, and skips what is not one.
func rowsBackwards(file *os.File) iter.Seq[row] {
	return func(yield func(row) bool) {
		info, err := file.Stat()
		if err != nil {
			return
		}
		var rest []byte
		for end := info.Size(); end > headSize; {
			start := max(end-(32<<10), headSize)
			chunk := make([]byte, end-start)
			if _, err := file.ReadAt(chunk, start); err != nil {
				return
			}
			chunk, end = append(chunk, rest...), start
			if start > headSize {
				rest, chunk, _ = bytes.Cut(chunk, []byte("\n"))
			}
			for _, text := range slices.Backward(strings.Split(string(chunk), "\n")) {
				stamp, text, _ := strings.Cut(text, " ")
				id, folder, whole := strings.Cut(text, " ")
				if at, err := strconv.ParseInt(stamp, 10, 64); err == nil && whole && !yield(row{at, id, folder}) {
					return
				}
			}
		}
	}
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
	if err := os.WriteFile(x.path+".new", append(fmt.Appendf(nil, headFormat, folderTime, len(body)), body...), 0o600); err != nil {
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
	for r := range rowsBackwards(old) {
		if _, ok := known[r.id]; !ok {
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
		if !ok || r.folder == "-" {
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

// compare orders rows as a listing does.
func (r row) compare(other row) int {
	return cmp.Or(cmp.Compare(other.time, r.time), strings.Compare(r.id, other.id))
}

// rows yields the rows, the newest first, and a journal perhaps more than once.
func (x index) rows() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		var file *os.File
		err := x.locked(func(old *os.File, head indexHead, _ int64) (err error) {
			if head.folderTime != x.folderTime() {
				if err := x.rebuild(old); err != nil {
					return err
				}
			}
			file, err = os.Open(x.path)
			return err
		})
		rows := rowsBackwards(file)
		if err == nil {
			defer file.Close()
		} else { // a full or read-only disk must still be listed
			surveyed, err := x.survey(nil)
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				yield(row{}, schema.Storage.Errorf("list sessions: %w", err))
			}
			rows = slices.Values(surveyed)
		}
		for r := range rows {
			if !yield(r, nil) {
				return
			}
		}
	}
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
			if !yield(Listed{r.id, fmt.Sprintf("%d:%s", r.time, r.id)}, nil) {
				return
			}
		}
	}
}
