package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"primed/client"
	"primed/internal/journal"
	"primed/schema"
)

// withOwnProcess runs use with a client that needs no daemon.
func withOwnProcess(f *placeFlags, use func(context.Context, *client.Client, place) error) error {
	return withOwnStore(f, inFiles, func(ctx context.Context, c *client.Client, at place, _ journal.Store) error { return use(ctx, c, at) })
}

// withOwnStore is withOwnProcess on the sessions of any store.
func withOwnStore(f *placeFlags, named storeFlag, use func(context.Context, *client.Client, place, journal.Store) error) error {
	at, err := f.place()
	if err != nil {
		return err
	}
	store, closeStore, err := named.open(at)
	if err != nil {
		return err
	}
	defer closeStore()
	p := newProcess(at, role{store: store, defaults: schema.Defaults{SessionOptions: schema.SessionOptions{Cwd: at.cwd}}, log: zerolog.Nop()})
	defer p.abort()
	c := client.New(p.connect(), nil)
	defer c.Close()
	return use(context.Background(), c, at, store)
}

func newSessions() *cobra.Command {
	var f placeFlags
	var asJSON, subagents bool
	var cwd string
	var store storeFlag
	var limit uint
	cmd := &cobra.Command{
		Use:     "sessions",
		Short:   "List sessions, the most recently used first",
		Example: "  primed sessions --cwd . --limit 5\n  primed sessions --subagents --json",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			list := func(ctx context.Context, c *client.Client, at place) error {
				p := schema.ListParams{Limit: new(int(min(cmp.Or(limit, 10_000), 10_000))), Subagents: subagents}
				if cwd != "" {
					p.Cwd = at.env.Abs(at.cwd, cwd)
				}
				var all []schema.SessionInfo
				for info, err := range c.Sessions(ctx, p) {
					if err != nil {
						return err
					}
					if all = append(all, info); uint(len(all)) == limit {
						break
					}
				}
				if asJSON {
					return printJSON(schema.SessionList{Sessions: all})
				}
				return printSessions(all)
			}
			// Only a daemon knows which of its sessions are running.
			if store == "" {
				if err := withDaemon(&f, list); !errors.Is(err, errNoDaemon) {
					return err
				}
			}
			return withOwnStore(&f, store, func(ctx context.Context, c *client.Client, at place, _ journal.Store) error { return list(ctx, c, at) })
		},
	}
	f.register(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&cwd, "cwd", "", "list only the sessions of this `folder`")
	cmd.Flags().UintVar(&limit, "limit", 0, "list at most this many (default all)")
	cmd.Flags().BoolVar(&subagents, "subagents", false, "list subagents' sessions too")
	store.register(cmd.Flags())
	cmd.AddCommand(newPrune(), newMove())
	return cmd
}

// cell makes text fit one cell of a table.
func cell(text string) string {
	return strings.Join(strings.Fields(schema.StripEscapes(text, false)), " ")
}

func printSessions(all []schema.SessionInfo) error {
	out := bufio.NewWriter(os.Stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tUPDATED\tCOST\tFOLDER\tNAME")
	for _, s := range all {
		updated := "-"
		if at, err := time.Parse(time.RFC3339, s.UpdatedAt); err == nil {
			updated = at.Local().Format("2006-01-02 15:04")
		}
		title := cmp.Or(s.Error, s.Name, fmt.Sprintf("%.50s", s.Preview))
		if s.Parent != "" {
			title = "(for " + s.Parent + ") " + title
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t$%.2f\t%s\t%s\n", s.SessionID, s.State, updated, s.Usage.Cost, cell(s.Cwd), cell(title))
	}
	return cmp.Or(table.Flush(), out.Flush())
}
