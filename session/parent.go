package session

import (
	"errors"
	"maps"
	"slices"

	"primed/internal/journal"
	"primed/schema"
)

// subagentUsage is the kind of the usage entries that put a child's spending on its parent's bill.
const subagentUsage = "subagent"

// A childRecord is what a parent's journal says of a child.
type childRecord struct {
	schema.ChildRef
	// through is the seq of the child's last entry that is on the bill.
	through int64
}

// A bill is the data of such a usage entry.
type bill struct {
	SessionID string `json:"sessionId"`
	Through   int64  `json:"through"`
	Turns     int64  `json:"turns,omitzero"`
	Unmetered int64  `json:"unmetered,omitzero"`
}

// billOf returns the zero bill for any other entry.
func billOf(e *schema.Entry) (b bill) {
	if e.Type == schema.EntryUsage && e.UsageKind == subagentUsage {
		_ = schema.Unmarshal(e.Data, &b) // an extension may use the kind too
	}
	return b
}

func (l *ledger) applyChild(ref schema.ChildRef) {
	if l.children == nil {
		l.children = map[string]childRecord{}
	}
	l.children[ref.SessionID] = childRecord{ref, l.children[ref.SessionID].through}
}

// applyBill ignores the bills that a fork has copied. A child's progress is its call's, so earlier crashes no longer count against that.
func (l *ledger) applyBill(b bill) {
	child, ok := l.children[b.SessionID]
	if !ok {
		return
	}
	l.children[b.SessionID] = childRecord{child.ChildRef, b.Through}
	if r := l.run(child.RunID); r != nil {
		r.crashes = 0
		for i, call := range r.calls {
			if r.callKey(call.ID) == child.CallKey {
				r.calls[i].CutOffs = 0
			}
		}
	}
}

// bill adds what an entry of a child's has spent to the session and the call's run, unless it is there already.
func (s *Session) bill(childID string, e *schema.Entry) {
	var spent run
	if _ = spent.count(e); spent.Turns == 0 && e.Spent() == nil {
		return
	}
	entry := &schema.Entry{
		EntryHead: schema.EntryHead{Type: schema.EntryUsage}, UsageKind: subagentUsage, Usage: e.Spent(), Provider: e.Provider, Model: e.Model,
		Data: schema.MustMarshal(bill{childID, e.Seq, spent.Turns, spent.Unmetered}),
	}
	if e.Message != nil {
		entry.Provider, entry.Model = e.Message.Provider, e.Message.Model
	}
	if entry.Usage == nil {
		entry.Usage = &schema.Usage{}
	}
	s.ifAwake(func() {
		if child := s.children[childID]; e.Seq > child.through {
			if s.run(child.RunID) != nil {
				entry.RunID = child.RunID
			}
			_ = s.keep(entry)
		}
	})
}

// billArrears bills what a child stored and a crash kept from its parent's journal.
func (s *Session) billArrears(childID string) error {
	var through int64
	s.ifAwake(func() { through = s.children[childID].through })
	for e, err := range s.m.entries(childID, through) {
		if err != nil {
			return err
		}
		s.bill(childID, e)
	}
	return nil
}

// permitAbove asks each run that the session works for whether it can afford a request to this model.
func (s *Session) permitAbove(model schema.ModelInfo) error {
	var b *bond
	s.ifAwake(func() { b = s.bond })
	if b == nil || b.runID == "" {
		return nil
	}
	var driver *transcript
	_ = b.link.locked(func(parent *Session) error {
		if r := parent.run(b.runID); r != nil && r.driver != nil && r.driver.overseer != nil {
			driver = r.driver
		}
		return nil
	})
	if driver == nil {
		return schema.LimitStop("the run that started this subagent has ended")
	}
	return driver.permitModel(model)
}

// eachOpenChild visits the children that have not been dismissed. Its caller holds life or is a job.
func (s *Session) eachOpenChild(visit func(*Session, childRecord)) {
	var all []childRecord
	s.ifAwake(func() {
		if !s.disowned {
			all = slices.Collect(maps.Values(s.children))
		}
	})
	for _, record := range all {
		if !record.Dismissed {
			child := s.m.Use(record.SessionID)
			visit(child, record)
			child.Release()
		}
	}
}

// recoverChildren ends the processes that a crash left to the children, and completes the bill.
func (s *Session) recoverChildren() {
	s.eachOpenChild(func(child *Session, _ childRecord) {
		_ = child.alive(func() error { // one that cannot be opened fails its call
			if child.awake != nil {
				return nil
			}
			if err := s.outlast(s.m.pause, child.openToEnd); err != nil {
				return err
			}
			return child.unload(false)
		})
		_ = s.outlast(s.m.pause, func() error { return s.billArrears(child.id) })
	})
}

// dismissOrphans ends the runs of the children whose calls will not be run again.
func (s *Session) dismissOrphans() {
	s.eachOpenChild(func(child *Session, record childRecord) {
		wanted := slices.ContainsFunc(Link{s, s.awake}.OpenCalls(), func(call OpenCall) bool { return call.Key == record.CallKey })
		child.ifAwake(func() { wanted = wanted || child.bond != nil })
		if !wanted {
			s.dismiss(child)
		}
	})
}

// dismissOrphansOf does that in a job, if a run that has ended leaves any. It needs mu.
func (s *Session) dismissOrphansOf(r *run) {
	for _, child := range s.children {
		if child.RunID == r.id && !s.unloading {
			j := s.startJob()
			go func() {
				s.dismissOrphans()
				s.ifAwake(func() { s.endJob(j) })
			}()
			return
		}
	}
}

// dismiss closes a child for good. If that fails, the next [Session.dismissOrphans] tries again.
func (s *Session) dismiss(child *Session) {
	if s.confirm(s.m.pause) != nil { // the session's next node may want the child
		return
	}
	if err := child.Close(); err == nil || schema.KindOf(err) == schema.NotFound {
		s.ifAwake(func() {
			_ = s.keep(schema.OwnEntry(schema.EntryChild, "", schema.ChildRef{SessionID: child.id, Dismissed: true}))
		})
	}
}

// deleteFamily deletes the session and then its children. It needs life.
func (s *Session) deleteFamily() error {
	known := &ledger{}
	if s.awake != nil {
		known = &s.ledger
	} else {
		for e, err := range s.m.entries(s.id, 0) {
			if errors.Is(err, journal.ErrOutage) { // unlike damage, it passes
				return err
			}
			if err == nil && e.Kind() == schema.EntryChild {
				_ = with(e, known.applyChild)
			}
		}
	}
	if err := s.close(true); err != nil {
		return err
	}
	for id := range known.children {
		child := s.m.Use(id)
		if err := child.Delete(); err != nil && schema.KindOf(err) != schema.NotFound {
			s.m.Log.Warn().Str("session", id).Err(err).Msg("could not delete a subagent's session; primed sessions prune will")
		}
		child.Release()
	}
	return nil
}
