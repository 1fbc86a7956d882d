//go:build linux

// Package interop compares primed with programs that others wrote: pi, its
// example extensions, community packages and Node.js.
//
// They are installed from npm with no install scripts. They run with a scratch
// home and an empty environment, in a network namespace that has only loopback.
package interop

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"primed/bench/netns"
)

// installedVariable holds the folder with node_modules, in the copy of the test that runs in the namespace.
const installedVariable = "PRIMED_INTEROP_INSTALLED"

func installed(path ...string) string {
	return filepath.Join(os.Getenv(installedVariable), "node_modules", filepath.Join(path...))
}

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if os.Getenv(installedVariable) == "" {
		err = prepareAndIsolate()
	} else if err = netns.RaiseLoopback(); err == nil {
		os.Exit(m.Run())
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(dir string, command ...string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %s\n%s", strings.Join(command, " "), err.Error(), out)
	}
	return nil
}

func prepareAndIsolate() error {
	version, _ := exec.Command("node", "-p", "parseInt(process.versions.node)").Output()
	if major, _ := strconv.Atoi(strings.TrimSpace(string(version))); major != 22 {
		return fmt.Errorf("these tests need Node.js 22 on the PATH, and found %q", version)
	}
	dir, err := install()
	if err != nil {
		return err
	}
	bin, err := os.MkdirTemp("", "interop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if err := run("..", "go", "build", "-o", bin, "./cmd/primed"); err != nil {
		return err
	}
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Env = []string{installedVariable + "=" + dir, "PATH=" + bin + ":" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := netns.Isolate(cmd); err != nil {
		return err
	}
	return cmd.Run()
}

// install returns a cache folder that has the lock file's packages.
func install() (string, error) {
	lock, err := os.ReadFile("package-lock.json")
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(err, cacheErr); err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "primed-interop", fmt.Sprintf("%.8x", sha256.Sum256(lock)))
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), run(".", "cp", "package.json", "package-lock.json", ".npmrc", dir)); err != nil {
		return "", err
	}
	if err := run(dir, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"); err != nil {
		return "", err
	}
	return dir, os.WriteFile(done, nil, 0o644)
}
