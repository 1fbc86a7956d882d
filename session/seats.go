package session

import (
	"context"
	"slices"
	"sync"

	"primed/internal/agent"
	"primed/schema"
)

// A Capacity is how many sessions may have a run in progress, and how many more may wait for that. Subagents count as their parents.
type Capacity struct {
	// Running is zero for any number.
	Running, Queued int
}

// seats gives runs their turn in the order that they asked. Its lock is taken after a session's.
type seats struct {
	Capacity
	mu      sync.Mutex
	taken   int
	waiting []seat
}

// A seat is closed when its turn has come. The nil seat is that of a run which needs none.
type seat chan struct{}

// book returns a seat, unless the queue is full and the run can still be refused.
func (q *seats) book(refusable bool) (seat, error) {
	if q.Running == 0 {
		return nil, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	booked := make(seat)
	switch {
	case q.taken < q.Running:
		q.taken++
		close(booked)
	case refusable && len(q.waiting) >= q.Queued:
		return nil, schema.Limit.Errorf("this daemon is full, with %d sessions running (--max-running) and %d waiting (--max-queued); send the prompt again later", q.taken, len(q.waiting))
	default:
		q.waiting = append(q.waiting, booked)
	}
	return booked, nil
}

func (q *seats) leave(left seat) {
	if left == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	switch i := slices.Index(q.waiting, left); {
	case i >= 0:
		q.waiting = slices.Delete(q.waiting, i, i+1)
	case len(q.waiting) > 0:
		close(q.waiting[0])
		q.waiting = q.waiting[1:]
	default:
		q.taken--
	}
}

// count returns how many runs wait, and whether another would have to.
func (q *seats) count() (waiting int, full bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting), q.Running > 0 && q.taken == q.Running
}

func (t seat) waiting() bool {
	select {
	case <-t:
		return false
	default:
		return t != nil
	}
}

func (t seat) await(ctx, pause context.Context) error {
	if !t.waiting() {
		return nil
	}
	select {
	case <-t:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-pause.Done():
		return agent.ErrPaused
	}
}

// bookSeat and leaveSeat need mu.
func (s *Session) bookSeat(refusable bool) (err error) {
	if s.seat == nil && !s.isChild {
		s.seat, err = s.m.seats.book(refusable)
	}
	return err
}

// leaveSeat gives up a seat that no run is using.
func (s *Session) leaveSeat() {
	if s.running == nil {
		s.m.seats.leave(s.seat)
		s.seat = nil
	}
}
