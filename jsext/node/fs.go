package node

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// fsNatives are single system calls. fs.ts builds the rest from them.
func fsNatives(r *realm.Realm) realm.Natives {
	d := disk{r}
	onPath := func(name string, call func(path string, argument uint32) error) any {
		return func(path string, argument uint32) { d.check(call(d.abs(path), argument), name, path) }
	}
	onPaths := func(name string, call func(from, to string) error) any {
		return func(from, to string) { d.check(call(d.abs(from), d.abs(to)), name, from, to) }
	}
	natives := realm.Natives{
		"access":   onPath("access", unix.Access),
		"chmod":    onPath("chmod", unix.Chmod),
		"mkdir":    onPath("mkdir", unix.Mkdir),
		"rmdir":    onPath("rmdir", func(path string, _ uint32) error { return unix.Rmdir(path) }),
		"unlink":   onPath("unlink", func(path string, _ uint32) error { return unix.Unlink(path) }),
		"rename":   onPaths("rename", unix.Rename),
		"link":     onPaths("link", unix.Link),
		"symlink":  func(target, path string) { d.check(unix.Symlink(target, d.abs(path)), "symlink", target, path) },
		"stat":     d.stat,
		"readdir":  d.readdir,
		"readlink": d.readlink,
		"realpath": d.realpath,
		"utimes":   d.utimes,
		"copyFile": d.copyFile,
		"constants": r.Object(realm.Natives{
			"O_RDONLY": unix.O_RDONLY, "O_WRONLY": unix.O_WRONLY, "O_RDWR": unix.O_RDWR, "O_CREAT": unix.O_CREAT,
			"O_EXCL": unix.O_EXCL, "O_TRUNC": unix.O_TRUNC, "O_APPEND": unix.O_APPEND, "O_SYNC": unix.O_SYNC,
			"O_DIRECTORY": unix.O_DIRECTORY, "O_NOFOLLOW": unix.O_NOFOLLOW, "O_NONBLOCK": unix.O_NONBLOCK, "O_NOCTTY": unix.O_NOCTTY,
		}),
	}
	maps.Copy(natives, descriptorNatives(d))
	return natives
}

// A disk is the file system as one realm sees it.
type disk struct{ *realm.Realm }

// abs does not clean the path, since ".." after a symbolic link is the kernel's to resolve.
func (d disk) abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return d.Cwd + "/" + path
}

func (d disk) check(err error, call string, paths ...string) {
	if err != nil {
		panic(systemError(d.Realm, err, call, paths...))
	}
}

// stat returns undefined for a missing file if optional is set.
func (d disk) stat(path string, follow, optional bool) goja.Value {
	call, name := unix.Lstat, "lstat"
	if follow {
		call, name = unix.Stat, "stat"
	}
	var info unix.Stat_t
	err := call(d.abs(path), &info)
	if optional && (errors.Is(err, unix.ENOENT) || follow && errors.Is(err, unix.ENOTDIR)) {
		return goja.Undefined()
	}
	d.check(err, name, path)
	return d.statFields(&info)
}

func (d disk) statFields(info *unix.Stat_t) goja.Value {
	millis := func(t unix.Timespec) float64 { return float64(t.Sec)*1e3 + float64(t.Nsec)/1e6 }
	return d.VM.NewArray(info.Dev, info.Mode, info.Nlink, info.Uid, info.Gid, info.Rdev, info.Blksize, info.Ino, info.Size,
		info.Blocks, millis(info.Atim), millis(info.Mtim), millis(info.Ctim))
}

// readdir returns [name, type] pairs in the names' order. A type is the S_IFMT part of a mode.
func (d disk) readdir(path string) goja.Value {
	entries, err := os.ReadDir(d.abs(path))
	d.check(err, "scandir", path)
	pairs := make([]any, len(entries))
	for i, entry := range entries {
		pairs[i] = d.VM.NewArray(entry.Name(), typeBits(entry.Type()))
	}
	return d.VM.NewArray(pairs...)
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

func (d disk) readlink(path string) string {
	target, err := os.Readlink(d.abs(path))
	d.check(err, "readlink", path)
	return target
}

func (d disk) realpath(path string) string {
	var info unix.Stat_t
	d.check(unix.Stat(d.abs(path), &info), "lstat", path) // EvalSymlinks has no errno for a loop
	real, err := filepath.EvalSymlinks(d.abs(path))
	d.check(err, "lstat", path)
	return real
}

func (d disk) utimes(path string, accessedMillis, modifiedMillis float64) {
	at := func(millis float64) time.Time { return time.UnixMicro(int64(millis * 1e3)) }
	d.check(os.Chtimes(d.abs(path), at(accessedMillis), at(modifiedMillis)), "utime", path)
}

func (d disk) copyFile(from, to string, exclusive bool) {
	check := func(err error) { d.check(err, "copyfile", from, to) }
	source, err := os.Open(d.abs(from))
	check(err)
	defer source.Close()
	info, err := source.Stat()
	check(err)
	if info.IsDir() {
		check(unix.EISDIR)
	}
	flags := os.O_WRONLY | os.O_CREATE
	if exclusive {
		flags |= os.O_EXCL
	}
	target, err := os.OpenFile(d.abs(to), flags, info.Mode())
	check(err)
	defer target.Close()
	if same, err := target.Stat(); err == nil && os.SameFile(info, same) {
		return // truncating would empty the source
	}
	check(target.Truncate(0))
	check(target.Chmod(info.Mode()))
	_, err = target.ReadFrom(source)
	check(err)
	check(target.Close())
}
