package node

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// A callError is a failed system call on up to two paths.
type callError struct {
	cause error
	call  string
	paths []string
}

func (e *callError) Error() string { return e.call + ": " + e.cause.Error() }
func (e *callError) Unwrap() error { return e.cause }

// failed names the call that cause, which may be nil, came from.
func failed(cause error, call string, paths ...string) error {
	if cause == nil {
		return nil
	}
	return &callError{cause, call, paths}
}

// A refusal is an error with one of Node's own codes.
type refusal struct{ class, code, message string }

func (e *refusal) Error() string { return e.message }

func errnoOf(err error) unix.Errno {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	switch {
	case errors.Is(err, os.ErrClosed), errors.Is(err, net.ErrClosed):
		return unix.EBADF
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return unix.ECONNRESET
	case errors.Is(err, io.ErrClosedPipe):
		return unix.EPIPE
	case os.IsTimeout(err):
		return unix.ETIMEDOUT
	}
	return unix.EIO
}

// systemError makes Node's error for one that [failed] returned, or for a [refusal].
func systemError(r *realm.Realm, cause error) *goja.Object {
	if refused, ok := errors.AsType[*refusal](cause); ok {
		return errorWith(r, refused.class, refused.message, "code", refused.code)
	}
	failure, ok := errors.AsType[*callError](cause)
	if !ok {
		return errorWith(r, "Error", cause.Error())
	}
	errno, paths := errnoOf(cause), failure.paths
	code := unix.ErrnoName(errno)
	message := fmt.Sprintf("%s: %s, %s", code, describeErrno(errno), failure.call)
	fields := []any{"errno", -int(errno), "code", code, "syscall", failure.call}
	if len(paths) > 0 {
		message, fields = fmt.Sprintf("%s '%s'", message, paths[0]), append(fields, "path", paths[0])
	}
	if len(paths) > 1 {
		message, fields = fmt.Sprintf("%s -> '%s'", message, paths[1]), append(fields, "dest", paths[1])
	}
	return errorWith(r, "Error", message, fields...)
}

// throwIf throws err, unless it is nil, as [systemError] words it.
func throwIf(r *realm.Realm, err error) {
	if err != nil {
		panic(systemError(r, err))
	}
}

// errorWith takes names and values in turn.
func errorWith(r *realm.Realm, class, message string, fields ...any) *goja.Object {
	err := r.Error(class, "%s", message)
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
