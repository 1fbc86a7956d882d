// Package pifolder finds the sessions that pi keeps in an agent folder. It only reads.
package pifolder

import (
	"bufio"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"primed/internal/config"
	"primed/schema"
)

// A Session is one of pi's files, which are named TIME_ID.jsonl, in a folder for each working folder.
type Session struct {
	ID, Path string
	Updated  time.Time
}

// Find returns the file of the session with this id, or "".
func Find(dir config.AgentDir, id string) string {
	if schema.CheckSessionID(id) != nil { // an id has no pattern's characters
		return ""
	}
	return first(matching(dir, "", "*/*_"+id+".jsonl"))
}

// Latest returns the file of the session most recently used in cwd, or "".
func Latest(dir config.AgentDir, cwd string) string { return first(List(dir, cwd)) }

// List returns the sessions of cwd, or with none those of every folder, the most recently used first.
func List(dir config.AgentDir, cwd string) []Session {
	if cwd == "" {
		return matching(dir, "", "*/*.jsonl")
	}
	folder := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(config.RealPath(cwd), "/"))
	return matching(dir, "--"+folder+"--", "*.jsonl")
}

func first(sessions []Session) string {
	if len(sessions) == 0 {
		return ""
	}
	return sessions[0].Path
}

func matching(dir config.AgentDir, folder, pattern string) (found []Session) {
	root := filepath.Join(string(dir), "sessions", folder)
	names, _ := fs.Glob(os.DirFS(root), pattern)
	for _, name := range names {
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			_, id, _ := strings.Cut(strings.TrimSuffix(filepath.Base(name), ".jsonl"), "_")
			found = append(found, Session{id, path, info.ModTime()})
		}
	}
	slices.SortFunc(found, func(a, b Session) int { return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.Path, a.Path)) })
	return found
}

// Opening returns the working folder and the first prompt, as far as the file's first megabyte tells them.
func (s Session) Opening() (cwd, prompt string) {
	file, err := os.Open(s.Path)
	if err != nil {
		return "", ""
	}
	defer file.Close()
	const enough = 1 << 20
	lines := bufio.NewScanner(io.LimitReader(file, enough))
	for lines.Buffer(nil, enough+1); lines.Scan(); {
		switch entry := gjson.ParseBytes(lines.Bytes()); {
		case entry.Get("type").Str == "session":
			cwd = entry.Get("cwd").Str
		case entry.Get("message.role").Str == "user":
			content := entry.Get("message.content")
			return cwd, cmp.Or(content.Str, content.Get(`#(type=="text").text`).Str)
		}
	}
	return cwd, ""
}
