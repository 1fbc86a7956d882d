package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"primed/client"
	"primed/schema"
)

type modelsFlags struct {
	placeFlags
	extensions                       []string
	all, asJSON, trust, noExtensions bool
}

func newModels() *cobra.Command {
	var f modelsFlags
	cmd := &cobra.Command{
		Use:     "models [FILTER...]",
		Short:   "List the models that can be used, with their windows and prices",
		Example: "  primed models\n  primed models --all anthropic sonnet",
		RunE: func(_ *cobra.Command, words []string) error {
			return withOwnProcess(&f.placeFlags, func(ctx context.Context, c *client.Client, _ place) error {
				models, err := f.list(ctx, c, words)
				if err != nil {
					return err
				}
				return f.print(models, words)
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "also list those that lack a key")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	flags.StringArrayVarP(&f.extensions, "extension", "e", nil, "load the extension at this `path` (repeats)")
	flags.BoolVar(&f.noExtensions, "no-extensions", false, "load only the extensions given with -e")
	flags.BoolVar(&f.trust, "trust", false, "use the project's agent folder, which can run code")
	f.registerAgentDir(flags)
	return cmd
}

// list returns the usable models that have every word in their name, or failing that the others.
// It asks a session that stores nothing, as extensions register their models with a session.
func (f *modelsFlags) list(ctx context.Context, c *client.Client, words []string) ([]schema.ListedModel, error) {
	var p schema.CreateParams
	p.Ephemeral, p.Extensions, p.NoExtensions = new(true), f.extensions, &f.noExtensions
	if f.trust {
		p.Trust = &f.trust
	}
	info, err := c.Create(ctx, p)
	if schema.KindOf(err) == schema.Untrusted {
		warn("the project is not trusted, so its extensions' models are left out; add --trust to see them")
		p.Trust = new(false)
		info, err = c.Create(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	matching := func(onlyUsable bool) ([]schema.ListedModel, error) {
		models, err := c.Models(ctx, schema.ModelParams{SessionID: info.SessionID, Usable: onlyUsable})
		return slices.DeleteFunc(models, func(m schema.ListedModel) bool {
			return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(m.Name()), strings.ToLower(word)) })
		}), err
	}
	models, err := matching(!f.all)
	if err != nil || len(models) > 0 || f.all {
		return models, err
	}
	return matching(false)
}

func (f *modelsFlags) print(models []schema.ListedModel, words []string) error {
	if f.asJSON {
		return printJSON(schema.ModelList{Models: models})
	}
	if len(models) == 0 {
		return fmt.Errorf("no listed model matches %q; a model that is not listed still works as --model PROVIDER/ID", strings.Join(words, " "))
	}
	out := bufio.NewWriter(os.Stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tWINDOW\tOUTPUT\t$ IN\t$ OUT\tTHINKS\tIMAGES\tUSABLE")
	yes := map[bool]string{true: "yes", false: "no"}
	for _, m := range models {
		prices, usable := "?\t?", "yes"
		if m.Cost != nil {
			prices = fmt.Sprintf("%.4g\t%.4g", m.Cost.Input, m.Cost.Output)
		}
		if !m.Usable {
			usable = cell(m.Problem)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", cell(m.Name()), tokens(m.ContextWindow), tokens(m.MaxTokens), prices, yes[m.Reasoning], yes[m.Images], usable)
	}
	return cmp.Or(table.Flush(), out.Flush())
}

func tokens(count int64) string {
	if count >= 999_500 {
		return fmt.Sprintf("%.3gM", float64(count)/1e6)
	}
	return fmt.Sprintf("%.3gK", float64(count)/1e3)
}

// modelAndThinking reads --provider, and a level after the model's last colon. --thinking wins over that.
func modelAndThinking(provider, model, thinking string) (string, string) {
	if provider != "" && !strings.HasPrefix(model, provider+"/") {
		model = provider + "/" + model
	}
	colon := strings.LastIndex(model, ":")
	if level := model[colon+1:]; colon > 0 && slices.Contains(schema.ThinkingLevels(), level) && !strings.HasPrefix(model, schema.ReplayAPI+"/") {
		return model[:colon], cmp.Or(thinking, level)
	}
	return model, thinking
}
