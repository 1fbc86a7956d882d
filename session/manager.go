package session

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"primed/internal/agent"
	"primed/internal/journal"
	"primed/internal/secret"
	"primed/schema"
)

// Config is what a [Manager] works with.
type Config struct {
	Store journal.Store
	Host  Host
	Log   zerolog.Logger
	// Secrets are the process's. Each session masks them, and those of its own environment.
	Secrets *secret.Set
	// Durable says that this process is a daemon, whose runs outlive it.
	Durable bool
	// Idle is how long a session waits before it sleeps. Zero means for ever.
	Idle time.Duration
	// Floor is the least confinement of any session that works in this process.
	Floor    schema.Confinement
	Capacity Capacity
	// Meter may be nil.
	Meter Meter
}

// A Manager holds a process's sessions.
type Manager struct {
	Config
	memory journal.Memory
	seats  seats
	// pause ends when the process begins to shut down.
	pause      context.Context
	beginPause context.CancelFunc
	// drained says that the shutdown is so far on that no journal may be opened.
	drained atomic.Bool

	mu sync.Mutex // taken after a session's, never before
	// sessions has those that are awake, in use, watched, or that have a caller's environment.
	sessions map[string]*Session
}

// NewManager returns a manager that has no session awake.
func NewManager(c Config) *Manager {
	m := &Manager{Config: c, seats: seats{Capacity: c.Capacity}, sessions: map[string]*Session{}}
	m.pause, m.beginPause = context.WithCancel(context.Background())
	return m
}

// Use returns a handle on the session with this id, which need not exist. It
// does not sleep until the caller calls [Session.Release].
func (m *Manager) Use(id string) *Session {
	for {
		m.mu.Lock()
		s := m.sessions[id]
		if s == nil {
			s = &Session{id: id, m: m, secrets: m.Secrets.Session(), usedAt: time.Now()}
			m.sessions[id] = s
		}
		m.mu.Unlock()
		if s.hold() {
			return s
		}
	}
}

// find returns a session that is already in memory, or nil.
func (m *Manager) find(id string) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sessions[id]
}

func (m *Manager) forget(s *Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sessions, s.id)
	s.secrets.Close()
}

func (m *Manager) all() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.sessions))
}

func (m *Manager) storeOf(id string) journal.Store {
	if m.memory.Has(id) {
		return &m.memory
	}
	return m.Store
}

// Drain starts nothing new and lets running tools finish, or cuts them short
// when ctx ends. Then it unloads every session, leaving durable runs for the next daemon.
func (m *Manager) Drain(ctx context.Context) error {
	m.beginPause()
	sessions := m.all()
	errs := make([]error, len(sessions))
	var unloading sync.WaitGroup
	for i, s := range sessions {
		unloading.Go(func() { errs[i] = s.drain(ctx) })
	}
	unloading.Wait()
	m.drained.Store(true)
	for _, s := range m.all() {
		_ = s.alive(func() error { return nil }) // an abort may have it open
	}
	for listed := range m.memory.Recent("", "") {
		m.Host.Discard(listed.ID, true)
	}
	return errors.Join(errs...)
}

func (s *Session) drain(ctx context.Context) error {
	// Whoever holds life now may start a job, but nobody after.
	_ = s.alive(func() error { return nil })
	defer context.AfterFunc(ctx, func() {
		s.ifAwake(func() {
			for j := range s.jobs {
				j.cancel(agent.ErrPaused)
			}
		})
	})()
	s.awaitJobs() // without life, so that clients can still watch and abort
	return s.alive(func() error {
		err := s.unload(false)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.handOver()
		return err
	})
}

// Abort aborts the work of every session.
func (m *Manager) Abort() {
	for _, s := range m.all() {
		s.ifAwake(func() { s.abort() })
	}
}

// Draining reports whether the manager has begun to shut down.
func (m *Manager) Draining() bool { return m.pause.Err() != nil }

// Count returns how many sessions are awake, by state. It waits for none of them.
func (m *Manager) Count() (counts schema.SessionCounts) {
	for _, s := range m.all() {
		if s.busy.Load() {
			counts.Running++
		} else if s.loaded.Load() {
			counts.Idle++
		}
	}
	counts.Queued, _ = m.seats.count()
	counts.Running = max(counts.Running-counts.Queued, 0)
	return counts
}
