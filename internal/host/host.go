// Package host assembles a session's model, tools and extensions from its
// options, the agent folders and its environment.
//
// Nothing in a project's agent folder is read unless the project is trusted.
package host

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"primed/internal/config"
	"primed/internal/model"
	"primed/internal/proc"
	"primed/jsext"
	"primed/schema"
	"primed/session"
	"primed/tools"
	"primed/tools/builtin"
)

// A Host holds what a process's sessions share.
type Host struct {
	agentDir config.AgentDir
	env      config.Env
	models   *model.Registry
	engine   *jsext.Engine
	locks    *builtin.Locks
	log      zerolog.Logger
	// scratch begins the names of ephemeral sessions' spill folders, and cannot be guessed.
	scratch string
}

// New returns a host. With watch, extensions reload when their files change.
func New(agentDir config.AgentDir, env config.Env, log zerolog.Logger, watch bool) *Host {
	return &Host{
		agentDir: agentDir,
		env:      env,
		models:   model.NewRegistry(),
		engine:   jsext.NewEngine(jsext.Options{Log: log, Watch: watch}),
		locks:    builtin.NewLocks(),
		log:      log,
		scratch:  filepath.Join(os.TempDir(), "primed-"+rand.Text()[:12]+"-"),
	}
}

// Close frees what is shared, once every runtime is closed.
func (h *Host) Close() {
	h.engine.Close()
	h.models.Close()
}

func (h *Host) spillDir(id string, ephemeral bool) string {
	if ephemeral {
		return h.scratch + id
	}
	return h.agentDir.State("spill", id)
}

// Discard implements [session.Host].
func (h *Host) Discard(id string, ephemeral bool) { _ = os.RemoveAll(h.spillDir(id, ephemeral)) }

// Assemble implements [session.Host].
func (h *Host) Assemble(ctx context.Context, setup session.Setup) (session.Runtime, error) {
	r := &runtime{host: h, cwd: setup.Options.Cwd, env: setup.Env, folders: []string{string(h.agentDir)}}
	if r.env == nil {
		r.env = h.env
	}
	if info, err := os.Stat(r.cwd); err != nil || !info.IsDir() {
		return nil, schema.Invalid.Errorf("cwd %s is not a folder", r.cwd)
	}
	project := h.agentDir.FindProject(r.cwd, r.env)
	trusted, err := h.agentDir.Admit(project, setup.Options.Trust)
	// A session that was let in goes on without what has been put there since.
	if err != nil && !setup.Waking {
		return nil, err
	}
	if trusted {
		r.folders = append(r.folders, project.Dir)
	}
	settings, err := config.LoadSettings(r.folders...)
	if err != nil {
		return nil, err
	}
	r.processes = proc.NewScope(setup.Processes)
	r.runner.Spill = tools.NewSpill(h.spillDir(setup.ID, setup.Ephemeral))
	r.builtins = builtin.Tools(builtin.Config{
		Cwd: r.cwd, Env: r.env, Shell: settings.ShellPath, ShellPrefix: settings.ShellCommandPrefix,
		Procs: r.processes, Spill: r.runner.Spill, Locks: h.locks,
	})
	r.extensions, err = h.engine.Load(ctx, jsext.Config{
		SessionID: setup.ID, Cwd: r.cwd, Env: r.env, Sources: sources(r.folders, setup.Options),
		Host: extensionEvents{setup.ID, setup.Notify, &h.log}, Reason: setup.Reason, AllowStale: setup.Waking,
	})
	if err != nil {
		return nil, err
	}
	if err := r.configure(setup, settings); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// sources lists where extensions are looked for, the lowest priority first. The user's folder is the first of folders.
func sources(folders []string, options schema.SessionOptions) []jsext.Source {
	var list []jsext.Source
	if !isSet(options.NoExtensions) {
		for i, folder := range folders {
			list = append(list, jsext.Source{Path: filepath.Join(folder, "extensions"), Scope: []string{schema.ScopeUser, schema.ScopeProject}[i]})
		}
	}
	for _, path := range options.Extensions {
		list = append(list, jsext.Source{Path: path, Scope: schema.ScopeExplicit})
	}
	return list
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// extensionEvents passes on to a session's clients, and to the log, what happens to its extensions.
type extensionEvents struct {
	sessionID string
	notify    func(name string, body any)
	log       *zerolog.Logger
}

func (e extensionEvents) Reloaded(changes schema.ExtensionChanges) {
	e.log.Debug().Str("session", e.sessionID).Any("changes", changes).Msg("extensions reloaded")
	e.notify(schema.EventExtensionsReloaded, changes)
}

func (e extensionEvents) Failed(fault *schema.ExtensionError) {
	e.log.Error().Str("session", e.sessionID).Msg(fault.Error())
	e.notify(schema.EventExtensionError, fault)
}
