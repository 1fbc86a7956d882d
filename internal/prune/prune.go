// Package prune deletes old sessions with their spill files.
//
// It keeps one that is damaged, that a process has open, or whose runs a daemon has yet to finish.
package prune

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"primed/internal/journal"
	"primed/schema"
)

// Sessions lists and deletes the sessions of a store, as a client does.
type Sessions interface {
	Sessions(context.Context, schema.ListParams) iter.Seq2[schema.SessionInfo, error]
	Delete(ctx context.Context, id string) error
}

// A Pass goes over the sessions that were last used before a time.
type Pass struct {
	Sessions Sessions
	Store    journal.Store
	SpillDir string
	Before   time.Time
	DryRun   bool
}

// Run tells of each old session as it goes: with nil if it is deleted, or would be, and otherwise with why it is kept.
func (p Pass) Run(ctx context.Context, tell func(id string, kept error)) error {
	for info, err := range p.Sessions.Sessions(ctx, schema.ListParams{Limit: new(10_000), Subagents: true}) {
		if err != nil {
			return err
		}
		if info.Parent != "" && journal.Has(p.Store, info.Parent) {
			continue // it goes with its parent
		}
		if updated, err := time.Parse(time.RFC3339, info.UpdatedAt); info.Error == "" && (err != nil || updated.After(p.Before)) {
			continue
		}
		if err := p.remove(ctx, info); schema.KindOf(err) != schema.NotFound {
			tell(info.SessionID, err)
		}
	}
	if files, ok := p.Store.(*journal.Files); ok && !p.DryRun {
		p.sweep(files)
	}
	return nil
}

// remove deletes a session, unless it is damaged, a daemon has yet to finish one of its runs, or a process has it open.
func (p Pass) remove(ctx context.Context, info schema.SessionInfo) error {
	id, owed := info.SessionID, map[string]bool{}
	for e, err := range journal.Read(p.Store, id, 0) {
		if err != nil {
			return err
		}
		var prompt schema.Prompt
		if e.Kind() == schema.EntryRunEnd {
			delete(owed, e.RunID)
		} else if e.Kind() == schema.EntryPrompt && schema.Unmarshal(e.Data, &prompt) == nil && prompt.Durable {
			owed[e.RunID] = true
		}
	}
	if len(owed) > 0 && info.Parent == "" { // nobody finishes those of a subagent that has lost its parent
		return errors.New("a daemon has yet to finish its runs")
	}
	if p.DryRun {
		return nil
	}
	err := p.Sessions.Delete(ctx, id)
	if schema.KindOf(err) == schema.InUse {
		return errors.New("it is in use")
	}
	return err
}

// sweep removes the old spill folders of sessions whose files were removed by hand.
func (p Pass) sweep(files *journal.Files) {
	folders, _ := os.ReadDir(p.SpillDir)
	for _, folder := range folders {
		_, absent := os.Stat(files.Path(folder.Name()))
		if info, err := folder.Info(); err == nil && errors.Is(absent, fs.ErrNotExist) && info.ModTime().Before(p.Before) {
			_ = os.RemoveAll(filepath.Join(p.SpillDir, folder.Name()))
		}
	}
}
