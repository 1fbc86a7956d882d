// Package builtin holds the tools that ship with primed.
package builtin

import (
	"primed/internal/config"
	"primed/internal/proc"
	"primed/tools"
)

// Config is what the tools need of a session.
type Config struct {
	Cwd                string
	Env                config.Env
	Shell, ShellPrefix string
	Procs              *proc.Scope
	Spill              *tools.Spill
	Locks              *Locks
}

// Locks lets one call at a time change a file.
type Locks struct{}

// NewLocks returns the locks for a process.
func NewLocks() *Locks { return &Locks{} }

// Tools returns the tools for one session.
func Tools(Config) []*tools.Tool { return nil }
