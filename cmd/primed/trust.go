package main

import (
	"os"

	"github.com/spf13/cobra"

	"primed/schema"
)

func newTrust() *cobra.Command {
	var f placeFlags
	var revoke bool
	cmd := &cobra.Command{
		Use:     "trust [DIR]",
		Short:   "Let a project's agent folder run its code",
		Example: "  primed trust\n  primed trust ~/src/shop --revoke",
		Args:    takes(0, 1),
		RunE: f.at(func(at place, args []string) error {
			given := append(args, ".")[0]
			if given == "" {
				return schema.Invalid.Errorf("trust: the path is empty")
			}
			dir := at.env.Abs(at.cwd, given)
			if info, err := os.Stat(dir); !revoke && (err != nil || !info.IsDir()) {
				return schema.Invalid.Errorf("trust %s: it is not a folder", dir)
			}
			project := at.agentDir.FindProject(at.agentDir.Outside(dir), at.env)
			var err error
			outcome := "is trusted"
			if !revoke {
				err = at.agentDir.Trust(project)
			} else if listed, revokeErr := at.agentDir.Revoke(project); listed {
				outcome = "is no longer trusted"
			} else {
				outcome, err = "was not trusted", revokeErr
			}
			if err == nil {
				err = show("%s %s", project.Root, outcome)
			}
			return err
		}),
	}
	f.registerAgentDir(cmd.Flags())
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	return cmd
}
