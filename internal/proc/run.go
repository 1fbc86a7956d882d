package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"primed/internal/sandbox"
)

// A Command is a script for a POSIX shell.
type Command struct {
	// Shell is the shell's path.
	Shell  string
	Script string
	Dir    string
	// Env is the whole environment.
	Env []string
	// Output gets stdout and stderr as they interleave. Its errors are ignored, and it is not used after Run returns.
	Output io.Writer
	// Sandbox is nil for a command that is not confined.
	Sandbox *sandbox.Policy
}

// bootstrap waits for the script, which comes quoted on one line of descriptor
// 3, with "$1" for each line end. If the owner dies first, read fails on the
// unfinished line and nothing runs. A pipe, unlike an argument, has no size limit.
const bootstrap = `IFS= read -r primed_script <&3 || exit; exec 3<&-; eval "primed_script=$primed_script"; shift; eval "$primed_script"`

func quote(script string) string {
	return "'" + strings.ReplaceAll(strings.ReplaceAll(script, "'", `'\''`), "\n", `'"$1"'`) + "'\n"
}

// drainTime is how long output may still arrive after the shell has exited, as from `> >(tee log)`.
const drainTime = 100 * time.Millisecond

// Run runs a command with no terminal and no input, and returns when its shell
// exits. The code is 128 plus the signal if one ended the shell. Background
// processes live on until [Scope.Close]. If ctx ends first, Run ends the whole
// tree and returns the cause.
func (s *Scope) Run(ctx context.Context, c Command) (code int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	release, err := s.hold(func() { cancel(errClosed) }, 1)
	if err != nil {
		return 0, err
	}
	defer release()

	sh, err := startShell(c)
	if err != nil {
		return 0, err
	}
	g, err := s.track(sh.cmd.Process.Pid)
	if err != nil {
		sh.abandon()
		return 0, err
	}
	defer s.adopt(g)
	if ctx.Err() != nil {
		sh.abandon()
		return 0, context.Cause(ctx)
	}

	sent, copied := make(chan struct{}), make(chan bool, 1)
	go func() {
		defer close(sent)
		_, _ = io.WriteString(sh.gate, quote(c.Script)) // if the shell has gone, its exit says why
	}()
	go func() { copied <- copyOutput(c.Output, sh.output) }()
	code, err = sh.wait(ctx, g, s.Grace)
	sh.gate.Close()
	<-sent
	_ = sh.output.SetReadDeadline(time.Now().Add(drainTime))
	if open := <-copied; open {
		_ = sh.output.SetReadDeadline(time.Time{})
		s.discard(sh.output)
	} else {
		sh.output.Close()
	}
	return code, err
}

// track identifies and records the group of a child that has not been waited for.
func (s *Scope) track(pid int) (*group, error) {
	leader, err := describe(pid)
	if err != nil {
		return nil, fmt.Errorf("identify the command's process: %w", err)
	}
	g := &group{id: pid, start: leader.start, certain: true}
	g.mark()
	if s.tracker != nil {
		if err := s.tracker.Started(g.record()); err != nil {
			return nil, fmt.Errorf("record the command before it runs: %w", err)
		}
	}
	return g, nil
}

// A shell is a started process and our ends of its pipes.
type shell struct {
	cmd          *exec.Cmd
	gate, output *os.File
}

func startShell(c Command) (*shell, error) {
	if strings.ContainsRune(c.Script, 0) {
		return nil, errors.New(`the command holds a NUL character, which a shell cannot take; write it as printf '\0'`)
	}
	// A failed start would blame the shell for this.
	if _, err := os.Stat(c.Dir); err != nil && c.Dir != "" {
		return nil, fmt.Errorf("the working folder cannot be used: %w", err)
	}
	script, gate, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer script.Close()
	output, sink, err := os.Pipe()
	if err != nil {
		gate.Close()
		return nil, err
	}
	defer sink.Close()
	name := filepath.Base(c.Shell)
	cmd := &exec.Cmd{
		Path: c.Shell, Args: []string{name, "-c", bootstrap, name, "\n"},
		Dir: c.Dir, Env: append([]string{}, c.Env...),
		Stdout: sink, Stderr: sink, ExtraFiles: []*os.File{script},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := c.Sandbox.Start(cmd); err != nil {
		gate.Close()
		output.Close()
		return nil, fmt.Errorf("start the shell: %w", err)
	}
	return &shell{cmd, gate, output}, nil
}

// abandon ends a shell that never got its script.
func (sh *shell) abandon() {
	sh.gate.Close()
	sh.output.Close()
	_ = unix.Kill(-sh.cmd.Process.Pid, unix.SIGKILL)
	_ = sh.cmd.Wait()
}

func (sh *shell) wait(ctx context.Context, g *group, grace time.Duration) (code int, err error) {
	status, err := await(ctx, sh.cmd, g, grace)
	if status.Signaled() {
		return 128 + int(status.Signal()), err
	}
	return status.ExitStatus(), err
}

// await waits for a group's leader. If ctx ends first, it ends the whole tree and returns the cause.
func await(ctx context.Context, cmd *exec.Cmd, g *group, grace time.Duration) (status syscall.WaitStatus, err error) {
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err = <-exited:
	case <-ctx.Done():
		terminate([]*group{g}, grace)
		select {
		case <-exited:
		case <-time.After(killPatience): // the goroutine collects the leader if it ever dies
		}
		return 0, context.Cause(ctx)
	}
	if cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.Sys().(syscall.WaitStatus), nil
}
