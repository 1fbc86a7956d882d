package session

import (
	"slices"
	"time"

	"primed/schema"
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
// One whose runtime has twice too often crashed before it could give up needs none.
func (l *ledger) wakeAt() (first time.Time) {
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

// setAlarm has the session equipped when its next checkpoint is due. A runtime
// keeps its own time, so this matters only while there is none. It needs mu, and the session awake.
func (s *Session) setAlarm() {
	if s.alarm != nil {
		s.alarm.Stop()
		s.alarm = nil
	}
	if at := s.wakeAt(); at.After(time.Now()) {
		s.alarm = time.AfterFunc(min(time.Until(at), time.Hour), s.ring) // timers stand still while a machine is suspended
	}
}

func (s *Session) ring() {
	if !s.hold() {
		return
	}
	defer s.Release()
	err := s.alive(func() error {
		err := s.resume()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.alarm = nil
		if s.awake != nil {
			s.setAlarm()
		} else if schema.KindOf(err) == schema.InUse {
			s.alarm = time.AfterFunc(10*time.Second, s.ring)
		}
		return err
	})
	if err != nil && s.m.pause.Err() == nil && schema.KindOf(err) != schema.InUse {
		s.m.Log.Error().Str("session", s.id).Err(err).Msg("could not wake for a task")
	}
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

// Checkpoints is [Link.Checkpoints] for a client. It gives the session no runtime unless work is due.
func (s *Session) Checkpoints() (all []Checkpoint, err error) {
	err = s.alive(func() error {
		if err := s.resume(); s.awake == nil {
			return err
		}
		all = Link{s, s.awake}.Checkpoints()
		return nil
	})
	return all, err
}
