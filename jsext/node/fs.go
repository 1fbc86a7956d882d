package node

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A disk is the file system as one call sees it.
type disk struct {
	*descriptors
	cwd string
}

// abs does not clean the path, since ".." after a symbolic link is the kernel's to resolve.
func (d disk) abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return d.cwd + "/" + path
}

// stat returns nil for a missing file if optional is set.
func (d disk) stat(path string, follow, optional bool) (any, error) {
	call, name := unix.Lstat, "lstat"
	if follow {
		call, name = unix.Stat, "stat"
	}
	var info unix.Stat_t
	err := uninterrupted(func() error { return call(d.abs(path), &info) })
	if optional && (errors.Is(err, unix.ENOENT) || follow && errors.Is(err, unix.ENOTDIR)) {
		return nil, nil
	}
	return statFields(&info), failed(err, name, path)
}

func statFields(info *unix.Stat_t) []any {
	millis := func(t unix.Timespec) float64 { return float64(t.Sec)*1e3 + float64(t.Nsec)/1e6 }
	return []any{info.Dev, info.Mode, info.Nlink, info.Uid, info.Gid, info.Rdev, info.Blksize, info.Ino, info.Size,
		info.Blocks, millis(info.Atim), millis(info.Mtim), millis(info.Ctim)}
}

func (d disk) statfs(path string) (any, error) {
	var info unix.Statfs_t
	err := unix.Statfs(d.abs(path), &info)
	return []any{info.Type, info.Bsize, info.Blocks, info.Bfree, info.Bavail, info.Files, info.Ffree}, failed(err, "statfs", path)
}

// readdir returns [name, type] pairs in the names' order. A type is the S_IFMT part of a mode.
func (d disk) readdir(path, call string) (any, error) {
	entries, err := os.ReadDir(d.abs(path))
	pairs := make([]any, len(entries))
	for i, entry := range entries {
		pairs[i] = []any{entry.Name(), typeBits(entry.Type())}
	}
	return pairs, failed(err, call, path)
}

func typeBits(kind fs.FileMode) int {
	switch kind {
	case fs.ModeDir:
		return unix.S_IFDIR
	case fs.ModeSymlink:
		return unix.S_IFLNK
	case fs.ModeNamedPipe:
		return unix.S_IFIFO
	case fs.ModeSocket:
		return unix.S_IFSOCK
	case fs.ModeDevice:
		return unix.S_IFBLK
	case fs.ModeDevice | fs.ModeCharDevice:
		return unix.S_IFCHR
	}
	return unix.S_IFREG
}

func (d disk) readlink(path string) (string, error) {
	target, err := os.Readlink(d.abs(path))
	return target, failed(err, "readlink", path)
}

func (d disk) realpath(path, call string) (string, error) {
	var info unix.Stat_t
	if err := unix.Stat(d.abs(path), &info); err != nil { // EvalSymlinks has no errno for a loop
		return "", failed(err, call, path)
	}
	real, err := filepath.EvalSymlinks(d.abs(path))
	return real, failed(err, call, path)
}

func (d disk) readFile(path string, flags int) (content []byte, err error) {
	err = d.withFile(path, flags, 0o666, func(fd int) (err error) {
		content, err = d.readAll(fd)
		return err
	})
	return content, err
}

func (d disk) writeFile(path string, flags int, mode uint32, content []byte, flush bool) error {
	return d.withFile(path, flags, mode, func(fd int) error {
		if _, err := d.write(fd, content, -1); err != nil || !flush {
			return err
		}
		return d.control(fd, "fsync", unix.Fsync)
	})
}

func copyFile(from, to string, exclusive bool) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	} else if info.IsDir() {
		return unix.EISDIR
	}
	flags := os.O_WRONLY | os.O_CREATE
	if exclusive {
		flags |= os.O_EXCL
	}
	target, err := os.OpenFile(to, flags, info.Mode())
	if err != nil {
		return err
	}
	defer target.Close()
	if same, err := target.Stat(); err == nil && os.SameFile(info, same) {
		return nil // truncating would empty the source
	}
	if err := errors.Join(target.Truncate(0), target.Chmod(info.Mode())); err != nil {
		return err
	}
	_, err = target.ReadFrom(source)
	return errors.Join(err, target.Close())
}
