package session

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"primed/internal/agent"
	"primed/schema"
)

const (
	// longestAlarm bounds how late an alarm can be, since timers stand still while a machine is suspended.
	longestAlarm = time.Minute
	// snooze is the wait after a failure to wake.
	snooze = 10 * time.Second
	// longestSnooze is what that wait grows to, in a shared store.
	longestSnooze = time.Hour
)

// A Checkpoint is the latest state of some work that outlives the process.
type Checkpoint struct {
	schema.Checkpoint
	// Crashes counts the unclean stops that found it due, since it was stored.
	Crashes int
}

// due reports whether the work needs a runtime at this time.
func (c Checkpoint) due(at time.Time) bool { return c.WakeAt != 0 && c.WakeAt <= at.UnixMilli() }

func (l *ledger) applyCheckpoints(stored []schema.Checkpoint) {
	if l.checkpointAt == nil {
		l.checkpointAt = map[string]int{}
	}
	for _, c := range stored {
		if i, ok := l.checkpointAt[c.Key]; ok {
			l.checkpoints[i] = Checkpoint{Checkpoint: c}
		} else {
			l.checkpointAt[c.Key] = len(l.checkpoints)
			l.checkpoints = append(l.checkpoints, Checkpoint{Checkpoint: c})
		}
	}
}

func (l *ledger) countCrash(opening *schema.Entry) {
	at, _ := time.Parse(time.RFC3339, opening.Timestamp)
	for i := range l.checkpoints {
		if l.checkpoints[i].due(at) {
			l.checkpoints[i].Crashes++
		}
	}
}

// wakeAt returns when a checkpoint first needs a runtime, or the zero time.
// Those of a child need none, as it works only for its parent.
// One whose runtime has twice too often crashed before it could give up needs none.
func (l *ledger) wakeAt() (first time.Time) {
	if l.isChild {
		return first
	}
	for _, c := range l.checkpoints {
		if at := time.UnixMilli(c.WakeAt); c.WakeAt != 0 && c.Crashes < MaxCrashes+2 && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

func (l *ledger) checkpointDue() bool {
	at := l.wakeAt()
	return !at.IsZero() && !at.After(time.Now())
}

// nextDue returns when a session that is unloaded now must be opened again, or the zero time. It needs mu.
func (s *Session) nextDue(a *awake) time.Time {
	due := a.wakeAt()
	if len(a.queue) > 0 {
		due = time.Now()
	}
	if !due.IsZero() && due.Before(s.snoozed) {
		return s.snoozed
	}
	return due
}

// setAlarm has the session equipped when its next checkpoint is due. A runtime
// keeps its own time, so this matters only while there is none. It needs mu, and the session awake.
func (s *Session) setAlarm() {
	s.stopAlarm()
	if at := s.wakeAt(); !at.IsZero() && s.runtime == nil && s.m.pause.Err() == nil {
		wait := max(time.Until(at), time.Until(s.snoozed), 0)
		s.alarm = time.AfterFunc(min(wait, longestAlarm), s.ring)
		s.alarmAt = at
	}
}

func (s *Session) stopAlarm() {
	if s.alarm != nil {
		s.alarm.Stop()
		s.alarm = nil
	}
}

func (s *Session) ring() {
	if !s.hold() {
		return
	}
	defer s.Release()
	err := s.alive(func() error {
		if !s.alarmDue() {
			return nil
		}
		err := s.resume()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopAlarm()
		if err != nil {
			s.snoozed = time.Now().Add(snooze)
		}
		if s.awake != nil {
			s.setAlarm()
		} else if schema.KindOf(err) == schema.InUse {
			s.alarm = time.AfterFunc(snooze, s.ring)
		}
		return err
	})
	if err != nil && s.m.pause.Err() == nil && schema.KindOf(err) != schema.InUse {
		s.m.Log.Error().Str("session", s.id).Err(err).Msg("could not wake for a task")
	}
}

// alarmDue reports whether the alarm's time has come, and sets it again if that is still ahead.
func (s *Session) alarmDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := time.Until(s.alarmAt)
	if s.alarm != nil && wait > 0 {
		s.alarm.Reset(min(wait, longestAlarm))
	}
	return s.alarm != nil && wait <= 0
}

// suspendTasks cuts off the phases that are running, and lets no other begin. It needs mu, and an unload to follow.
func (s *Session) suspendTasks() {
	s.unloading = true
	for j := range s.jobs {
		if j.ofTask {
			j.cancel(agent.ErrPaused)
		}
	}
}

// warnOfTasks tells of work that no daemon will wake for. It needs mu, and the session awake.
func (s *Session) warnOfTasks() {
	if !s.m.Durable && !s.wakeAt().IsZero() {
		s.m.Log.Warn().Str("session", s.id).Msg("tasks are unfinished; they go on when the session is next used, or with --connect on their own")
	}
}

// TaskWork is [Link.Work] for a task's phase, which an abort of the session does not cancel.
// With awaited it begins during a drain too, as long as that is still waiting for other work.
func (l Link) TaskWork(awaited bool) (ctx context.Context, done func(), err error) {
	return l.work(true, func(s *Session) bool {
		for j := range s.jobs {
			if awaited && j.ctx.Err() == nil {
				return true
			}
		}
		return false
	})
}

// An OpenCall is a tool's call that has no result yet.
type OpenCall struct {
	ID string
	// Key outlasts a restart and has no slash. Unlike an id that a model chose, it is unique in the session.
	Key string
}

func (r *run) callKey(id string) string { return fmt.Sprintf("%d:%s", r.repliedAt, url.PathEscape(id)) }

// OpenCalls returns the model's and the clients'.
func (l Link) OpenCalls() (open []OpenCall) {
	_ = l.locked(func(s *Session) error {
		for _, call := range s.direct {
			open = append(open, OpenCall{call.ID, call.ID})
		}
		if len(s.queue) > 0 {
			for _, call := range s.queue[0].calls {
				open = append(open, OpenCall{call.ID, s.queue[0].callKey(call.ID)})
			}
		}
		return nil
	})
	return open
}

// Yield leaves the run to the next daemon without waiting for its calls, if
// one of them has this key and all that have begun can run again. It is for use during a drain.
func (l Link) Yield(key string) (yielded bool) {
	_ = l.locked(func(s *Session) error {
		if s.running == nil {
			return nil
		}
		r := s.queue[0]
		yielded = r.durable && slices.ContainsFunc(r.calls, func(c agent.Call) bool { return r.callKey(c.ID) == key }) &&
			!slices.ContainsFunc(r.calls, func(c agent.Call) bool { return c.Begun && !c.ReplaySafe })
		if yielded {
			s.running.cancel(agent.ErrPaused)
		}
		return nil
	})
	return yielded
}

// Checkpoint stores all of these or none, so that no crash loses them. Each replaces the last one with its key.
func (l Link) Checkpoint(checkpoints ...schema.Checkpoint) error {
	return l.locked(func(s *Session) error { return s.commit(schema.OwnEntry(schema.EntryCheckpoint, "", checkpoints)) })
}

// Checkpoints returns the latest for each key, in the order of the keys' first use.
func (l Link) Checkpoints() (all []Checkpoint) {
	_ = l.locked(func(s *Session) error {
		all = slices.Clone(s.checkpoints)
		return nil
	})
	return all
}

// Checkpoints is [Link.Checkpoints] for a client, with the session's runtime if it has one. It loads no extension.
func (s *Session) Checkpoints() (all []Checkpoint, runtime Runtime, err error) {
	err = s.alive(func() error {
		if err := s.open(); err != nil {
			return err
		}
		all, runtime = Link{s, s.awake}.Checkpoints(), s.runtime
		return nil
	})
	return all, runtime, err
}
