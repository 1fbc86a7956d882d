package session

import (
	"context"

	"primed/internal/agent"
	"primed/internal/compact"
	"primed/schema"
)

// Compact summarises all but the newest part of the conversation. A run in
// progress waits with its next request. It calls accepted once an abort would reach it.
func (s *Session) Compact(instructions string, accepted func()) (result schema.CompactResult, err error) {
	err = s.withJob(accepted, func(ctx context.Context, runtime Runtime) error {
		model, err := runtime.Summarizer()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.m.pause, cancel)()
		policy := compact.NewPolicy(runtime.Compaction(), model.Info())
		result, err = s.compact(ctx, runtime, "", instructions, func(c *agent.Conversation) int { return policy.Cut(c.Items()) })
		if err != nil && s.m.pause.Err() != nil {
			return errShuttingDown()
		}
		return err
	})
	return result, err
}

// compact replaces as many messages as choose says, once no other compaction is in progress. Its caller is a job.
func (s *Session) compact(ctx context.Context, runtime Runtime, runID, instructions string, choose func(*agent.Conversation) int) (schema.CompactResult, error) {
	select {
	case s.compacting <- struct{}{}:
		defer func() { <-s.compacting }()
	case <-ctx.Done():
		return schema.CompactResult{}, schema.Model.Errorf("summarise the conversation: it was aborted")
	}
	s.mu.Lock()
	items, cut := s.conversation.Items(), choose(&s.conversation)
	tokens, _ := s.conversation.Tokens()
	s.mu.Unlock()
	if cut == 0 {
		return schema.CompactResult{}, nil
	}
	model, err := runtime.Summarizer()
	if err != nil {
		return schema.CompactResult{}, err
	}
	summary, err := compact.Summarize(ctx, model, items[:cut], instructions)

	s.mu.Lock()
	defer s.mu.Unlock()
	e := &schema.Entry{EntryHead: schema.EntryHead{Type: schema.EntryCompaction, RunID: runID}, Usage: &summary.Usage}
	if err != nil {
		if summary.Usage.TotalTokens > 0 { // it is paid for all the same
			e.Type, e.UsageKind, e.Provider, e.Model = schema.EntryUsage, "failed_compaction", model.Info().Provider, model.Info().ID
			_ = s.keep(e)
		}
		return schema.CompactResult{}, err
	}
	e.Summary, e.TokensBefore = summary.Text, tokens
	e.FirstKeptEntryID, e.FirstKeptSeq = items[cut].EntryID, items[cut].Seq
	if err := s.commit(e); err != nil {
		return schema.CompactResult{}, err
	}
	return schema.CompactResult{Compacted: true, Compaction: e.Compaction()}, nil
}
