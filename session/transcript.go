package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"primed/internal/agent"
	"primed/internal/compact"
	"primed/schema"
)

// A transcript is one run as the agent's loop sees it.
type transcript struct {
	callLog
	run     *run
	runtime Runtime
	model   agent.Model
	// compactionFailed stops a summary from being paid for again at every turn.
	compactionFailed bool
}

func (t *transcript) start() error {
	err := t.s.locked(func() error {
		t.model = t.run.model
		if t.run.started {
			return nil
		}
		return t.s.keep(schema.OwnEntry(schema.EntryRunStart, t.runID, schema.RunStart{RequestID: t.run.requestID}))
	})
	if err == nil && t.model == nil {
		t.model, err = t.runtime.Model()
	}
	return err
}

// admissions returns the entries that bring the run's inbox into the conversation.
func (r *run) admissions() []*schema.Entry {
	var entries []*schema.Entry
	for _, p := range r.inbox {
		e := schema.MessageEntry(r.id, &schema.Message{Role: schema.RoleUser, Content: p.content, Timestamp: time.Now().UnixMilli()})
		e.PromptSeq = p.seq
		entries = append(entries, e)
	}
	return entries
}

func (t *transcript) Settled() (bool, error) {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	return t.run.settled(), t.run.failure
}

func (t *transcript) Unanswered() []agent.Call {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	return slices.Clone(t.run.calls)
}

func (t *transcript) Request(ctx context.Context, kit *agent.Kit, overflowed bool) (schema.Request, error) {
	request := schema.Request{System: kit.System, Tools: kit.Tools.Specs(), Thinking: kit.Thinking, SessionID: t.s.id}
	if err := t.s.locked(t.admit); err != nil {
		return request, err
	}
	if err := t.makeRoom(ctx, request, overflowed); err != nil {
		return request, err
	}
	return request, t.s.locked(func() error {
		err := t.admit() // a summary takes a while
		request.Messages = t.s.conversation.Messages()
		return err
	})
}

func (t *transcript) admit() error {
	if len(t.run.inbox) == 0 {
		return nil
	}
	return t.s.append(t.run.admissions()...)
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
			tokens += int64(len(request.System)) / agent.BytesPerToken
			for _, tool := range request.Tools {
				tokens += int64(len(tool.Description)+len(tool.Parameters)) / agent.BytesPerToken
			}
		}
		return overflowed || !t.compactionFailed && policy.Due(tokens)
	}
	shortened := false
	result, err := t.s.compact(ctx, t.runtime, t.runID, "", func(c *agent.Conversation) (cut int) {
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
	return t.s.locked(func() error {
		t.s.partial = nil
		return t.s.keep(schema.MessageEntry(t.runID, m))
	})
}

func (t *transcript) Delta(d schema.Delta) {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.s.partial.add(d)
	t.s.broadcast(&parcel{head: t.s.head(t.runID), name: schema.EventMessageDelta, delta: d})
}

// LogRetry writes a retry as a line of a log.
func LogRetry(line *zerolog.Event, retry schema.Retry) {
	line.Int("attempt", retry.Attempt).Int64("delayMs", retry.DelayMs).Msg("retrying: " + retry.Cause)
}

func (t *transcript) Retry(retry schema.Retry) {
	LogRetry(t.s.m.Log.Warn().Str("session", t.s.id), retry)
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.s.partial = nil
	t.s.broadcast(newParcel(schema.EventRetry, t.s.head(t.runID), retry))
}
