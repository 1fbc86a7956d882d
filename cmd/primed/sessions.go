package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"primed/client"
	"primed/modes/attach"
	"primed/schema"
)

// withOwnProcess runs use with a client that needs no daemon.
func withOwnProcess(f *placeFlags, use func(context.Context, *client.Client, place) error) error {
	at, err := f.place()
	if err != nil {
		return err
	}
	p := newProcess(at, role{defaults: schema.Defaults{SessionOptions: schema.SessionOptions{Cwd: at.cwd}}, log: zerolog.Nop()})
	defer p.abort()
	c := client.New(p.connect(), nil)
	defer c.Close()
	return use(context.Background(), c, at)
}

func newSessions() *cobra.Command {
	var f placeFlags
	var asJSON bool
	var cwd string
	var limit uint
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List sessions, the most recently used first",
		Args:  takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			list := func(ctx context.Context, c *client.Client, at place) error {
				p := schema.ListParams{Limit: new(int(min(cmp.Or(limit, 10_000), 10_000)))}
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
			if err := withDaemon(&f, list); !errors.Is(err, errNoDaemon) {
				return err
			}
			return withOwnProcess(&f, list)
		},
	}
	f.register(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&cwd, "cwd", "", "list only the sessions of this `folder`")
	cmd.Flags().UintVar(&limit, "limit", 0, "list at most this many (default all)")
	cmd.AddCommand(newPrune())
	return cmd
}

func printSessions(all []schema.SessionInfo) error {
	out := bufio.NewWriter(os.Stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	cell := func(text string) string { return attach.Printable(strings.Join(strings.Fields(text), " ")) }
	fmt.Fprintln(table, "ID\tSTATE\tUPDATED\tCOST\tFOLDER\tNAME")
	for _, s := range all {
		updated := "-"
		if at, err := time.Parse(time.RFC3339, s.UpdatedAt); err == nil {
			updated = at.Local().Format("2006-01-02 15:04")
		}
		title := cmp.Or(s.Error, s.Name, fmt.Sprintf("%.50s", s.Preview))
		fmt.Fprintf(table, "%s\t%s\t%s\t$%.2f\t%s\t%s\n", s.SessionID, s.State, updated, s.Usage.Cost, cell(s.Cwd), cell(title))
	}
	return cmp.Or(table.Flush(), out.Flush())
}

func newPrune() *cobra.Command {
	var f placeFlags
	var olderThan string
	var dryRun bool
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
			return withOwnProcess(&f, func(ctx context.Context, c *client.Client, _ place) error {
				return prune(ctx, c, time.Now().Add(-age), dryRun)
			})
		},
	}
	f.registerAgentDir(cmd.Flags())
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the `age` since last use, such as 30d or 12h")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print what would be deleted")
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

// prune keeps a session that a process has open, and one whose age cannot be read.
func prune(ctx context.Context, c *client.Client, before time.Time, dryRun bool) error {
	verb, count := "deleted", 0
	if dryRun {
		verb = "would delete"
	}
	for info, err := range c.Sessions(ctx, schema.ListParams{Limit: new(10_000)}) {
		if err != nil {
			return err
		}
		if info.Error != "" {
			warn(fmt.Sprintf("kept %s: %s", info.SessionID, info.Error))
			continue
		}
		if updated, err := time.Parse(time.RFC3339, info.UpdatedAt); err != nil || updated.After(before) {
			continue
		}
		if !dryRun {
			err = c.Delete(ctx, info.SessionID)
		}
		switch schema.KindOf(err) {
		case schema.InUse:
			warn(fmt.Sprintf("kept %s: it is in use", info.SessionID))
		case schema.NotFound:
		default:
			if err != nil {
				return err
			}
			fmt.Println(verb, info.SessionID)
			count++
		}
	}
	_, err := fmt.Printf("%s %d in all\n", verb, count)
	return err
}
