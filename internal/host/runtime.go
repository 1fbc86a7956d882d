package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"primed/internal/agent"
	"primed/internal/config"
	"primed/internal/model"
	"primed/internal/proc"
	"primed/internal/prompt"
	"primed/jsext"
	"primed/schema"
	"primed/session"
	"primed/tools"
)

// A runtime is one awake session's model, tools and extensions.
type runtime struct {
	host *Host
	cwd  string
	env  config.Env
	// folders are the agent folders in use: the user's, and a trusted project's.
	folders    []string
	processes  *proc.Scope
	runner     tools.Runner
	builtins   []*tools.Tool
	extensions *jsext.Set

	mu       sync.Mutex
	options  schema.SessionOptions
	settings config.Settings
	// client is nil while there is no model that can be used.
	client *model.Client
	// kit was made from these extension tools, and lacks only its release.
	kit     *agent.Kit
	kitFrom []*tools.Tool
}

func (r *runtime) Configure(setup session.Setup) error {
	settings, err := config.LoadSettings(r.folders...)
	if err != nil {
		return err
	}
	return r.configure(setup, settings)
}

func (r *runtime) configure(setup session.Setup, settings config.Settings) error {
	generation := r.extensions.Acquire()
	defer generation.Release()
	added := generation.Tools()
	kit, err := r.makeKit(setup.Options, settings, added)
	if err != nil && !setup.Waking {
		return err
	}
	r.mu.Lock()
	client := r.client
	r.mu.Unlock()
	if client == nil || client.Info().Name() != setup.Options.Model {
		if client, err = r.openModel(setup, settings); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.options, r.settings, r.client, r.kit, r.kitFrom = setup.Options, settings, client, kit, added
	return nil
}

func (r *runtime) modelConfig(settings config.Settings) model.Config {
	return model.Config{AgentDir: string(r.host.agentDir), Cwd: r.cwd, Env: r.env, Settings: settings}
}

// openModel returns nil for a session that can do without one until its first prompt.
func (r *runtime) openModel(setup session.Setup, settings config.Settings) (*model.Client, error) {
	if setup.Options.Model == "" && setup.LastModel != "" {
		// A name from a session file never selects a replay, which would run the calls in whatever file it names.
		if client, err := r.host.models.Open(setup.LastModel, r.modelConfig(settings)); err == nil && client.Info().Provider != "replay" {
			return client, nil
		}
	}
	client, err := r.host.models.Open(setup.Options.Model, r.modelConfig(settings))
	if err != nil && (setup.NeedModel || !setup.Waking && !errors.Is(err, model.ErrNoModel) && schema.KindOf(err) != schema.Model) {
		return nil, err
	}
	return client, nil
}

func (r *runtime) ModelName() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client == nil {
		return ""
	}
	return r.client.Info().Name()
}

func (r *runtime) Model() (agent.Model, error) {
	settings, err := config.LoadSettings(r.folders...)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	client, name := r.client, r.options.Model
	r.mu.Unlock()
	if client != nil {
		err = client.Refresh(r.modelConfig(settings))
	} else {
		client, err = r.host.models.Open(name, r.modelConfig(settings))
	}
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settings.Compaction, r.client = settings.Compaction, cmp.Or(r.client, client)
	return client, nil
}

func (r *runtime) Summarizer() (agent.Model, error) {
	name := r.ModelName()
	r.mu.Lock()
	name, settings := cmp.Or(name, r.options.Model), r.settings
	r.mu.Unlock()
	client, err := r.host.models.Open(name, r.modelConfig(settings))
	if err != nil {
		return nil, err
	}
	return client, nil
}

func (r *runtime) Compaction() config.Compaction {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.settings.Compaction
}

func (r *runtime) Equip() *agent.Kit {
	generation := r.extensions.Acquire()
	added := generation.Tools()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(added, r.kitFrom) {
		// A selected tool may come and go with its file.
		r.kit, _ = r.makeKit(r.options, r.settings, added)
		r.kitFrom = added
	}
	kit := *r.kit
	kit.Release = generation.Release
	return &kit
}

// makeKit returns a kit even with its error, which names a selected tool that does not exist.
func (r *runtime) makeKit(options schema.SessionOptions, settings config.Settings, added []*tools.Tool) (*agent.Kit, error) {
	active, err := tools.Select(tools.NewSet(slices.Concat(r.builtins, added)), tools.Selection{
		Defaults: settings.DefaultTools, Names: options.Tools, NoTools: isSet(options.NoTools), NoBuiltin: isSet(options.NoBuiltinTools),
	})
	system := prompt.Build(prompt.Parts{
		Custom: *cmp.Or(options.SystemPrompt, new("")), Append: *cmp.Or(options.AppendSystemPrompt, new("")),
		Cwd: r.cwd, Tools: active.All(),
	})
	return &agent.Kit{System: system, Thinking: cmp.Or(options.Thinking, settings.DefaultThinkingLevel), Tools: active, Runner: &r.runner}, err
}

func (r *runtime) Extensions() []schema.ExtensionInfo { return r.extensions.List() }

func (r *runtime) Reload(ctx context.Context) (schema.ExtensionChanges, error) {
	return r.extensions.Reload(ctx)
}

func (r *runtime) Lingering() bool { return r.processes.Live() }

func (r *runtime) Close() {
	r.extensions.Close("quit")
	r.processes.Close()
}
