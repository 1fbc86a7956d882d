package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"primed/client"
	"primed/internal/journal"
	"primed/schema"
)

func newPrune() *cobra.Command {
	var f placeFlags
	var olderThan string
	var p pruning
	var store storeFlag
	cmd := &cobra.Command{
		Use:     "prune --older-than AGE",
		Short:   "Delete sessions that have not been used for a while, with their spill files",
		Example: "  primed sessions prune --older-than 30d",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			age, err := parseAge(olderThan)
			if err != nil {
				return err
			}
			return withOwnStore(&f, store, func(ctx context.Context, c *client.Client, at place, opened journal.Store) error {
				p.client, p.store, p.before = c, opened, time.Now().Add(-age)
				return p.run(ctx, at.agentDir.State("spill"))
			})
		},
	}
	f.registerAgentDir(cmd.Flags())
	store.register(cmd.Flags())
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the `age` since last use, such as 30d or 12h")
	cmd.Flags().BoolVar(&p.dryRun, "dry-run", false, "only print what would be deleted")
	cmd.Flags().BoolVar(&p.asJSON, "json", false, "print JSON")
	return cmd
}

// parseAge reads a Go duration, or a number of days.
func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days float64
		days, err = strconv.ParseFloat(number, 64)
		if err == nil {
			age, err = time.ParseDuration(fmt.Sprintf("%fh", days*24))
		}
	}
	if err != nil || age < 0 {
		return 0, schema.Invalid.Errorf("--older-than needs an age such as 30d or 12h, not %q", text)
	}
	return age, nil
}

// A pruning is one pass over the stored sessions. Its exported fields are its report.
type pruning struct {
	Deleted []string      `json:"deleted"`
	Kept    []keptSession `json:"kept"`

	client         *client.Client
	store          journal.Store
	before         time.Time
	dryRun, asJSON bool
}

type keptSession struct {
	SessionID string `json:"sessionId"`
	Reason    string `json:"reason"`
}

func (p *pruning) run(ctx context.Context, spillDir string) error {
	verb := "deleted"
	if p.dryRun {
		verb = "would delete"
	}
	for info, err := range p.client.Sessions(ctx, schema.ListParams{Limit: new(10_000), Subagents: true}) {
		if err != nil {
			return err
		}
		if info.Parent != "" && journal.Has(p.store, info.Parent) {
			continue // it goes with its parent
		}
		if updated, err := time.Parse(time.RFC3339, info.UpdatedAt); info.Error == "" && (err != nil || updated.After(p.before)) {
			continue
		}
		if err := p.remove(ctx, info); schema.KindOf(err) == schema.NotFound {
			continue
		} else if err != nil {
			p.Kept = append(p.Kept, keptSession{info.SessionID, err.Error()})
			warn(fmt.Sprintf("kept %s: %s", info.SessionID, err))
			continue
		}
		if p.Deleted = append(p.Deleted, info.SessionID); !p.asJSON {
			fmt.Println(verb, info.SessionID)
		}
	}
	if files, ok := p.store.(*journal.Files); ok && !p.dryRun {
		p.sweep(files, spillDir)
	}
	if p.asJSON {
		return printJSON(p)
	}
	_, err := fmt.Printf("%s %d in all\n", verb, len(p.Deleted))
	return err
}

// remove deletes a session, unless it is damaged, a daemon has yet to finish one of its runs, or a process has it open.
func (p *pruning) remove(ctx context.Context, info schema.SessionInfo) error {
	id, owed := info.SessionID, map[string]bool{}
	for e, err := range journal.Read(p.store, id, 0) {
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
	if p.dryRun {
		return nil
	}
	err := p.client.Delete(ctx, id)
	if schema.KindOf(err) == schema.InUse {
		return errors.New("it is in use")
	}
	return err
}

// sweep removes the old spill folders of sessions whose files were removed by hand.
func (p *pruning) sweep(files *journal.Files, spillDir string) {
	folders, _ := os.ReadDir(spillDir)
	for _, folder := range folders {
		_, absent := os.Stat(files.Path(folder.Name()))
		if info, err := folder.Info(); err == nil && errors.Is(absent, fs.ErrNotExist) && info.ModTime().Before(p.before) {
			_ = os.RemoveAll(filepath.Join(spillDir, folder.Name()))
		}
	}
}
