// Command launch runs a program and writes what it cost to descriptor 3: wall
// and CPU time in nanoseconds, and peak memory in bytes.
//
// Linux counts a parent's peak memory as its child's too, so the parent of a
// measured program must be smaller than it. The benchmark is not; this is.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

const reportDescriptor = 3

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: launch PROGRAM [ARGUMENT...] 3>REPORT")
		os.Exit(2)
	}
	if err := launch(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "launch:", err)
		os.Exit(1)
	}
}

func launch(program string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	syscall.CloseOnExec(reportDescriptor)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// The first start in a Go process also starts a child that probes the kernel. This keeps that out of the time.
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Release()
	}
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	wall, state := time.Since(began), cmd.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	_, err := fmt.Fprintf(os.NewFile(reportDescriptor, "report"), "%d %d %d\n", wall, state.UserTime()+state.SystemTime(), peak)
	return err
}
