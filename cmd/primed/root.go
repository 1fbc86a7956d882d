package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"primed/schema"
)

const rootExamples = `  primed -p "Why does the build fail?"
  git diff | primed -p --tools read "Review this change"
  primed -p -e tools/deploy.ts -c "Now deploy it"
  primed --mode rpc
  primed serve`

func execute(args []string) error {
	root := newRoot()
	if !choosesMode(args) {
		root.AddCommand(newServe(), newCall(), newStatus(), newStop(), newAttach(), newSessions(), newTrust())
	}
	root.SetArgs(args)
	return root.Execute()
}

// choosesMode reports whether the arguments ask for a mode, so that a prompt such as "stop" is no command.
func choosesMode(args []string) bool {
	flags := newRoot().Flags()
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	_ = flags.Parse(args)
	return flags.Changed("print") || flags.Changed("mode")
}

func newRoot() *cobra.Command {
	var f runFlags
	root := &cobra.Command{
		Use:           "primed [flags] [@file...] [prompt...]",
		Short:         "A coding agent for scripts, editors and CI, with tools written in TypeScript",
		Example:       rootExamples,
		Version:       version(),
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return schema.Invalid.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	f.register(root.Flags())
	return root
}

// takes returns a check that a command has between least and most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return schema.Invalid.Errorf("usage: %s; to send these words as a prompt, give -p", cmd.UseLine())
		}
		return nil
	}
}

// stdinIsPiped reports whether stdin is a pipe, a socket or a file.
func stdinIsPiped() bool {
	info, err := os.Stdin.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}
