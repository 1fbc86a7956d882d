package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"primed/schema"
)

// The trust list is a folder with one file for each project, so that changing
// it needs no lock. The file holds the project's path, for people to read.
func (a AgentDir) trustFile(p Project) string {
	return a.State("trusted", PathKey(p.Root))
}

// Trust puts a project on the trust list.
func (a AgentDir) Trust(p Project) error {
	path := a.trustFile(p)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, []byte(RealPath(p.Root)+"\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("trust %s: %w", p.Root, err)
	}
	return nil
}

// Revoke takes a project off the trust list, and reports whether it was on it.
func (a AgentDir) Revoke(p Project) (bool, error) {
	err := os.Remove(a.trustFile(p))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Trusts reports whether a project is on the trust list.
func (a AgentDir) Trusts(p Project) bool {
	_, err := os.Stat(a.trustFile(p))
	return err == nil
}

// Admit says whether a project's agent folder may be used. The user's choice
// decides, and then the trust list. With neither, a folder that could run code
// or redirect a key is refused, and any other is left out.
func (a AgentDir) Admit(p Project, choice *bool) (bool, error) {
	if p.Dir == "" {
		return false, nil
	}
	if choice != nil {
		return *choice, nil
	}
	if a.Trusts(p) {
		return true, nil
	}
	if found := p.sensitive(); len(found) > 0 {
		return false, schema.Untrusted.Errorf("the project is not trusted: %s has %s%s", p.Dir, strings.Join(found, " and "), schema.TrustRemedy)
	}
	return false, nil
}

func (p Project) sensitive() []string {
	var found []string
	extensions, _ := os.ReadDir(filepath.Join(p.Dir, "extensions"))
	if slices.ContainsFunc(extensions, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }) {
		found = append(found, "extensions")
	}
	for _, name := range []string{"mcp.json", "settings.json"} {
		if _, err := os.Lstat(filepath.Join(p.Dir, name)); err == nil {
			found = append(found, name)
		}
	}
	return found
}
