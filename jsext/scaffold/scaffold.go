// Package scaffold writes a new extension, and the typings that an editor needs for one.
//
// It never changes a file that an author has written.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"primed/schema"
)

//go:embed files
var files embed.FS

const (
	// placeholder stands for the extension's name in the files.
	placeholder = "extension_name"
	// typingsMark begins each file of typings.
	typingsMark = "// Written by `primed ext types`"
)

// New makes parent/name, which must not exist, and returns its path.
func New(parent, name string) (string, error) {
	if !regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`).MatchString(name) {
		return "", schema.Invalid.Errorf("the name %q will not do for a tool: begin with a letter, and use up to 64 letters, digits, - and _", name)
	}
	dir := filepath.Join(parent, name)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", fmt.Errorf("make the extension: %w", err)
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return "", schema.Invalid.Errorf("%s already exists; choose another name or --dir", dir)
	} else if err != nil {
		return "", fmt.Errorf("make the extension: %w", err)
	}
	_, err := write("files", dir, name)
	if err != nil {
		_ = os.RemoveAll(dir)
		return "", fmt.Errorf("make the extension: %w", err)
	}
	return dir, nil
}

// Types writes the typings into dir/types, in place of those that it wrote before, and returns their paths.
func Types(dir string) ([]string, error) {
	written, err := write("files/types", filepath.Join(dir, "types"), placeholder)
	if err != nil {
		err = fmt.Errorf("write the typings: %w", err)
	}
	return written, err
}

func write(from, to, name string) (written []string, err error) {
	err = fs.WalkDir(files, from, func(source string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, strings.TrimPrefix(source, from))
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(target, 0o777)
		}
		if old, err := os.ReadFile(target); err == nil && !bytes.Contains(old, []byte(typingsMark)) {
			return schema.Invalid.Errorf("%s is not primed's; move it, or give another --dir", target)
		}
		content, err := files.ReadFile(source)
		if err != nil {
			return err
		}
		written = append(written, target)
		return os.WriteFile(target, bytes.ReplaceAll(content, []byte(placeholder), []byte(name)), 0o666)
	})
	return written, err
}
