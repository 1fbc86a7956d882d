package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"primed/client"
	"primed/rpc"
	"primed/schema"
)

const (
	// startPatience is how long a daemon gets to open its socket.
	startPatience = 10 * time.Second
	// maxLogBytes is the size past which a new daemon's log starts afresh.
	maxLogBytes = 8 << 20
)

var errNoDaemon = errors.New("no daemon is running")

func dialDaemon(at place) (*net.UnixConn, error) {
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
	conn, err := dialDaemon(at)
	if err != nil {
		return err
	}
	c := client.New(conn, nil)
	defer c.Close()
	return use(context.Background(), c, at)
}

// reachDaemon connects to the daemon, and starts one if none runs. Of several
// that are started together one wins the socket, and all callers reach that one.
func reachDaemon(ctx context.Context, at place) (*net.UnixConn, error) {
	conn, err := dialDaemon(at)
	if !errors.Is(err, errNoDaemon) {
		if err != nil {
			err = schema.Invalid.Errorf("--connect: %w", err)
		}
		return conn, err
	}
	logPath := at.agentDir.State("daemon.log")
	exited, err := startDaemon(at, logPath)
	if err != nil {
		return nil, schema.Invalid.Errorf("start the daemon: %w", err)
	}
	deadline := time.After(startPatience)
	for {
		if conn, err := dialDaemon(at); !errors.Is(err, errNoDaemon) {
			return conn, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-exited: // it failed, or lost to one that is about to listen
			exited, deadline = nil, time.After(time.Second)
		case <-deadline:
			return nil, schema.Invalid.Errorf("the daemon did not start on %s; see %s", at.socket(), logPath)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func startDaemon(at place, logPath string) (exited <-chan struct{}, err error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(at.agentDir.State(), 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Stat(logPath); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(logPath, logPath+".old")
	}
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(binary, "serve", "--agent-dir", string(at.agentDir), "--socket", at.socket())
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(done)
	}()
	return done, nil
}
