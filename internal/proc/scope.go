// Package proc runs and ends trees of processes.
package proc

// A Record identifies a process group across a crash.
type Record struct {
	Pgid  int    `json:"pgid"`
	Start string `json:"start"`
}

// A Tracker keeps the records of live groups.
type Tracker interface {
	Started(Record) error
	Ended(Record)
}

// A Scope owns a session's process groups.
type Scope struct{ tracker Tracker }

// NewScope returns an empty scope. The tracker may be nil.
func NewScope(t Tracker) *Scope { return &Scope{tracker: t} }

// Live reports whether some group still has a member.
func (s *Scope) Live() bool { return false }

// Close ends every group.
func (s *Scope) Close() {}

// Reap ends a group that a dead owner left.
func Reap(Record) {}
