// Package seats caps how many sessions run at once, and gives those that wait their turn in the order that they asked.
package seats

import (
	"slices"
	"sync"

	"primed/schema"
)

// A Capacity is how many sessions may have a run in progress, and how many more may wait for that. Subagents count as their parents.
type Capacity struct {
	// Running is zero for any number.
	Running, Queued int
}

// A Room has the seats of one process.
type Room struct {
	Capacity
	mu      sync.Mutex
	taken   int
	waiting []Seat
}

// A Seat is closed when its turn has come. The nil seat is that of a run which needs none.
type Seat chan struct{}

// Waiting reports whether its turn is still to come.
func (s Seat) Waiting() bool {
	select {
	case <-s:
		return false
	default:
		return s != nil
	}
}

// Book returns a seat, unless the queue is full and the run can still be refused.
func (r *Room) Book(refusable bool) (Seat, error) {
	if r.Running == 0 {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	booked := make(Seat)
	switch {
	case r.taken < r.Running:
		r.taken++
		close(booked)
	case refusable && len(r.waiting) >= r.Queued:
		return nil, schema.Limit.Errorf("this daemon is full, with %d sessions running (--max-running) and %d waiting (--max-queued); send the prompt again later", r.taken, len(r.waiting))
	default:
		r.waiting = append(r.waiting, booked)
	}
	return booked, nil
}

// Leave gives up a seat, or the wait for it.
func (r *Room) Leave(left Seat) {
	if left == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch i := slices.Index(r.waiting, left); {
	case i >= 0:
		r.waiting = slices.Delete(r.waiting, i, i+1)
	case len(r.waiting) > 0:
		close(r.waiting[0])
		r.waiting = r.waiting[1:]
	default:
		r.taken--
	}
}

// Count returns how many runs wait, and whether another would have to.
func (r *Room) Count() (waiting int, full bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.waiting), r.Running > 0 && r.taken == r.Running
}
