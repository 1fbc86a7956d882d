package host

import (
	"primed/internal/config"
	"primed/tools"
	"primed/tools/builtin"
	"primed/tools/ipython"
	"primed/tools/search"
)

// builtinConfig is for the session's own tools, and is the start for an extension's copies of them.
func (r *runtime) builtinConfig() builtin.Config {
	return builtin.Config{
		Cwd: r.cwd, Env: r.commandEnv, Secrets: r.secrets,
		Procs: r.processes, Spill: r.runner.Spill, Locks: r.host.locks, Sandbox: r.sandbox, Editor: r.editor,
	}
}

// fileTools returns the tools for files, commands and search.
func (r *runtime) fileTools(c builtin.Config) []*tools.Tool {
	return append(builtin.Tools(c), search.Tools(search.Config{Cwd: c.Cwd, Env: r.commandEnv, Secrets: r.secrets})...)
}

func (r *runtime) makeBuiltins(settings config.Settings) {
	c := r.builtinConfig()
	c.Shell, c.ShellPrefix = settings.ShellPath, settings.ShellCommandPrefix
	r.builtins = r.fileTools(c)
}

func (r *runtime) addIPython() {
	r.ipython = ipython.New(ipython.Config{
		Cwd: r.cwd, Env: r.commandEnv, Procs: r.processes, Secrets: r.secrets, Spill: r.runner.Spill, Sandbox: r.sandbox,
		UsedBefore: func() bool {
			used, err := r.link.HasResult(ipython.Name)
			return used || err != nil // a needless warning does less harm than a missing one
		},
	})
	r.builtins = append(r.builtins, r.ipython.Tool())
}
