package ledger

import (
	"time"

	"primed/schema"
)

// A Checkpoint is the latest state of some work that outlives the process.
type Checkpoint struct {
	schema.Checkpoint
	// Crashes counts the unclean stops that found it due, since it was stored.
	Crashes int
}

// WakeAt returns when a checkpoint first needs a runtime, or the zero time.
// Those of a child need none, as it works only for its parent.
// One whose runtime has twice too often crashed before it could give up needs none.
func (l *Ledger) WakeAt() (first time.Time) {
	if l.IsChild {
		return first
	}
	for _, c := range l.Checkpoints {
		if at := time.UnixMilli(c.WakeAt); c.WakeAt != 0 && c.Crashes < MaxCrashes+2 && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

// CheckpointDue reports whether that time has come.
func (l *Ledger) CheckpointDue() bool {
	at := l.WakeAt()
	return !at.IsZero() && !at.After(time.Now())
}

func (l *Ledger) applyCheckpoints(stored []schema.Checkpoint) {
	for _, c := range stored {
		if i, ok := l.checkpointAt[c.Key]; ok {
			l.Checkpoints[i] = Checkpoint{Checkpoint: c}
		} else {
			put(&l.checkpointAt, c.Key, len(l.Checkpoints))
			l.Checkpoints = append(l.Checkpoints, Checkpoint{Checkpoint: c})
		}
	}
}

// countCrash holds a crash against the checkpoints that were due when the journal was next opened.
func (l *Ledger) countCrash(opening *schema.Entry) {
	at, _ := time.Parse(time.RFC3339, opening.Timestamp)
	for i, c := range l.Checkpoints {
		if c.WakeAt != 0 && c.WakeAt <= at.UnixMilli() {
			l.Checkpoints[i].Crashes++
		}
	}
}
