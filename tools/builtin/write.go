package builtin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"primed/internal/secret"
	"primed/schema"
	"primed/tools"
)

type writeArguments struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (c *Config) write(ctx context.Context, a writeArguments, _ tools.Call) (schema.ToolResult, error) {
	if strings.HasSuffix(a.Path, "/") {
		return schema.ToolResult{}, failure("write", a.Path, errors.New("the path names a folder, not a file"))
	}
	if len(secret.MasksIn(a.Path)) > 0 {
		return schema.ToolResult{}, failure("write", a.Path, errors.New("a mask stands for part of the path; give it relative to the working folder"))
	}
	path := c.Env.Abs(c.Cwd, a.Path)
	var old document
	unread := errors.New("too large for a diff")
	err := c.change(ctx, path, true, func(load func() (document, error)) ([]byte, error) {
		present := sync.OnceValue(func() string {
			old, unread = load() // a file that cannot be read has no mask to keep
			return old.text
		})
		if info, err := os.Stat(path); err != nil || info.Size() <= maxDiffBytes {
			present()
		}
		return schema.Bytes(a.Content), addedMask(a.Content, present)
	})
	if err != nil {
		return schema.ToolResult{}, failure("write", path, err)
	}
	result := schema.ToolResult{Content: schema.Text(fmt.Sprintf("Wrote %s to %s.", counted(len(a.Content), "byte"), a.Path))}
	switch {
	case c.Elsewhere != nil: // the old content is not known
	case unread != nil && !errors.Is(unread, fs.ErrNotExist) || old.isBinary() || max(len(old.text), len(a.Content)) > maxDiffBytes:
		result.Details = schema.MustMarshal(changeDetails{Path: path, DiffCut: true})
	default:
		result.Details = schema.MustMarshal(c.describe(a.Path, old.text, udiff.Lines(old.text, a.Content)))
	}
	return result, nil
}
