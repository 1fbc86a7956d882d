package main

import (
	"errors"
	"os/exec"
)

func isolate(*exec.Cmd) error { return raiseLoopback() }

func raiseLoopback() error { return errors.New("macOS has no network namespaces") }
