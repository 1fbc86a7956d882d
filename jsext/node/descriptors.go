package node

import (
	"bytes"
	"io"
	"os"

	"github.com/dop251/goja"
	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// maxOpenFiles keeps one session's leak from using up the process's descriptors.
const maxOpenFiles = 1024

// descriptors are the files that one realm has open. A script can use no other
// descriptor of the process: 0 is empty, and 1 and 2 lead to the log.
type descriptors struct {
	disk
	files map[int]*os.File
}

func descriptorNatives(d disk) realm.Natives {
	t := &descriptors{disk: d, files: map[int]*os.File{}}
	d.Loop.OnStop(func() {
		for _, file := range t.files {
			_ = file.Close() // nobody is left to tell
		}
	})
	return realm.Natives{
		"open":      t.open,
		"close":     t.close,
		"read":      t.read,
		"readAll":   t.readAll,
		"write":     t.write,
		"fstat":     t.fstat,
		"fsync":     func(fd int) { t.check(t.file(fd, "fsync").Sync(), "fsync") },
		"fchmod":    func(fd int, mode uint32) { t.file(fd, "fchmod"); t.check(unix.Fchmod(fd, mode), "fchmod") },
		"ftruncate": func(fd int, size int64) { t.check(t.file(fd, "ftruncate").Truncate(size), "ftruncate") },
	}
}

func (t *descriptors) file(fd int, call string) *os.File {
	if t.files[fd] == nil {
		t.check(unix.EBADF, call)
	}
	return t.files[fd]
}

func (t *descriptors) open(path string, flags int, mode uint32) int {
	switch path {
	case "/dev/stdin":
		return 0
	case "/dev/stdout":
		return 1
	case "/dev/stderr":
		return 2
	}
	if len(t.files) >= maxOpenFiles {
		t.check(unix.EMFILE, "open", path)
	}
	fd, err := unix.Open(t.abs(path), flags|unix.O_CLOEXEC, mode)
	for err == unix.EINTR {
		fd, err = unix.Open(t.abs(path), flags|unix.O_CLOEXEC, mode)
	}
	t.check(err, "open", path)
	t.files[fd] = os.NewFile(uintptr(fd), path)
	return fd
}

func (t *descriptors) close(fd int) {
	if fd < 0 || fd > 2 {
		file := t.file(fd, "close")
		delete(t.files, fd)
		t.check(file.Close(), "close")
	}
}

// read reads at position, or at the file's own offset if that is negative.
func (t *descriptors) read(fd int, into []byte, position int64) (n int) {
	var err error
	switch {
	case fd == 0:
	case position < 0:
		n, err = t.file(fd, "read").Read(into)
	default:
		n, err = t.file(fd, "read").ReadAt(into, position)
	}
	if err != io.EOF {
		t.check(err, "read")
	}
	return n
}

func (t *descriptors) readAll(fd int) goja.ArrayBuffer {
	var content bytes.Buffer
	if fd != 0 {
		file := t.file(fd, "read")
		// A device has no size to check first, and may have no end.
		limit := int64(realm.MaxStringLength)
		if info, err := file.Stat(); err == nil && info.Size() > 0 {
			limit = realm.MaxBufferBytes
			t.checkSize(info.Size(), limit)
			content.Grow(int(info.Size()) + bytes.MinRead)
		}
		size, err := content.ReadFrom(io.LimitReader(file, limit+1))
		t.check(err, "read")
		t.checkSize(size, limit)
	}
	return t.VM.NewArrayBuffer(content.Bytes())
}

func (t *descriptors) checkSize(size, limit int64) {
	if size > limit {
		err := t.Error("RangeError", "File size (%d) is greater than %d bytes", size, limit)
		_ = err.Set("code", "ERR_FS_FILE_TOO_LARGE") // a new error takes any property
		panic(err)
	}
}

// write writes all of data at position, or at the file's own offset if that is negative.
func (t *descriptors) write(fd int, data []byte, position int64) int {
	var err error
	switch {
	case fd == 1 || fd == 2:
		logText(t.Realm, zerolog.InfoLevel, string(data))
	case position < 0:
		_, err = t.file(fd, "write").Write(data)
	default:
		t.file(fd, "write")
		var n int
		n, err = unix.Pwrite(fd, data, position) // WriteAt refuses a file in append mode
		data = data[:max(n, 0)]
	}
	t.check(err, "write")
	return len(data)
}

func (t *descriptors) fstat(fd int) goja.Value {
	t.file(fd, "fstat")
	var info unix.Stat_t
	t.check(unix.Fstat(fd, &info), "fstat")
	return t.statFields(&info)
}
