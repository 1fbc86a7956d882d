package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"primed/schema"
)

// piSession returns the file that pi keeps in the agent folder for the session with this id, or
// with no id for the one most recently used in cwd. It returns "" if there is none.
func (p place) piSession(id, cwd string) (path string) {
	root, pattern := filepath.Join(string(p.agentDir), "sessions"), "*/*_"+id+".jsonl"
	if id == "" {
		folder := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(cwd, "/"))
		root, pattern = filepath.Join(root, "--"+folder+"--"), "*.jsonl"
	}
	names, _ := fs.Glob(os.DirFS(root), pattern) // an id has no pattern's characters
	var latest time.Time
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.Size() > 0 && !info.ModTime().Before(latest) {
			path, latest = filepath.Join(root, name), info.ModTime()
		}
	}
	return path
}

// refusePackageCommand keeps such as "install npm:kit" from going to a model, which has a shell to act on it.
func refusePackageCommand(args []string) error {
	isSource := func(arg string) bool {
		return !strings.Contains(arg, " ") && (strings.HasPrefix(arg, "npm:") || strings.HasPrefix(arg, "git:"))
	}
	if slices.Contains([]string{"install", "remove", "uninstall", "update"}, args[0]) && len(args) == 2 && isSource(args[1]) {
		return schema.Invalid.Errorf("unknown command %q; primed manages no packages, but loads those of `pi install`; %s", args[0], promptRemedy)
	}
	return nil
}
