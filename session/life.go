package session

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"primed/internal/journal"
	"primed/schema"
)

// maxLinger is how long a background command keeps an idle session awake.
const maxLinger = 24 * time.Hour

// open loads the journal, if the session sleeps. Like all in this file that is not exported, it needs life.
func (s *Session) open() error {
	if s.awake != nil {
		return nil
	}
	if s.m.pause.Err() != nil {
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
	a, err := restore(log, entries)
	if err != nil {
		_ = log.Close(time.Now().Add(longestSnooze))
		return err
	}
	s.mu.Lock()
	s.awake = a
	s.loaded.Store(true)
	s.takeLease(log)
	s.setAlarm()
	if !log.New() {
		s.publishThrough(log.Info().Seq) // another process may have written meanwhile
	}
	s.mu.Unlock()
	s.recoverWork()
	s.dismissOrphans()
	return nil
}

// equip opens the session, gives it a runtime, and lets its queued runs go on.
func (s *Session) equip() error {
	if s.m.pause.Err() != nil {
		return errShuttingDown()
	}
	if err := s.open(); err != nil {
		return err
	}
	if s.dropDistrusted(); s.runtime != nil {
		return nil
	}
	s.mu.Lock()
	setup := s.setup(s.options)
	setup.Waking = true
	var err error
	if setup.Options.Confinement != s.options.Confinement { // so that no later process resumes this one's work more loosely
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
		if len(s.queue) == 0 && !s.checkpointDue() {
			return nil
		}
		return s.log.Begin()
	})
	if err != nil {
		return nil, err
	}
	runtime, err := s.m.Host.Assemble(s.m.pause, setup)
	if err != nil && s.m.pause.Err() != nil {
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
	stalled := (len(s.queue) > 0 || s.checkpointDue()) && s.runtime == nil && !s.unattached()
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
		NeedModel: len(s.queue) > 0, LastModel: s.lastModel, Offered: s.offered,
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

// unload waits for the jobs and frees all that the session holds while awake. Runs still queued stay in the journal.
func (s *Session) unload(remove bool) error {
	if s.awake == nil {
		return nil
	}
	s.mu.Lock()
	s.unloading = true
	s.mu.Unlock()
	s.awaitJobs()
	s.dropRuntime()
	s.ifAwake(func() {
		for _, r := range slices.Clone(s.queue) {
			if r.aborted || !r.durable {
				s.end(r, context.Canceled)
			}
		}
	})
	s.dismissOrphans()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.queue {
		r.reach(nil)
	}
	if remove {
		s.checkpoints = nil
	}
	s.setAlarm()
	s.warnOfTasks()
	a := s.awake
	s.awake = nil
	s.loaded.Store(false)
	if remove {
		return a.log.Delete()
	}
	return a.log.Close(s.nextDue(a))
}

// awaitJobs, which needs no lock, waits for the jobs that are in progress now.
func (s *Session) awaitJobs() {
	var jobs []*job
	s.ifAwake(func() { jobs = slices.Collect(maps.Keys(s.jobs)) })
	for _, j := range jobs {
		<-j.done
	}
}

// rest, which needs only mu, starts the wait for sleep, or forgets a sleeping session that nothing refers to.
func (s *Session) rest() {
	if s.sleepy != nil {
		s.sleepy.Stop()
		s.sleepy = nil
	}
	switch {
	case s.users > 0 || s.forgotten:
	case s.abandoned && !s.used():
		s.sleepy = time.AfterFunc(0, s.closeAbandoned)
	case s.awake == nil:
		// A shared store keeps the time itself, so that any node can wake the session.
		if len(s.watchers) == 0 && s.env == nil && (s.alarm == nil || s.lease != nil) {
			s.forgotten = true
			s.stopAlarm()
			s.dropLease()
			s.m.forget(s)
		}
	case len(s.jobs) == 0 && s.m.Idle > 0 && s.m.pause.Err() == nil:
		s.sleepy = time.AfterFunc(s.m.Idle, s.sleep)
	}
}

// sleep unloads the session, unless something has come up.
func (s *Session) sleep() {
	if !s.hold() {
		return
	}
	defer s.Release()
	err := s.alive(func() error {
		s.mu.Lock()
		// Entries that wait for room on the disk would be lost.
		idle := s.awake != nil && s.users == 1 && len(s.jobs) == 0 && len(s.log.Owed()) == 0
		idle = idle && (s.runtime == nil || !s.checkpointDue())
		patient := time.Since(s.usedAt) < maxLinger
		s.mu.Unlock()
		if !idle || patient && s.runtime != nil && s.runtime.Lingering() {
			return nil
		}
		return s.unload(false)
	})
	if err != nil && s.m.pause.Err() == nil {
		s.m.Log.Error().Str("session", s.id).Err(err).Msg("could not close the journal")
	}
}

// hold keeps the session from being forgotten, unless it already is.
func (s *Session) hold() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.forgotten {
		s.users++
	}
	return !s.forgotten
}

// Release ends the use that [Manager.Use] began.
func (s *Session) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	s.rest()
}

// Close aborts the session's work, ends what it started and detaches its
// clients. A stored session can be used again; an ephemeral one is gone.
func (s *Session) Close() error {
	return s.alive(func() error {
		if s.awake == nil {
			// Its journal may hold runs. One that cannot be opened is not ours to end, and the caller must hear if another can end it.
			err := s.openToEnd()
			if errors.Is(err, journal.ErrElsewhere) || errors.Is(err, journal.ErrOutage) || errors.Is(err, ErrShuttingDown) && !s.ephemeral() {
				return err
			}
		}
		return s.close(s.ephemeral())
	})
}

// CloseUnused is [Session.Close] if the session has no work and no client.
func (s *Session) CloseUnused() error {
	return s.closeIf(func() bool { return !s.used() })
}

// Abandon is [Session.CloseUnused], and closes an ephemeral session that is in use once it no longer is.
func (s *Session) Abandon() error {
	return s.closeIf(func() bool {
		s.abandoned = s.ephemeral()
		return !s.used()
	})
}

func (s *Session) closeAbandoned() {
	if s.hold() {
		defer s.Release()
		_ = s.closeIf(func() bool { return s.abandoned && !s.used() }) // nobody is left to tell
	}
}

// used needs only mu.
func (s *Session) used() bool {
	return len(s.watchers) > 0 || s.awake != nil && len(s.jobs)+len(s.queue) > 0
}

// closeIf takes life itself, and calls due under mu.
func (s *Session) closeIf(due func() bool) error {
	return s.alive(func() error {
		s.mu.Lock()
		wanted := due()
		s.mu.Unlock()
		if !wanted {
			return nil
		}
		return s.close(s.ephemeral())
	})
}

// Delete closes the session and removes all that is stored for it and its children.
func (s *Session) Delete() error {
	return s.alive(s.deleteFamily)
}

func (s *Session) close(remove bool) error {
	s.mu.Lock()
	s.abandoned = false
	s.mu.Unlock()
	ephemeral := s.ephemeral()
	var err error
	switch {
	case s.awake != nil:
		s.mu.Lock()
		s.abort()
		s.suspendTasks()
		s.mu.Unlock()
		err = s.unload(remove)
	case remove:
		err = journal.Delete(s.m.storeOf(s.id), s.id)
	default:
		_, err = s.m.Info(s.id)
	}
	if err != nil && remove {
		return err
	}
	if remove {
		s.m.Host.Discard(s.id, ephemeral)
	}
	s.notify(schema.EventSessionClosed, schema.SessionClosed{Deleted: remove})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropClients()
	if remove {
		s.stopAlarm()
		s.dropLease()
	}
	return err
}

// dropClients forgets the clients and all that they gave. It needs only mu.
func (s *Session) dropClients() {
	s.watchers, s.standing, s.env, s.published = nil, nil, nil, 0
	s.offers.Store(nil)
}
