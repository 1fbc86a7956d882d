package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"

	"primed/internal/agent"
	"primed/schema"
)

// maxQueued is the limit on a session's runs that have not ended.
const maxQueued = 1000

// A Run refers to a run that has been accepted.
type Run struct {
	ID string
	*ending
	session *Session
}

// An ending is how a run's waiters learn its outcome. That is nil if the run is left to the next daemon.
type ending struct {
	done chan struct{}
	// outcome decodes it once for all waiters, as it holds the whole answer.
	outcome func() (schema.Outcome, error)
}

func newEnding() *ending { return &ending{done: make(chan struct{})} }

func (e *ending) reach(stored schema.JSON) {
	if stored != nil {
		e.outcome = sync.OnceValues(func() (outcome schema.Outcome, err error) {
			err = schema.Unmarshal(stored, &outcome)
			return outcome, err
		})
	}
	close(e.done)
}

// refer needs mu.
func (s *Session) refer(runID string) (Run, error) {
	if s.disowned {
		return Run{}, s.errDisowned()
	}
	if r := s.run(runID); r != nil {
		return Run{runID, r.ending, s}, nil
	}
	if s.outcomes[runID] == nil {
		return Run{}, schema.NotFound.Errorf("session %s has no run %.100s", s.id, cmp.Or(runID, "yet"))
	}
	ended := newEnding()
	ended.reach(s.outcomes[runID])
	return Run{runID, ended, s}, nil
}

// Ended reports whether [Run.Wait] would return at once.
func (r Run) Ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Wait returns the run's outcome once it has one.
func (r Run) Wait(ctx context.Context) (schema.Outcome, error) {
	select {
	case <-r.done:
	case <-ctx.Done():
		return schema.Outcome{}, context.Cause(ctx)
	}
	if err := r.left(); err != nil {
		return schema.Outcome{}, err
	}
	outcome, err := r.outcome()
	outcome.RunID = cmp.Or(outcome.RunID, r.ID)
	return outcome, err
}

// left waits until this process is done with the run, and returns an error if that left it to another.
func (r Run) left() error {
	switch <-r.done; {
	case r.outcome != nil:
		return nil
	case r.session.m.Draining():
		return schema.Busy.Errorf("%w; the next daemon carries on with run %s", ErrShuttingDown, r.ID)
	}
	return r.session.errDisowned()
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:16]) }

// Prompt accepts a user's message. Once it returns, no crash loses it.
func (s *Session) Prompt(p schema.Prompt, whenBusy string, from Sink) (ref Run, err error) {
	err = s.alive(func() error {
		if err := s.resume(); err != nil {
			return err
		}
		s.mu.Lock()
		repeated, idle := s.requests[p.RequestID], len(s.queue) == 0
		// A node that is on its way out still stores what the next will run.
		inherited := s.lease != nil && s.runtime != nil && s.m.Draining()
		ref, err = s.refer(repeated)
		s.mu.Unlock()
		if err == nil {
			return nil
		}
		if err := s.equip(); err != nil && !inherited {
			return err
		}
		var model agent.Model
		if idle && !isCommand(s.runtime, p.CommandLine()) { // refuse now what could only fail later
			if model, err = s.runtime.Model(); err != nil {
				return err
			}
		}
		if err := s.runtime.Vet(s.runtime.Options().Terms.With(p.Terms)); err != nil {
			return err
		}
		var command func(context.Context) error
		if text := p.CommandLine(); !idle && !inherited && whenBusy == schema.WhenBusySteer && strings.HasPrefix(text, "/") {
			command = s.runtime.Hooks().Command(text)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if ref, err = s.enqueue(p, whenBusy, model, from); err == nil && command != nil {
			s.run(ref.ID).interject(command)
		}
		return err
	})
	return ref, err
}

// interject starts the command that the run's latest prompt calls for, without
// waiting for the model's turn to end. Failing that, the prompt takes its turn. It needs mu.
func (r *run) interject(command func(context.Context) error) {
	if r.driver != nil && r.driver.s.working {
		_ = r.driver.startCommand(r.inbox[len(r.inbox)-1], command)
	}
}

func isCommand(runtime Runtime, text string) bool {
	return strings.HasPrefix(text, "/") && runtime.Hooks().Command(text) != nil
}

func (s *Session) enqueue(p schema.Prompt, whenBusy string, model agent.Model, from Sink) (Run, error) {
	runID := newID("run_")
	if i := slices.IndexFunc(s.queue, func(r *run) bool { return !r.aborted && !r.over && r.failure == nil }); i >= 0 {
		switch {
		case whenBusy == schema.WhenBusyReject:
			return Run{}, schema.Busy.Errorf("session %s is busy with run %s", s.id, s.queue[i].id)
		case len(s.queue)+len(s.queue[i].inbox) > maxQueued:
			return Run{}, schema.Limit.Errorf("session %s already has %d prompts waiting", s.id, maxQueued)
		case whenBusy == schema.WhenBusySteer && (p.Judged() || p.Limits != schema.Limits{}):
			return Run{}, schema.Busy.Errorf("a prompt that steers run %s cannot change its limits, gates or output schema; queue it instead", s.queue[i].id)
		case whenBusy == schema.WhenBusySteer:
			runID = s.queue[i].id
		}
	}
	steers := s.run(runID) != nil
	switch {
	case steers:
	case p.FromExtension:
		p.Limits = s.afford(&run{fromExtension: true}, s.options.Limits.With(s.traits().Limits))
	default:
		p.Terms = s.options.Terms.With(p.Terms)
	}
	p.Durable = s.m.Durable && !s.ephemeral()
	if err := s.bookSeat(!p.FromExtension && len(s.queue) == 0); err != nil {
		return Run{}, err
	}
	defer s.leaveSeat()
	if err := s.commit(schema.OwnEntry(schema.EntryPrompt, runID, p)); err != nil {
		return Run{}, err
	}
	if !steers {
		s.run(runID).client = from
	}
	if model != nil {
		s.run(runID).model = model
	}
	s.stir()
	s.advance()
	return s.refer(runID)
}

// Find returns a run of this session, or with no id the latest.
func (s *Session) Find(runID string) (ref Run, err error) {
	err = s.alive(func() error {
		stalled := s.resume()
		if s.awake == nil {
			return stalled
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if ref, err = s.refer(cmp.Or(runID, s.lastRun)); err != nil || ref.Ended() {
			return err
		}
		return stalled
	})
	return ref, err
}

// Abort ends one run, or with no id all of the session's work. The function that it returns waits until that has stopped.
func (s *Session) Abort(runID string) (wait func() error, err error) {
	err = s.alive(func() (err error) {
		if s.awake == nil {
			if err := s.openToEnd(); err != nil {
				return err
			}
			if s.m.Draining() {
				defer func() { err = cmp.Or(err, s.unload(false)) }()
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.disowned {
			return s.errDisowned()
		}
		if runID == "" {
			wait = s.abort()
			return nil
		}
		ref, err := s.refer(runID)
		wait = ref.left
		if r := s.run(runID); r != nil && r == s.queue[0] && s.running != nil {
			r.aborted = true
			s.running.cancel(context.Canceled)
		} else if r != nil {
			s.end(r, context.Canceled)
		}
		return err
	})
	return wait, err
}

// abort and all below it but execute need mu.
func (s *Session) abort() (wait func() error) {
	var runs []Run
	var ends []chan struct{}
	for _, r := range s.queue {
		r.aborted = true
		runs = append(runs, Run{r.id, r.ending, s})
	}
	for j := range s.jobs {
		if !j.ofTask {
			j.cancel(context.Canceled)
			ends = append(ends, j.done)
		}
	}
	s.advance()
	return func() (err error) {
		for _, end := range ends {
			<-end
		}
		for _, r := range runs {
			err = cmp.Or(r.left(), err)
		}
		return err
	}
}

// advance starts the next run, if it can start.
func (s *Session) advance() {
	if s.running != nil {
		return
	}
	for len(s.queue) > 0 && s.queue[0].aborted {
		s.end(s.queue[0], context.Canceled)
	}
	if len(s.queue) > 0 && s.runtime != nil && !s.unloading && s.m.pause.Err() == nil {
		_ = s.bookSeat(false)
		s.running = s.startJob()
		go s.execute(s.running, s.seat, s.queue[0], s.runtime)
	}
}

func (s *Session) execute(j *job, turn seat, r *run, runtime Runtime) {
	if err := turn.await(j.ctx, s.m.pause); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.conclude(j.ctx, r, err)
		return
	}
	t := &transcript{callLog: callLog{s, r.id, j.ctx, runtime.Hooks()}, run: r, runtime: runtime}
	err := t.start()
	release, refused := t.oversee()
	defer release()
	for err = cmp.Or(err, refused); ; {
		if err == nil {
			err = t.drive()
		}
		if err == nil {
			err = t.judge()
		}
		s.mu.Lock()
		if err != nil || r.settled() {
			break
		}
		s.mu.Unlock() // it was objected to, or steered at the last moment
	}
	defer s.mu.Unlock()
	s.conclude(t.ctx, r, err)
}

// conclude ends the job of the run in progress, and the run too unless it is only paused.
func (s *Session) conclude(ctx context.Context, r *run, err error) {
	s.partial, s.working, r.driver = nil, false, nil
	stop, stopped := errors.AsType[*schema.Stop](context.Cause(ctx))
	switch {
	case r.aborted && err != nil:
		s.end(r, context.Canceled)
	case err != nil && stopped:
		s.end(r, stop)
	case !errors.Is(err, agent.ErrPaused):
		s.end(r, err)
	}
	j := s.running
	s.running = nil
	s.leaveSeat()
	s.endJob(j)
	s.advance()
}

// end stores a run's outcome, after a result for each of its calls that has none.
func (s *Session) end(r *run, cause error) {
	s.charge(r)
	defer s.dismissOrphansOf(r)
	var entries []*schema.Entry
	for _, call := range r.calls {
		if !call.Announced {
			entries = append(entries, callEntry(r.id, call))
		}
		entries = append(entries, resultEntry(r.id, call, agent.Abandoned(call), call.Begun))
	}
	outcome := schema.Outcome{Status: schema.StatusDone, Text: r.text, Usage: r.Usage, Turns: r.Turns, Denied: r.denied}
	switch {
	case cause == nil:
		outcome.Output = r.output
	case errors.Is(cause, context.Canceled):
		outcome.Status = schema.StatusAborted
	default:
		outcome.Status, outcome.Error = schema.StatusError, cause.Error()
		if stop, ok := errors.AsType[*schema.Stop](cause); ok {
			outcome.Status = stop.Status
		}
		for _, p := range r.inbox { // so that the next run still sees them
			entries = append(entries, p.entry(r.id, cmp.Or(p.message, p.asMessage())))
		}
	}
	entries = append(entries, r.afterwards...)
	if err := s.commit(append(entries, schema.OwnEntry(schema.EntryRunEnd, r.id, outcome))...); err != nil {
		if outcome.Status == schema.StatusDone {
			outcome.Status, outcome.Error, outcome.Output = schema.StatusError, err.Error(), nil
		}
		s.owe(append(entries, schema.OwnEntry(schema.EntryRunEnd, r.id, outcome))...)
	}
}
