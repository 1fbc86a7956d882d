package node

import (
	"context"
	"os"
	"sync"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// maxDiskCalls is how many of a realm's calls may each hold a thread at once.
const maxDiskCalls = 8

// fsNatives make the calls of [diskCalls], now or off the loop. Each takes the working folder and [name, ...operands].
func fsNatives(r *realm.Realm) realm.Natives {
	files, slots := newDescriptors(r), make(chan struct{}, maxDiskCalls)
	prepare := func(call goja.FunctionCall) func() (any, error) {
		d, list := disk{files, call.Argument(0).String()}, call.Argument(1).Export().([]any)
		return func() (any, error) { return diskCalls()[list[0].(string)](d, list[1:]) }
	}
	return realm.Natives{
		"now": func(call goja.FunctionCall) goja.Value {
			result, err := prepare(call)()
			throwIf(r, err)
			return scriptValue(r, result)
		},
		"later": func(call goja.FunctionCall) goja.Value {
			run := prepare(call)
			return offload(r, nil, func(ctx context.Context) (any, error) {
				select {
				case slots <- struct{}{}:
					defer func() { <-slots }()
					return run()
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			})
		},
		"lend": func(fd int) *os.File {
			file, err := files.file(fd, "spawn")
			throwIf(r, err)
			return file
		},
		"constants": r.Object(realm.Natives{
			"O_RDONLY": unix.O_RDONLY, "O_WRONLY": unix.O_WRONLY, "O_RDWR": unix.O_RDWR, "O_CREAT": unix.O_CREAT,
			"O_EXCL": unix.O_EXCL, "O_TRUNC": unix.O_TRUNC, "O_APPEND": unix.O_APPEND, "O_SYNC": unix.O_SYNC, "O_DSYNC": unix.O_DSYNC,
			"O_DIRECTORY": unix.O_DIRECTORY, "O_NOFOLLOW": unix.O_NOFOLLOW, "O_NONBLOCK": unix.O_NONBLOCK, "O_NOCTTY": unix.O_NOCTTY,
		}),
	}
}

// operands are a call's arguments as goja exports them. One of the wrong type reads as zero.
type operands []any

func operand[T any](a operands, i int) (value T) {
	if i < len(a) {
		value, _ = a[i].(T)
	}
	return value
}

func (a operands) text(i int) string  { return operand[string](a, i) }
func (a operands) flag(i int) bool    { return operand[bool](a, i) }
func (a operands) bytes(i int) []byte { return operand[[]byte](a, i) }
func (a operands) number(i int) float64 {
	return operand[float64](a, i) + float64(operand[int64](a, i))
}
func (a operands) whole(i int) int   { return int(a.number(i)) }
func (a operands) mode(i int) uint32 { return uint32(a.whole(i)) }

type diskCall func(disk, operands) (any, error)

func onPath(name string, call func(path string, a operands) error) diskCall {
	return func(d disk, a operands) (any, error) {
		return nil, failed(uninterrupted(func() error { return call(d.abs(a.text(0)), a) }), name, a.text(0))
	}
}

func onPaths(name string, call func(from, to string, a operands) error) diskCall {
	return func(d disk, a operands) (any, error) {
		return nil, failed(call(d.abs(a.text(0)), d.abs(a.text(1)), a), name, a.text(0), a.text(1))
	}
}

func onDescriptor(name string, call func(fd int, a operands) error) diskCall {
	return func(d disk, a operands) (any, error) {
		return nil, d.control(a.whole(0), name, func(fd int) error { return call(fd, a) })
	}
}

// diskCalls are mostly single system calls, from which fs-operations.ts builds the rest. None touches the runtime.
var diskCalls = sync.OnceValue(func() map[string]diskCall {
	times := func(a operands) []unix.Timeval {
		return []unix.Timeval{unix.NsecToTimeval(int64(a.number(1)*1e3) * 1e3), unix.NsecToTimeval(int64(a.number(2)*1e3) * 1e3)}
	}
	return map[string]diskCall{
		"access":    onPath("access", func(path string, a operands) error { return unix.Access(path, a.mode(1)) }),
		"chmod":     onPath("chmod", func(path string, a operands) error { return unix.Chmod(path, a.mode(1)) }),
		"chown":     onPath("chown", func(path string, a operands) error { return unix.Chown(path, a.whole(1), a.whole(2)) }),
		"lchown":    onPath("lchown", func(path string, a operands) error { return unix.Lchown(path, a.whole(1), a.whole(2)) }),
		"mkdir":     onPath("mkdir", func(path string, a operands) error { return unix.Mkdir(path, a.mode(1)) }),
		"rmdir":     onPath("rmdir", func(path string, _ operands) error { return unix.Rmdir(path) }),
		"removeAll": onPath("rm", func(path string, _ operands) error { return os.RemoveAll(path) }),
		"unlink":    onPath("unlink", func(path string, _ operands) error { return unix.Unlink(path) }),
		"utimes":    onPath("utime", func(path string, a operands) error { return unix.Utimes(path, times(a)) }),
		"lutimes":   onPath("lutime", func(path string, a operands) error { return unix.Lutimes(path, times(a)) }),
		"rename":    onPaths("rename", func(from, to string, _ operands) error { return unix.Rename(from, to) }),
		"link":      onPaths("link", func(from, to string, _ operands) error { return unix.Link(from, to) }),
		"symlink":   onPaths("symlink", func(_, path string, a operands) error { return unix.Symlink(a.text(0), path) }),
		"copyFile":  onPaths("copyfile", func(from, to string, a operands) error { return copyFile(from, to, a.flag(2)) }),
		"fsync":     onDescriptor("fsync", func(fd int, _ operands) error { return unix.Fsync(fd) }),
		"fchmod":    onDescriptor("fchmod", func(fd int, a operands) error { return unix.Fchmod(fd, a.mode(1)) }),
		"fchown":    onDescriptor("fchown", func(fd int, a operands) error { return unix.Fchown(fd, a.whole(1), a.whole(2)) }),
		"ftruncate": onDescriptor("ftruncate", func(fd int, a operands) error { return unix.Ftruncate(fd, int64(a.number(1))) }),
		"futimes":   onDescriptor("futime", func(fd int, a operands) error { return unix.Futimes(fd, times(a)) }),
		"stat":      func(d disk, a operands) (any, error) { return d.stat(a.text(0), a.flag(1), a.flag(2)) },
		"statfs":    func(d disk, a operands) (any, error) { return d.statfs(a.text(0)) },
		"readdir":   func(d disk, a operands) (any, error) { return d.readdir(a.text(0), a.text(1)) },
		"readlink":  func(d disk, a operands) (any, error) { return d.readlink(a.text(0)) },
		"realpath":  func(d disk, a operands) (any, error) { return d.realpath(a.text(0), a.text(1)) },
		"open":      func(d disk, a operands) (any, error) { return d.open(a.text(0), a.whole(1), a.mode(2)) },
		"close":     func(d disk, a operands) (any, error) { return nil, d.close(a.whole(0)) },
		"fstat":     func(d disk, a operands) (any, error) { return d.fstat(a.whole(0)) },
		"read":      func(d disk, a operands) (any, error) { return d.read(a.whole(0), a.bytes(1), int64(a.number(2))) },
		"write":     func(d disk, a operands) (any, error) { return d.write(a.whole(0), a.bytes(1), int64(a.number(2))) },
		"readAll":   func(d disk, a operands) (any, error) { return d.readAll(a.whole(0)) },
		"readFile":  func(d disk, a operands) (any, error) { return d.readFile(a.text(0), a.whole(1)) },
		"writeFile": func(d disk, a operands) (any, error) {
			return nil, d.writeFile(a.text(0), a.whole(1), a.mode(2), a.bytes(3), a.flag(4))
		},
	}
})
