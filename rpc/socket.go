package rpc

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"primed/schema"
)

// MaxSocketPath is the length of the longest socket path that both Linux and macOS take.
const MaxSocketPath = 103

// A Listener accepts this user's connections on a Unix socket.
type Listener struct {
	socket *net.UnixListener
	lock   *os.File
}

// Listen claims the socket at path. A kernel lock on a file beside it decides
// between listeners that start together, and tells a live socket from a stale one.
func Listen(path string) (*Listener, error) {
	if len(path) > MaxSocketPath {
		return nil, schema.Invalid.Errorf("listen on %s: a socket's path may have at most %d bytes", path, MaxSocketPath)
	}
	lock, err := claim(path)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	socket, err := bind(path)
	if err != nil {
		lock.Close()
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	return &Listener{socket: socket, lock: lock}, nil
}

func claim(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, schema.Invalid.Errorf("it exists and is not a socket")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, schema.InUse.Errorf("in use by another daemon; end it with primed stop, or choose another --socket")
		}
		return nil, err
	}
	return lock, nil
}

func bind(path string) (*net.UnixListener, error) {
	if other, err := net.Dial("unix", path); err == nil {
		other.Close()
		return nil, schema.InUse.Errorf("in use by another program; choose another --socket")
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

// Accept returns the next connection from this user, and hangs up on any other.
func (l *Listener) Accept() (*net.UnixConn, error) {
	for {
		conn, err := l.socket.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if checkPeer(conn) == nil {
			return conn, nil
		}
		conn.Close()
	}
}

// Close removes the socket and frees its path for the next listener.
func (l *Listener) Close() error {
	return errors.Join(l.socket.Close(), l.lock.Close())
}

// Dial connects to a socket that this user listens on. Callers send keys over it, so another user's is refused.
func Dial(path string) (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := checkPeer(conn); err != nil {
		conn.Close()
		return nil, fmt.Errorf("connect to %s: %w", path, err)
	}
	return conn, nil
}

func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var uid uint32
	if controlErr := raw.Control(func(fd uintptr) { uid, err = peerUID(int(fd)) }); controlErr != nil || err != nil {
		return errors.Join(controlErr, err)
	}
	if int(uid) != os.Geteuid() {
		return fmt.Errorf("the other end belongs to user %d", uid)
	}
	return nil
}
