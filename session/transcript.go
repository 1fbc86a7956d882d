package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"primed/internal/agent"
	"primed/internal/compact"
	"primed/schema"
)

// A transcript is one run as the agent's loop sees it.
type transcript struct {
	callLog
	run      *run
	runtime  Runtime
	overseer Overseer
	// stop ends the run from within a request.
	stop  context.CancelCauseFunc
	model agent.Model
	// relieved names the model that the fallback has taken over from, if it has.
	relieved string
	// compactionFailed stops a summary from being paid for again at every turn.
	compactionFailed bool
	// extra follows the next prompt into the conversation.
	extra []*schema.Message
	// streaming says that the reply in progress has had a delta.
	streaming bool
	// askedAt is when the last request was ready, and firstDelta how long after it the reply began.
	askedAt    time.Time
	firstDelta time.Duration
	// asWritten is the last reply before the journal masked it.
	asWritten schema.Content

	// Calls and commands change these under the session's mu.
	said         []*schema.Message
	turn         Turn
	commands     int
	commandFault error
}

func (t *transcript) start() error {
	return t.s.locked(func() error {
		t.model, t.run.driver = t.run.model, t
		if t.run.started {
			return nil
		}
		return t.s.keep(schema.OwnEntry(schema.EntryRunStart, t.runID, schema.RunStart{RequestID: t.run.requestID, FromExtension: t.run.fromExtension}))
	})
}

func (p *acceptedPrompt) entry(runID string, m *schema.Message) *schema.Entry {
	e := schema.MessageEntry(runID, m)
	e.PromptSeq = p.seq
	return e
}

func (t *transcript) Settled() (bool, error) {
	if err := t.prepare(); err != nil {
		return true, err
	}
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	r := t.run
	if r.failure == nil && len(r.inbox) > 0 && t.s.m.pause.Err() != nil {
		return false, nil // it is the next daemon's
	}
	return r.failure != nil || r.resting() && !slices.ContainsFunc(r.inbox, r.ready), r.failure
}

func (t *transcript) BeginTurn() {
	t.turn = Turn{Index: t.turn.Index + 1}
	t.hooks.TurnStart(t.ctx, t.turn.Index)
}

func (t *transcript) EndTurn() error {
	if t.turn.Reply == nil { // the turn began in another process, or sent no request
		return nil
	}
	return t.follow(t.hooks.TurnEnd(t.ctx, t.turn))
}

// Unanswered gives each call the arguments that the model wrote. With a mask in them, a command would do something else.
func (t *transcript) Unanswered() []agent.Call {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	open := slices.Clone(t.run.calls)
	for _, block := range t.asWritten {
		if block.Type == schema.BlockToolCall {
			open.find(block.ID).Arguments = block.Arguments
		}
	}
	return open
}

func (t *transcript) Request(ctx context.Context, kit *agent.Kit, overflowed bool) (schema.Request, error) {
	request := schema.Request{System: kit.System, Tools: kit.Tools.Specs(), Thinking: kit.Thinking, SessionID: t.s.id}
	if err := t.admit(); err != nil {
		return request, err
	}
	if err := t.followSwitch(); err != nil {
		return request, err
	}
	if err := t.permit(); err != nil {
		return request, err
	}
	if err := t.makeRoom(ctx, request, overflowed); err != nil {
		return request, err
	}
	if err := cmp.Or(t.admit(), t.permit()); err != nil { // a summary takes a while, and has a price
		return request, err
	}
	t.s.mu.Lock()
	request.Messages, request.System = t.s.conversation.Messages(), *cmp.Or(t.run.system, &request.System)
	items := t.s.conversation.Items()
	t.s.mu.Unlock()
	t.hooks.Context(ctx, &request, items)
	if !overflowed {
		t.hooks.MessageStart(ctx, t.emptyReply(stopPending))
	}
	err := t.s.confirm(ctx)
	t.askedAt, t.firstDelta = time.Now(), 0
	return request, cmp.Or(context.Cause(ctx), err)
}

// followSwitch takes up the model that an extension has chosen during the work.
func (t *transcript) followSwitch() error {
	switched := false
	t.s.ifAwake(func() { switched, t.run.switched = t.run.switched, false })
	if !switched {
		return nil
	}
	return t.takeModel()
}

func (t *transcript) takeModel() error {
	if t.model != nil && cmp.Or(t.relieved, t.model.Info().Name()) == t.runtime.Options().Model {
		return nil
	}
	chosen, err := t.runtime.Model()
	if err == nil {
		t.model, t.relieved = chosen, ""
	}
	return err
}

func (t *transcript) Model() agent.Model { return t.model }

func (t *transcript) FallBack() (string, error) {
	if t.relieved != "" {
		return "", nil
	}
	fallback, err := t.runtime.Fallback(false)
	if fallback == nil {
		return "", err
	}
	t.model, t.relieved, t.compactionFailed = fallback, t.model.Info().Name(), false
	return fallback.Info().Name(), nil
}

func (t *transcript) Spend(usage *schema.Usage) {
	t.s.spend(t.runID, failedAttempt, t.model.Info().Name(), usage)
}

// stopPending is the stop reason that hooks see while a reply is on its way.
const stopPending = "pending"

// emptyReply is for the hooks, and is never stored.
func (t *transcript) emptyReply(stopReason string) *schema.Message {
	info := t.model.Info()
	return &schema.Message{
		Role: schema.RoleAssistant, API: info.API, Provider: info.Provider, Model: info.ID,
		Usage: &schema.Usage{}, StopReason: stopReason, Timestamp: time.Now().UnixMilli(),
	}
}

// admit brings the prompts whose time has come into the conversation.
func (t *transcript) admit() error {
	if err := t.prepare(); err != nil {
		return err
	}
	var ready []*acceptedPrompt
	t.s.ifAwake(func() {
		ready = slices.DeleteFunc(slices.Clone(t.run.inbox), func(p *acceptedPrompt) bool { return !t.run.ready(p) })
	})
	var entries []*schema.Entry
	for _, p := range ready {
		entries = append(entries, p.entry(t.runID, t.review(p.message)))
	}
	for _, m := range t.extra {
		entries = append(entries, schema.MessageEntry(t.runID, t.review(m)))
	}
	if t.extra = nil; len(entries) == 0 {
		return nil
	}
	return t.s.locked(func() error { return t.note(entries, t.s.append(entries...)) })
}

// review shows a whole message to the hooks, and returns the one to store.
func (t *transcript) review(m *schema.Message) *schema.Message {
	t.hooks.MessageStart(t.ctx, m)
	return t.hooks.MessageEnd(t.ctx, m)
}

// note remembers stored messages for the hooks, and passes on the error of storing them. It needs mu.
func (t *transcript) note(entries []*schema.Entry, err error) error {
	for _, e := range entries {
		if e.Message != nil {
			t.said = append(t.said, e.Message)
		}
	}
	return err
}

// makeRoom compacts if the next request needs it. Unless the provider has refused the request, it is sent whatever comes of that.
func (t *transcript) makeRoom(ctx context.Context, request schema.Request, overflowed bool) error {
	policy := compact.NewPolicy(t.runtime.Compaction(), t.model.Info())
	if overflowed && !policy.Automatic() {
		return errors.New("automatic compaction is turned off in settings.json")
	}
	due := func(c *agent.Conversation) bool {
		tokens, whole := c.Tokens()
		if !whole {
			tokens += request.EstimatePreamble()
		}
		return overflowed || !t.compactionFailed && policy.Due(tokens)
	}
	reason, shortened := CompactThreshold, false
	if overflowed {
		reason = CompactOverflow
	}
	result, err := t.s.compact(ctx, t.runtime, t.runID, Compacting{Reason: reason, onFallback: t.relieved != ""}, func(c *agent.Conversation) (cut int) {
		switch {
		case !due(c):
			return 0
		case !overflowed:
			return policy.Cut(c.Items())
		}
		cut = policy.Tightened(c.Items()).Cut(c.Items())
		if shortened = (cut == 0 || compact.FilledByResults(c)) && policy.Shorten(c); shortened {
			return 0
		}
		return cut
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case overflowed && err == nil && !result.Compacted && !shortened:
		return errors.New("there is nothing older to summarise, so shorten the prompt or use a model with a larger window")
	case !overflowed && schema.KindOf(err) == schema.Model:
		t.compactionFailed = true
		t.s.m.Log.Warn().Str("session", t.s.id).Err(err).Msg("going on without compaction")
		return nil
	}
	return err
}

func (t *transcript) AddReply(m *schema.Message) error {
	if meter := t.s.m.Meter; meter != nil {
		meter.Replied(m, t.firstDelta, time.Since(t.askedAt))
	}
	m = t.hooks.MessageEnd(t.ctx, m)
	e := schema.MessageEntry(t.runID, m)
	return t.s.locked(func() error {
		t.s.partial, t.streaming, t.turn.Reply, t.asWritten = nil, false, e, m.Content
		return t.note([]*schema.Entry{e}, t.s.keep(e))
	})
}

func (t *transcript) AddResult(call agent.Call, result schema.ToolResult, interrupted bool) error {
	e := t.resultEntry(call, result, interrupted)
	e.Message = t.review(e.Message)
	return t.s.locked(func() error {
		t.turn.Results = append(t.turn.Results, e)
		return t.note([]*schema.Entry{e}, t.s.keep(e))
	})
}

func (t *transcript) Delta(d schema.Delta) {
	t.s.mu.Lock()
	t.s.partial.add(d)
	t.s.broadcast(&parcel{head: t.s.head(t.runID), name: schema.EventMessageDelta, delta: d})
	t.s.mu.Unlock()
	var reply *schema.Message
	if !t.streaming {
		reply, t.firstDelta = t.emptyReply(stopPending), time.Since(t.askedAt)
	}
	t.hooks.Delta(t.ctx, d, reply)
	t.streaming = true
}

func (t *transcript) Retry(retry schema.Retry) {
	shown := false
	t.s.ifAwake(func() { shown = t.s.traits().Mode != "" && !t.s.m.Durable })
	if !shown { // print mode shows the event on the same stderr
		what := "retrying"
		if retry.Fallback != "" {
			what += " with " + retry.Fallback
		}
		t.s.m.Log.Warn().Str("session", t.s.id).Int("attempt", retry.Attempt).Int64("delayMs", retry.DelayMs).Msg(what + ": " + retry.Cause)
	}
	if retry.Fallback == "" {
		t.Spend(retry.Usage)
	} else {
		t.s.spend(t.runID, failedAttempt, t.relieved, retry.Usage)
	}
	if err := cmp.Or(t.permit(), t.s.confirm(t.ctx)); err != nil { // the failed attempt may have used up the budget
		t.stop(err)
	}
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.s.partial, t.streaming = nil, false
	t.s.broadcast(t.s.parcel(schema.EventRetry, t.runID, retry))
}
