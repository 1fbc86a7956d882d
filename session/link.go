package session

import (
	"context"
	"errors"
	"slices"
	"strings"

	"primed/internal/agent"
	"primed/internal/journal"
	"primed/schema"
)

// A Link is how a runtime reaches its session. It works from the start of
// [Host.Assemble] until [Runtime.Close] returns, from any goroutine.
type Link struct {
	s *Session
	// waking is the one that the runtime belongs to.
	waking *awake
}

var errUnlinked = errors.New("the session has been closed")

func (l Link) locked(f func(*Session) error) error {
	return l.s.locked(func() error {
		if l.s.awake != l.waking {
			return errUnlinked
		}
		return f(l.s)
	})
}

// Notify sends an event that is not stored. It does not block.
func (l Link) Notify(name string, body any) { l.s.notify(name, body) }

// Status is how a session stands.
type Status struct {
	schema.SessionInfo
	// Working says that the model is, and Pending that a prompt waits for it.
	Working, Pending bool
	// Shared says that the journal is in a database.
	Shared bool
	Tokens int64
	// System is the prompt that a hook gave the run in progress, or nil.
	System *string
	// Client sums up those that are attached.
	Client Traits
}

// Status describes the session.
func (l Link) Status() (status Status, err error) {
	err = l.locked(func(s *Session) error {
		status = Status{SessionInfo: s.info(), Working: s.working, Shared: s.lease != nil, Client: s.traits()}
		status.Tokens, _ = s.conversation.Tokens()
		status.Pending = slices.ContainsFunc(s.queue, func(r *run) bool {
			return slices.ContainsFunc(r.inbox, func(p *acceptedPrompt) bool { return !r.started || r.conversed || p.FollowUp })
		})
		if s.running != nil {
			status.System = s.queue[0].system
		}
		return nil
	})
	return status, err
}

// Lines returns the journal's lines past a seq, and the seq of the last. One of
// primed's own entries comes as only its id and its parent's.
func (l Link) Lines(after int64) (lines []schema.JSON, through int64, err error) {
	through = after
	err = l.locked(func(s *Session) error {
		return s.log.Scan(after, func(e *schema.Entry, line []byte) {
			if through = e.Seq; strings.HasPrefix(e.Kind(), schema.OwnPrefix) {
				fresh := e.Kind() == schema.EntryBranch && string(e.Data) == "true"
				line = schema.MustMarshal(map[string]any{"id": e.ID, "parentId": e.ParentID, "fresh": fresh})
			}
			lines = append(lines, slices.Clone(line))
		})
	})
	return lines, through, err
}

// Append stores an extension's entry, and returns its id.
func (l Link) Append(e *schema.Entry) (id string, err error) {
	err = l.locked(func(s *Session) error { return s.appendForeign(s.runningID(), e) })
	return e.ID, err
}

// runningID and appendForeign need mu.
func (s *Session) runningID() string {
	if s.running == nil {
		return ""
	}
	return s.queue[0].id
}

// appendForeign stores entries that come from extensions, which can neither pass for primed's own nor speak for a run.
func (s *Session) appendForeign(runID string, entries ...*schema.Entry) error {
	rewrites := false
	for _, e := range entries {
		e.EntryHead, e.PromptSeq = schema.EntryHead{Type: e.Type, CustomType: e.CustomType, RunID: runID}, 0
		switch {
		case strings.HasPrefix(e.CustomType, schema.OwnPrefix):
			return schema.Invalid.Errorf("a customType cannot begin with %q", schema.OwnPrefix)
		case e.Type == schema.EntryMessage && e.Message != nil:
			e.RunID = ""
		case e.Type == schema.EntryContextEdit || e.Type == schema.EntryCompaction:
			rewrites = true
		case !slices.Contains([]string{schema.EntryCustom, schema.EntryCustomMessage, schema.EntryUsage, schema.EntryLabel, schema.EntrySessionInfo}, e.Type):
			return schema.Invalid.Errorf("an entry of type %q cannot be added", e.Type)
		}
	}
	if len(entries) == 0 {
		return nil
	}
	if err := s.append(entries...); err != nil || !rewrites {
		return err
	}
	return s.rereadConversation()
}

// rereadConversation needs mu.
func (s *Session) rereadConversation() error {
	var entries []*schema.Entry
	if err := s.log.Scan(0, func(e *schema.Entry, _ []byte) { entries = append(entries, e) }); err != nil {
		return err
	}
	s.conversation = conversationOf(journal.Branch(entries))
	return nil
}

// Branch goes on from an earlier entry, or with no id from nothing. fresh hides what came before from extensions too.
func (l Link) Branch(entryID *string, fresh bool) error {
	return l.locked(func(s *Session) error {
		if s.working || len(s.compacting) > 0 {
			return schema.Busy.Errorf("the session cannot branch while the model is at work; await ctx.waitForIdle() first")
		}
		e := schema.OwnEntry(schema.EntryBranch, "", fresh)
		if err := s.announce([]*schema.Entry{e}, s.log.Branch(entryID, e)); err != nil {
			return err
		}
		return s.rereadConversation()
	})
}

// A Delivery says how an extension's message reaches the model.
type Delivery struct {
	// DeliverAs is "steer", "followUp" or "nextTurn".
	DeliverAs   string `json:"deliverAs"`
	TriggerTurn *bool  `json:"triggerTurn"`
	// Expand lets a user's message call a command.
	Expand bool `json:"expandPromptTemplates"`
}

// Send adds a user's or a custom message. One that calls for the model joins the run in progress, or starts one.
func (l Link) Send(m *schema.Message, how Delivery) error {
	return l.locked(func(s *Session) error {
		p := schema.Prompt{Content: m.Content, FollowUp: how.DeliverAs == "followUp", Literal: !how.Expand, FromExtension: true}
		if m.Role == schema.RoleCustom {
			trigger := s.working
			if how.TriggerTurn != nil {
				trigger = *how.TriggerTurn
			}
			switch {
			case how.DeliverAs == "nextTurn" && s.working:
				s.queue[0].afterwards = append(s.queue[0].afterwards, schema.MessageEntry("", m))
				return nil
			case how.DeliverAs == "nextTurn" || !trigger:
				return s.append(schema.MessageEntry(s.runningID(), m))
			}
			p.Custom = &schema.Message{Role: m.Role, CustomType: m.CustomType, Display: m.Display, Details: m.Details}
		}
		if s.unloading {
			return errUnlinked
		}
		_, err := s.enqueue(p, schema.WhenBusySteer, nil, nil)
		return err
	})
}

// AwaitIdle waits until the model has nothing to do.
func (l Link) AwaitIdle(ctx context.Context) error {
	for {
		var stirred <-chan struct{}
		err := l.locked(func(s *Session) error {
			if s.running != nil && !s.queue[0].over && (s.working || len(s.queue[0].inbox) > 0) {
				stirred = s.stirring()
			}
			return nil
		})
		if stirred == nil {
			return err
		}
		select {
		case <-stirred:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Abort ends the run in progress, without waiting for it, unless that has nothing for the model to do.
func (l Link) Abort() error {
	return l.locked(func(s *Session) error {
		if s.running != nil && (s.working || len(s.queue[0].inbox) > 0) {
			s.queue[0].aborted = true
			s.running.cancel(context.Canceled)
		}
		return nil
	})
}

// Work begins a job: the session stays awake and shows as running until done is
// called, once. ctx ends at an abort, or with the cause [agent.ErrPaused] when
// a drain's time is up; whatever closes the session waits for done.
func (l Link) Work() (ctx context.Context, done func(), err error) {
	return l.work(false, func(*Session) bool { return false })
}

func (l Link) work(ofTask bool, despiteDrain func(*Session) bool) (ctx context.Context, done func(), err error) {
	if l.s.confirm(l.s.m.pause) != nil {
		return nil, nil, agent.ErrPaused
	}
	var j *job
	err = l.locked(func(s *Session) error {
		if s.unloading || s.m.pause.Err() != nil && !despiteDrain(s) {
			return agent.ErrPaused
		}
		j = s.startJob()
		j.ofTask = ofTask
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return j.ctx, func() {
		l.s.mu.Lock()
		defer l.s.mu.Unlock()
		l.s.endJob(j)
	}, nil
}

// Pause ends when the process begins to shut down.
func (l Link) Pause() context.Context { return l.s.m.pause }

// Compact is [Session.Compact] for a runtime.
func (l Link) Compact(runtime Runtime, instructions string) (schema.CompactResult, error) {
	ctx, done, err := l.Work()
	if err != nil {
		return schema.CompactResult{}, err
	}
	defer done()
	return l.s.compactNow(ctx, runtime, instructions)
}

// StoreOptions stores a change that the runtime has made to its own options.
func (l Link) StoreOptions(changed schema.SessionOptions) error {
	return l.locked(func(s *Session) error {
		if s.runtime == nil { // they are all stored once it is assembled
			return nil
		}
		if s.running != nil && changed.Model != "" {
			s.queue[0].switched = true
		}
		return s.storeOptions(s.options.With(changed))
	})
}
