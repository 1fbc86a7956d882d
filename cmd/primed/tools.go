package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"primed/client"
	"primed/modes/progress"
	"primed/schema"
)

func newTools(added *extensionFlags) *cobra.Command {
	f := sessionFlags{added: added}
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "tools",
		Short:   "List the tools that a session with these flags has, and where each comes from",
		Example: "  primed tools\n  primed tools -e deploy.ts --tools -bash",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			list, err := f.listTools()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(schema.ToolList{Tools: list})
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "TOOL\tSTATE\tSOURCE")
			for _, tool := range list {
				fmt.Fprintf(table, "%s\t%s\t%s\n", cell(tool.Name), tool.State, cell(tool.Source))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with descriptions and parameters")
	f.register(cmd.Flags())
	return cmd
}

// listTools asks a session that stores nothing.
func (f *sessionFlags) listTools() ([]schema.ListedTool, error) {
	at, err := f.withoutState(f.place())
	if err != nil {
		return nil, err
	}
	defaults, err := f.defaults(at)
	if err != nil {
		return nil, err
	}
	defaults.Ephemeral, defaults.Terms = new(true), schema.Terms{}
	view := progress.New(progress.Options{Out: os.Stderr, Env: at.env, Level: progress.Warnings})
	p := newProcess(at, role{defaults: defaults, log: f.plainLog(at, view)})
	defer p.abort()
	c := client.New(p.connect(), view.Handle)
	defer c.Close()
	ctx := untilSignal(exitAtOnce)
	info, err := c.Create(ctx, schema.CreateParams{})
	if schema.KindOf(err) == schema.Untrusted {
		warn("the project is not trusted, so its tools are left out; add --trust to see them")
		var without schema.CreateParams
		without.Trust = new(false)
		info, err = c.Create(ctx, without)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	list, err := c.AllTools(ctx, info.SessionID)
	return list, cmp.Or(context.Cause(ctx), err)
}
