package node

import (
	"errors"
	"fmt"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// systemError makes Node's error for a failed system call on up to two paths.
func systemError(r *realm.Realm, cause error, call string, paths ...string) *goja.Object {
	errno, ok := errors.AsType[unix.Errno](cause)
	if !ok {
		errno = unix.EIO
	}
	code := unix.ErrnoName(errno)
	message := fmt.Sprintf("%s: %s, %s", code, describeErrno(errno), call)
	fields := []any{"errno", -int(errno), "code", code, "syscall", call}
	if len(paths) > 0 {
		message, fields = fmt.Sprintf("%s '%s'", message, paths[0]), append(fields, "path", paths[0])
	}
	if len(paths) > 1 {
		message, fields = fmt.Sprintf("%s -> '%s'", message, paths[1]), append(fields, "dest", paths[1])
	}
	err := r.Error("Error", "%s", message)
	for ; len(fields) > 0; fields = fields[2:] {
		_ = err.Set(fields[0].(string), fields[1]) // a new error takes any property
	}
	return err
}

// describeErrno uses libuv's words where they differ from the system's.
func describeErrno(errno unix.Errno) string {
	switch errno {
	case unix.EEXIST:
		return "file already exists"
	case unix.EISDIR:
		return "illegal operation on a directory"
	case unix.ELOOP:
		return "too many symbolic links encountered"
	case unix.ENAMETOOLONG:
		return "name too long"
	case unix.EXDEV:
		return "cross-device link not permitted"
	case unix.EBUSY:
		return "resource busy or locked"
	case unix.EIO:
		return "i/o error"
	}
	return errno.Error()
}
