// Package jsext runs TypeScript extensions.
package jsext

import (
	"context"

	"github.com/rs/zerolog"

	"primed/internal/config"
	"primed/schema"
	"primed/tools"
)

// Options configure an [Engine].
type Options struct {
	Log   zerolog.Logger
	Watch bool
}

// An Engine holds what all sessions share.
type Engine struct{}

// NewEngine returns an engine.
func NewEngine(Options) *Engine { return &Engine{} }

// Close stops the watcher.
func (e *Engine) Close() {}

// A Source is a place where extensions are found.
type Source struct{ Path, Scope string }

// Config describes the session that loads extensions.
type Config struct {
	SessionID, Cwd string
	Env            config.Env
	Sources        []Source
	Host           Host
	Reason         string
	AllowStale     bool
}

// A Host hears what happens to a session's extensions.
type Host interface {
	Reloaded(schema.ExtensionChanges)
	Failed(*schema.ExtensionError)
}

// A Set is one session's extensions.
type Set struct{ current Generation }

// A Generation is one version of a set's code.
type Generation struct{}

// Load runs a session's extensions.
func (e *Engine) Load(context.Context, Config) (*Set, error) { return &Set{}, nil }

// Acquire pins the current code.
func (s *Set) Acquire() *Generation { return &s.current }

// Tools lists the registered tools.
func (g *Generation) Tools() []*tools.Tool { return nil }

// Release undoes Acquire.
func (g *Generation) Release() {}

// List describes the extensions.
func (s *Set) List() []schema.ExtensionInfo { return nil }

// Reload loads the files again.
func (s *Set) Reload(context.Context) (schema.ExtensionChanges, error) {
	return schema.ExtensionChanges{}, nil
}

// Close ends the extensions.
func (s *Set) Close(reason string) {}
