// Package session queues prompts, stores and publishes what happens, recovers
// after a crash, and puts idle sessions to sleep.
//
// Nothing is announced before it is in the journal, and all that a session
// knows can be rebuilt from there.
package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"primed/internal/agent"
	"primed/internal/config"
	"primed/internal/journal"
	"primed/internal/secret"
	"primed/schema"
	"primed/tools"
)

// repayEvery is how often entries that found no room on the disk are tried again.
const repayEvery = 500 * time.Millisecond

// A Session is a handle on one session, awake or not. It comes from [Manager.Use].
type Session struct {
	id      string
	m       *Manager
	secrets *secret.Set
	// life is held to wake, reconfigure or unload the session, and to give it
	// work. Jobs never take it, so its holder can wait for them.
	life sync.Mutex
	// loaded says that it is awake, and busy that it has a job, to those who cannot wait for mu.
	loaded, busy atomic.Bool

	mu sync.Mutex
	// awake is nil while the session sleeps. It changes only under both life and mu.
	*awake
	watchers map[Sink]*Watcher
	arrivals int
	standing []standing
	// offers changes under mu. A runtime reads it under its own lock, which is taken after mu.
	offers atomic.Pointer[[]offer]
	// offered is the tools of the client whose session.create is in progress.
	offered []*tools.Tool
	// published is the seq up to which watchers have been given everything.
	published int64
	env       config.Env
	users     int
	usedAt    time.Time
	sleepy    *time.Timer
	// alarm wakes the session for a checkpoint.
	alarm   *time.Timer
	alarmAt time.Time
	// snoozed is the time before which the alarm stays quiet, after a failure to wake.
	snoozed   time.Time
	forgotten bool
	// abandoned says that the session is to be closed as soon as it is unused.
	abandoned bool
	// bond is set while the session is a child whose call runs. It changes only under both life and mu.
	bond *bond
	// lease is nil unless the store is shared.
	lease *lease
}

// awake is what a session holds only while it is awake. [Session.mu] guards it.
type awake struct {
	log *journal.Log
	ledger
	conversation agent.Conversation
	// runtime is nil until something needs it. It changes only under life, and while no job uses it.
	runtime Runtime
	jobs    map[*job]struct{}
	// running is the job of the queue's first run.
	running *job
	seat    seat
	// working says that the model is, for that run.
	working bool
	stirred chan struct{}
	// unapproved has the ids of the calls that wait for approval.
	unapproved []string
	// unloading stops runs from starting.
	unloading bool
	// disowned says that the lease was lost, so that what is here may differ from the journal.
	disowned bool
	// compacting is held by the one compaction in progress.
	compacting chan struct{}
	partial    partialReply
}

// A job is a run, a client's call or a compaction in progress.
type job struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
	// ofTask says that an abort of the session leaves the job to whoever runs the task.
	ofTask bool
}

func (s *Session) locked(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f()
}

// ifAwake runs f under mu, unless the session sleeps.
func (s *Session) ifAwake(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.awake != nil {
		f()
	}
}

// alive runs f while holding life. Every holder's wait is bounded, but for that on an outage of the store.
func (s *Session) alive(f func() error) error {
	s.life.Lock()
	defer s.life.Unlock()
	if errors.Is(s.confirm(s.m.pause), journal.ErrElsewhere) {
		_ = s.unload(false) // the journal is no longer ours to close
	}
	return f()
}

// startJob and endJob need mu.
func (s *Session) startJob() *job {
	j := &job{done: make(chan struct{})}
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	s.jobs[j] = struct{}{}
	s.busy.Store(true)
	return j
}

func (s *Session) endJob(j *job) {
	delete(s.jobs, j)
	s.busy.Store(len(s.jobs) > 0)
	j.cancel(nil)
	close(j.done)
	s.usedAt = time.Now()
	s.stir()
	s.rest()
}

// append stores entries and then announces them. Like commit and keep, it needs mu.
func (s *Session) append(entries ...*schema.Entry) error {
	return s.announce(entries, s.log.Append(entries...))
}

// commit is append with a sync.
func (s *Session) commit(entries ...*schema.Entry) error {
	return s.announce(entries, s.log.Commit(entries...))
}

// keep is append for what has already happened: if it cannot be written now, it is when there is room.
func (s *Session) keep(entries ...*schema.Entry) error {
	err := s.append(entries...)
	if err != nil {
		s.owe(entries...)
	}
	return err
}

func (s *Session) owe(entries ...*schema.Entry) {
	if !s.disowned {
		if len(s.log.Owed()) == 0 {
			s.repayLater()
		}
		s.log.Keep(entries...)
	}
	_ = s.announce(entries, nil)
}

// repayLater keeps trying to write what is owed, as a crash would lose it and resume a run that was reported as ended.
func (s *Session) repayLater() {
	time.AfterFunc(repayEvery, func() {
		s.ifAwake(func() {
			if len(s.log.Owed()) > 0 && s.log.Commit() != nil {
				s.repayLater()
			}
		})
	})
}

func (s *Session) announce(entries []*schema.Entry, err error) error {
	if errors.Is(err, journal.ErrElsewhere) {
		s.disown()
	}
	if err != nil {
		return err
	}
	for _, e := range entries {
		s.publish(e)
		converse(&s.conversation, e)
		if err := s.apply(e); err != nil {
			panic(err) // the entry was encoded from the type that it is decoded into
		}
		if s.m.Meter != nil && !s.disowned {
			s.m.Meter.Stored(e, billOf(e).SessionID != "")
		}
		if s.bond != nil && !s.disowned {
			s.bond.link.s.bill(s.id, e)
		}
	}
	return nil
}

// info needs mu, and the session awake.
func (s *Session) info() schema.SessionInfo {
	info := s.m.confined(s.log.Info())
	info.State, info.Ephemeral = schema.StateIdle, s.ephemeral()
	if s.runtime != nil && info.Model == "" {
		info.Model = s.runtime.Options().Model
	}
	info.AwaitingApproval = append([]string(nil), s.unapproved...)
	for i, r := range s.queue {
		if i == 0 && s.running != nil && !s.seat.waiting() {
			info.RunID = r.id
		} else {
			info.Queued = append(info.Queued, r.id)
		}
	}
	if len(s.jobs) > 0 {
		info.State = schema.StateRunning
	}
	return info
}

func (s *Session) ephemeral() bool { return s.m.memory.Has(s.id) }
