// Command release builds primed's archives, Debian packages and their checksums into dist/:
//
//	go -C release run . [OS/ARCH...]
//
// The same source and version of Go give the same bytes, on any machine and at any time.
// It is a module of its own, so that nFPM is no dependency of primed.
package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	if err := release("..", os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// release replaces dist/ in the source tree, unless a build fails. No names means every target.
func release(root string, names []string) error {
	targets, err := chooseTargets(names)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "primed-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b := builder{root, scratch}
	common, err := b.describe()
	if err != nil {
		return err
	}
	made := map[string][]byte{}
	for _, t := range targets {
		if err := b.pack(t, common, made); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
	}
	return publish(filepath.Join(root, "dist"), made)
}

// pack adds a target's packages to made, by their file names.
func (b builder) pack(t target, c contents, made map[string][]byte) error {
	path, err := b.compile(t)
	if err != nil {
		return err
	}
	if c.binary, err = os.ReadFile(path); err != nil {
		return err
	}
	if c.notices, err = b.notices(t); err != nil {
		return err
	}
	name := fmt.Sprintf("primed_%s_%s_%s", c.version, t.os(), t.arch())
	if made[name+".tar.gz"], err = archive(name, c); err != nil || t.os() != "linux" {
		return err
	}
	made[name+".deb"], err = debian(t.arch(), c, b.scratch)
	return err
}

func publish(dist string, made map[string][]byte) error {
	if err := os.RemoveAll(dist); err != nil {
		return err
	}
	if err := os.Mkdir(dist, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, name := range slices.Sorted(maps.Keys(made)) {
		if err := os.WriteFile(filepath.Join(dist, name), made[name], 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(made[name]), name)
		fmt.Println("dist/" + name)
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), []byte(sums.String()), 0o644)
}
