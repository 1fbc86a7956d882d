package main

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"primed/schema"
)

const rootExamples = `  primed -p "Why does the build fail?"
  git diff | primed -p --tools read "Review this change"
  primed -p -e tools/deploy.ts -c "Now deploy it"
  primed --mode rpc
  primed serve`

func execute(args []string) error {
	var added extensionFlags
	root, daemon := newRoot(&added), newServe(&added)
	if !choosesMode(args) {
		root.AddCommand(daemon, newCall(), newStatus(), newStop(), newAttach(), newSessions(), newTrust(), newExt())
		refuseStrayWords(root, args)
	}
	completing := len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd)
	if cmd, _, _ := root.Find(args); !completing && (cmd == root || cmd == daemon) {
		cmd.InitDefaultHelpFlag()
		cmd.InitDefaultVersionFlag()
		args = added.take(cmd.Flags(), args)
	}
	root.SetArgs(append([]string{}, args...)) // nil would mean the process's own
	return root.Execute()
}

// refuseStrayWords keeps cobra's own commands from answering a prompt such as "help me" with help and exit code 0.
func refuseStrayWords(root *cobra.Command, args []string) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(cmd *cobra.Command, topic []string) error {
				_, rest, _ := root.Find(topic)
				return takes(0, 0)(cmd, rest)
			}
		case "completion":
			cmd.Args, cmd.RunE = takes(0, 0), func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

// choosesMode reports whether the arguments ask for a mode, so that a prompt such as "stop" is no command.
func choosesMode(args []string) bool {
	flags := newRoot(nil).Flags()
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	_ = flags.Parse(args)
	return flags.Changed("print") || flags.Changed("mode")
}

func newRoot(added *extensionFlags) *cobra.Command {
	f := runFlags{sessionFlags: sessionFlags{added: added}}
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
func stdinIsPiped() bool { return isRedirected(os.Stdin) }

// isRedirected reports whether a stream is open, and is no terminal or other device.
func isRedirected(stream *os.File) bool {
	info, err := stream.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}
