package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"primed/client"
	"primed/rpc"
	"primed/schema"
)

const (
	// startPatience is how long a daemon gets to open its socket.
	startPatience = 10 * time.Second
	// rivalPatience is how long it gets between claiming the socket and listening.
	rivalPatience = 500 * time.Millisecond
	// maxLogBytes is the size past which a new daemon's log starts afresh.
	maxLogBytes = 8 << 20
)

var errNoDaemon = errors.New("no daemon is running")

func dialDaemon(at place) (*net.UnixConn, error) {
	if len(at.socket()) > rpc.MaxSocketPath {
		return nil, schema.Invalid.Errorf("--socket %s: a socket's path may have at most %d bytes", at.socket(), rpc.MaxSocketPath)
	}
	conn, err := rpc.Dial(at.socket())
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w on %s", errNoDaemon, at.socket())
	}
	return conn, err
}

// withDaemon runs use with a client of the running daemon.
func withDaemon(f *placeFlags, use func(context.Context, *client.Client, place) error) error {
	at, err := f.place()
	if err != nil {
		return err
	}
	return useDaemon(at, use)
}

func useDaemon(at place, use func(context.Context, *client.Client, place) error) error {
	conn, err := dialDaemon(at)
	if err != nil {
		return err
	}
	c := client.New(conn, nil)
	defer c.Close()
	return use(context.Background(), c, at)
}

// reachDaemon connects to the daemon, and starts one if none runs.
func reachDaemon(ctx context.Context, at place) (*net.UnixConn, error) {
	conn, err := dialDaemon(at)
	if errors.Is(err, errNoDaemon) {
		conn, err = awaitDaemon(ctx, at)
	}
	if err != nil && ctx.Err() == nil {
		err = schema.Invalid.Errorf("--connect: %w", err)
	}
	return conn, err
}

// awaitDaemon starts a daemon, unless another caller is doing so. If each caller
// started its own, a slow one could come up after the first had been stopped.
func awaitDaemon(ctx context.Context, at place) (*net.UnixConn, error) {
	if err := os.MkdirAll(at.agentDir.State(), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(at.agentDir.State("start.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var exited <-chan error
	failure := fmt.Errorf("no daemon began to listen on %s; see %s", at.socket(), at.daemonLog())
	for starting, deadline := false, time.After(startPatience); ; {
		myTurn := !starting && syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
		if conn, err := dialDaemon(at); !errors.Is(err, errNoDaemon) {
			return conn, err
		}
		if myTurn {
			if exited, err = startDaemon(at); err != nil {
				return nil, fmt.Errorf("start the daemon: %w", err)
			}
			starting = true
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case failure = <-exited: // it may have lost to one that was started by hand
			deadline = time.After(rivalPatience)
		case <-deadline:
			return nil, failure
		case <-time.After(time.Millisecond):
		}
	}
}

func (p place) daemonLog() string { return p.agentDir.State("daemon.log") }

// startDaemon starts one that outlives the caller and its terminal. If that exits, the channel says why.
func startDaemon(at place) (<-chan error, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(at.daemonLog()); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(at.daemonLog(), at.daemonLog()+".old")
	}
	log, err := os.OpenFile(at.daemonLog(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	withholdDescriptors()
	cmd := exec.Command(binary, "serve", "--agent-dir", string(at.agentDir), "--socket", at.socket())
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		_ = cmd.Wait()
		text, _ := os.ReadFile(at.daemonLog())
		text = bytes.TrimSpace(text)
		lastLine := bytes.TrimPrefix(text[bytes.LastIndexByte(text, '\n')+1:], []byte("primed: "))
		exited <- fmt.Errorf("the daemon did not start: %.500s; see %s", lastLine, at.daemonLog())
	}()
	return exited, nil
}

// withholdDescriptors keeps from children what this process was handed beside
// stdio. A daemon would hold a caller's pipe open, or its flock, for ever.
func withholdDescriptors() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
