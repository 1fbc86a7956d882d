package main

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A target is a platform, written OS/ARCH.
type target string

const host = target(runtime.GOOS + "/" + runtime.GOARCH)

func (t target) os() string   { return filepath.Dir(string(t)) }
func (t target) arch() string { return filepath.Base(string(t)) }

func chooseTargets(names []string) ([]target, error) {
	known := []target{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}
	if len(names) == 0 {
		return known, nil
	}
	var chosen []target
	for _, name := range names {
		if !slices.Contains(known, target(name)) {
			return nil, fmt.Errorf("unknown target %q; give any of %s, or none for all", name, known)
		}
		chosen = append(chosen, target(name))
	}
	return chosen, nil
}

// A builder compiles the source tree at root into scratch.
type builder struct{ root, scratch string }

// goFor runs the go command with none of the caller's settings that would change a binary.
func (b builder) goFor(t target, args ...string) (string, error) {
	cmd := exec.Command("go", append([]string{"-C", b.root}, args...)...)
	cmd.Env = append(os.Environ(), "GOOS="+t.os(), "GOARCH="+t.arch(), "CGO_ENABLED=0", "GOFLAGS=-trimpath",
		"GOAMD64=v1", "GOARM64=v8.0", "GOEXPERIMENT=", "GOWORK=off")
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(text), nil
}

// compile returns the binary's path. Asked again, the go command finds it up to date.
func (b builder) compile(t target) (string, error) {
	path := filepath.Join(b.scratch, t.os(), t.arch(), "primed")
	_, err := b.goFor(t, "build", "-ldflags=-s -w", "-o", path, "./cmd/primed")
	return path, err
}

// contents are what a package holds.
type contents struct {
	version string
	// time is the commit's, and every file's.
	time time.Time
	// pages are the manual's by file name, and completions the scripts by shell.
	pages, completions map[string][]byte
	unit               []byte
	binary, notices    []byte
}

// describe returns the contents that all targets share. The host's binary tells most of them.
func (b builder) describe() (c contents, err error) {
	binary, err := b.compile(host)
	if err != nil {
		return c, err
	}
	if c.version, c.time, err = stampOf(binary); err != nil {
		return c, err
	}
	c.pages, c.completions = map[string][]byte{}, map[string][]byte{}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		script, err := output(exec.Command(binary, "completion", shell))
		if err != nil {
			return c, err
		}
		c.completions[shell] = []byte(script)
	}
	if c.unit, err = os.ReadFile(filepath.Join(b.root, "release", "primed.service")); err != nil {
		return c, err
	}
	return c, c.addPages(binary, nil, "")
}

// stampOf returns the version and the commit's time that Go put into a binary. Outside a repository it puts neither.
func stampOf(binary string) (version string, committed time.Time, err error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", committed, err
	}
	version, committed = "0.0.0-devel", time.Unix(0, 0).UTC()
	if number, ok := strings.CutPrefix(info.Main.Version, "v"); ok {
		version = number
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			committed, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return version, committed, err
}
