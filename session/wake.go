package session

import (
	"maps"
	"time"

	"primed/internal/journal"
	"primed/schema"
	"primed/session/ledger"
)

// open loads the journal, if the session sleeps. Like all in this file, it needs life.
func (s *Session) open() error {
	if s.awake != nil {
		return nil
	}
	if s.m.Draining() {
		return errShuttingDown()
	}
	return s.openToEnd()
}

// openToEnd is open for a caller that only ends work, which a drain allows. During one, the caller must unload the session again.
func (s *Session) openToEnd() error {
	if s.m.drained.Load() {
		return errShuttingDown()
	}
	log, entries, err := journal.Open(s.m.storeOf(s.id), s.id, "")
	if err != nil {
		return err
	}
	return s.load(log, entries)
}

func (s *Session) load(log *journal.Log, entries []*schema.Entry) error {
	log.Secrets = s.secrets
	book, err := ledger.Of(entries)
	if err != nil {
		_ = log.Close(time.Now().Add(longestSnooze))
		return schema.Storage.Errorf("open session %s: %w", s.id, err)
	}
	a := &awake{log: log, ledger: book, conversation: ledger.Conversation(entries), jobs: map[*job]struct{}{}, compacting: make(chan struct{}, 1)}
	for _, r := range book.Queue {
		a.queue = append(a.queue, newRun(r))
	}
	s.mu.Lock()
	s.awake = a
	s.loaded.Store(true)
	s.takeLease(log)
	s.setAlarm()
	if !log.New() {
		s.clients.PublishThrough(log.Info().Seq) // another process may have written meanwhile
	}
	s.mu.Unlock()
	s.recoverWork()
	s.dismissOrphans()
	return nil
}

// equip opens the session, gives it a runtime, and lets its queued runs go on.
func (s *Session) equip() error {
	if s.m.Draining() {
		return errShuttingDown()
	}
	if err := s.open(); err != nil {
		return err
	}
	if s.dropDistrusted(); s.runtime != nil {
		return nil
	}
	s.mu.Lock()
	setup := s.setup(s.ledger.Options)
	setup.Waking = true
	var err error
	if setup.Options.Confinement != s.ledger.Options.Confinement { // so that no later process resumes this one's work more loosely
		err = s.storeOptions(setup.Options)
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	runtime, err := s.assemble(setup)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runtime = runtime
	s.advance()
	return nil
}

// assemble makes a runtime. If runs are waiting, the journal first says that it
// is open, so that an extension which kills the process as it loads counts as their crash.
func (s *Session) assemble(setup Setup) (Runtime, error) {
	if err := s.checkAttached(); err != nil {
		return nil, err
	}
	setup, fixing, err := s.holdWorkspace(setup)
	if err != nil {
		return nil, err
	}
	err = s.locked(func() error {
		if len(s.queue) == 0 && !s.ledger.CheckpointDue() {
			return nil
		}
		return s.log.Begin()
	})
	if err != nil {
		return nil, err
	}
	runtime, err := s.m.Host.Assemble(s.m.pause, setup)
	if err != nil && s.m.Draining() {
		return nil, errShuttingDown()
	}
	if err != nil || fixing == nil {
		return runtime, err
	}
	if err := s.locked(func() error { return s.append(fixing) }); err != nil {
		runtime.Close()
		return nil, err
	}
	return runtime, nil
}

// resume opens the session, and equips it only if it has runs to go on with.
func (s *Session) resume() error {
	if err := s.open(); err != nil {
		return err
	}
	s.mu.Lock()
	stalled := (len(s.queue) > 0 || s.ledger.CheckpointDue()) && s.runtime == nil && !s.unattached()
	s.mu.Unlock()
	if !stalled {
		return nil
	}
	return s.equip()
}

// setup needs mu too.
func (s *Session) setup(options schema.SessionOptions) Setup {
	if options.Cwd == "" {
		options.Cwd = s.log.Info().Cwd
	}
	options.Confinement = options.AtLeast(s.m.Floor)
	s.secrets.Learn(s.env)
	options.Flags = s.revealed(options.Flags)
	var parent Parent
	if s.bond != nil {
		parent = s.bond.Parent
	}
	return Setup{
		ID: s.id, Options: options, Env: s.env, Secrets: s.secrets, Ephemeral: s.ephemeral(), Reason: ReasonResume,
		NeedModel: len(s.queue) > 0, LastModel: s.ledger.LastModel, Offered: s.offered,
		Link: Link{s, s.awake}, Processes: tracker{s},
		Parent: parent, Waking: s.bond != nil,
	}
}

// dropDistrusted drops a runtime that has lost its project's trust, unless a job uses it.
func (s *Session) dropDistrusted() {
	if s.runtime == nil || !s.runtime.Distrusted() {
		return
	}
	s.mu.Lock()
	idle := len(s.jobs) == 0
	s.mu.Unlock()
	if idle {
		s.dropRuntime()
	}
}

// dropRuntime needs there to be no job that uses it.
func (s *Session) dropRuntime() {
	s.mu.Lock()
	runtime := s.runtime
	s.runtime = nil
	s.setAlarm()
	s.mu.Unlock()
	if runtime != nil {
		runtime.Close()
	}
}

// revealed returns stored flags as they were given, for an extension that takes its token as one.
func (s *Session) revealed(flags map[string]any) map[string]any {
	flags = maps.Clone(flags)
	for name, value := range flags {
		if text, ok := value.(string); ok {
			flags[name] = s.secrets.Reveal(text)
		}
	}
	return flags
}
