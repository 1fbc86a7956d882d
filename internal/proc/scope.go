// Package proc runs and ends trees of processes.
//
// Each command leads a session of its own, called its group here. A script
// does not begin until its group is recorded, and a group is signalled only
// on proof that it is still the recorded one.
package proc

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// A Record identifies a group, also after a crash.
type Record struct {
	Pgid int `json:"pgid"`
	// Start identifies the boot and the leader's start time, as ids are reused.
	Start string `json:"start"`
}

// A Tracker keeps the records of the groups that may be alive. It is not called after [Scope.Close] returns.
type Tracker interface {
	// Started is called before the command begins. An error keeps it from running.
	Started(Record) error
	// Ended is called once for each Started that succeeded.
	Ended(Record)
}

var errClosed = errors.New("the session is closed")

// A Scope owns a session's groups.
type Scope struct {
	// Grace is how long a group has between TERM and KILL. Set it before the first command.
	Grace time.Duration

	tracker Tracker
	busy    sync.WaitGroup // commands, and the goroutines that empty pipes

	mu     sync.Mutex
	closed bool
	stops  map[*func()]bool // each makes something that counts in busy end
	groups []*group         // those whose shell has exited and left members
	active int              // commands that are running
}

// NewScope returns an empty scope. The tracker may be nil.
func NewScope(t Tracker) *Scope { return &Scope{Grace: termGrace, tracker: t} }

// Live reports whether a command is running or has left a process in the background.
func (s *Scope) Live() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active > 0 || len(survivors(s.groups)) > 0
}

// Close ends every group: TERM, a short grace, then KILL. No command runs in the scope afterwards.
func (s *Scope) Close() {
	s.mu.Lock()
	s.closed = true
	groups, stops := s.groups, slices.Collect(maps.Keys(s.stops))
	s.groups = nil
	s.mu.Unlock()

	terminate(groups, s.Grace)
	s.ended(groups)
	for _, stop := range stops {
		(*stop)()
	}
	s.busy.Wait()
}

// Reap ends a group that a dead owner left, unless its id now belongs to something else.
func Reap(r Record) {
	if g := recorded(r); g != nil {
		terminate([]*group{g}, termGrace)
	}
}

// hold makes Close call stop and then wait for release. It fails once the scope is closed.
func (s *Scope) hold(stop func(), commands int) (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.stops == nil {
		s.stops = map[*func()]bool{}
	}
	s.stops[&stop] = true
	s.active += commands
	s.busy.Add(1)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.stops, &stop)
		s.active -= commands
		s.busy.Done()
	}, nil
}

// adopt takes a group whose shell has just exited, and lets go of the groups that have emptied.
func (s *Scope) adopt(g *group) {
	s.mu.Lock()
	all := append(s.groups, g)
	alive := survivors(all)
	g.certain = false
	var orphaned []*group
	if s.groups = alive; s.closed {
		orphaned, s.groups = alive, nil
	}
	gone := slices.DeleteFunc(all, func(g *group) bool { return slices.Contains(s.groups, g) })
	s.mu.Unlock()

	terminate(orphaned, s.Grace)
	s.ended(gone)
}

func (s *Scope) ended(groups []*group) {
	if s.tracker == nil {
		return
	}
	for _, g := range groups {
		s.tracker.Ended(g.record())
	}
}

// discard empties a pipe that a background process still holds, so that it
// neither blocks nor gets SIGPIPE, and then closes it.
func (s *Scope) discard(pipe *os.File) {
	release, err := s.hold(func() { pipe.Close() }, 0)
	if err != nil {
		pipe.Close()
		return
	}
	go func() {
		defer release()
		defer pipe.Close()
		buffer := make([]byte, 16<<10)
		for {
			if _, err := pipe.Read(buffer); err != nil {
				return
			}
			time.Sleep(time.Millisecond) // a process that prints without end must not cost a core
		}
	}()
}
