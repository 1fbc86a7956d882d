package session

import (
	"slices"
	"strings"

	"primed/schema"
)

// A partialReply is the reply so far, for a client that attaches in the middle of it.
type partialReply []*partialBlock

type partialBlock struct {
	kind  string
	index int
	text  strings.Builder
}

func (r *partialReply) add(d schema.Delta) {
	for _, block := range slices.Backward(*r) {
		if block.index == d.Index {
			block.text.WriteString(d.Delta)
			return
		}
	}
	block := &partialBlock{kind: d.Kind, index: d.Index}
	block.text.WriteString(d.Delta)
	*r = append(*r, block)
}

// Attach sends sink the stored events past after, if that is given, and then
// every new one: none is missed and none comes twice.
func (s *Session) Attach(sink Sink, after *int64) (now schema.Attachment, w *Watcher, err error) {
	err = s.alive(func() error {
		stalled := s.resume()
		if s.awake == nil {
			return stalled
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.disowned {
			return s.errDisowned()
		}
		w = s.attach(sink)
		now = s.attachment()
		if after != nil && *after < now.Seq {
			w.push(&parcel{after: *after, through: now.Seq})
		}
		if stalled != nil {
			now.Error = stalled.Error()
		}
		return nil
	})
	return now, w, err
}

// attach and the rest of this file, but for notify, need mu.
func (s *Session) attach(sink Sink) *Watcher {
	if s.watchers[sink] == nil {
		s.arrivals++
		w := &Watcher{session: s, sink: sink, arrival: s.arrivals, detached: make(chan struct{})}
		if s.disowned {
			w.push(s.moved())
			return w
		}
		if s.watchers == nil {
			s.watchers = map[Sink]*Watcher{}
		}
		s.watchers[sink] = w
		for _, shown := range s.standing {
			w.push(shown.parcel)
		}
	}
	s.published = s.log.Info().Seq
	s.stir() // a call may be waiting for approval
	return s.watchers[sink]
}

func (s *Session) attachment() schema.Attachment {
	now := schema.Attachment{SessionInfo: s.info()}
	for _, block := range s.partial {
		now.Partial = append(now.Partial, schema.Delta{Kind: block.kind, Index: block.index, Delta: block.text.String()})
	}
	open := slices.Clone(s.direct)
	if len(s.queue) > 0 {
		open = append(open, s.queue[0].calls...)
	}
	for _, call := range open {
		if call.Announced {
			now.Calls = append(now.Calls, describeCall(call))
		}
	}
	return now
}

func (s *Session) head(runID string) schema.EventHead {
	return schema.EventHead{SessionID: s.id, RunID: runID}
}

// publish sends the event for an entry, if it has one.
func (s *Session) publish(e *schema.Entry) {
	name := e.EventType()
	if name == "" {
		return
	}
	s.published = e.Seq
	if len(s.watchers) > 0 {
		p := &parcel{name: name, event: e.Event(s.id, false), after: e.Seq - 1, through: e.Seq}
		if e.Rendered != "" {
			p.coloured = e.Event(s.id, true).Params
		}
		s.broadcast(p)
	}
}

// publishThrough sends the stored events up to seq that this process has not published.
func (s *Session) publishThrough(seq int64) {
	if seq > s.published {
		s.broadcast(&parcel{after: s.published, through: seq})
	}
	s.published = seq
}

func (s *Session) broadcast(p *parcel) {
	for _, w := range s.watchers {
		w.push(p)
	}
}

// notify sends an event that belongs to no run and is not stored.
func (s *Session) notify(name string, body any) {
	p := s.parcel(name, "", body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broadcast(p)
}
