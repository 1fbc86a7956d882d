package netns

import (
	"errors"
	"os/exec"
)

// Isolate fails.
func Isolate(*exec.Cmd) error { return RaiseLoopback() }

// RaiseLoopback fails.
func RaiseLoopback() error { return errors.New("macOS has no network namespaces") }
