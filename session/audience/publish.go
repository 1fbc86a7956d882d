package audience

import (
	"slices"
	"strings"

	"primed/schema"
)

// maxStanding is how many statuses and widgets are kept for clients that attach later. The oldest gives way.
const maxStanding = 128

// Publish sends the event for an entry that has just been stored, if it has one.
func (a *Audience) Publish(e *schema.Entry) {
	name := e.EventType()
	if name == "" {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.published = e.Seq
	if len(a.watchers) > 0 {
		p := &parcel{name: name, event: e.Event(a.sessionID, false), after: e.Seq - 1, through: e.Seq}
		if e.Rendered != "" {
			p.coloured = e.Event(a.sessionID, true).Params
		}
		a.broadcast(p)
	}
}

// PublishThrough sends the stored events up to seq that this process has not published.
func (a *Audience) PublishThrough(seq int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if seq > a.published {
		a.broadcast(&parcel{after: a.published, through: seq})
	}
	a.published = seq
}

// Notify sends an event that is not stored. runID is empty if it belongs to no run.
func (a *Audience) Notify(name, runID string, body any) { a.send(a.parcel(name, runID, body)) }

// Show sends one that belongs to no run, with colours to the clients that want them.
func (a *Audience) Show(name string, body func(colour bool) any) {
	a.send(a.colouredParcel(name, body))
}

// A standing is an event that holds until another of its name and key.
type standing struct {
	key string
	*parcel
}

// Stand is [Audience.Show] for an event that takes the place of the last with its key.
// Unless it clears that, it also goes to each client that attaches later.
func (a *Audience) Stand(name, key string, clears bool, body func(colour bool) any) {
	p := a.colouredParcel(name, body)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.broadcast(p)
	switch i := slices.IndexFunc(a.standing, func(old standing) bool { return old.name == name && old.key == key }); {
	case i >= 0 && clears:
		a.standing = slices.Delete(a.standing, i, i+1)
	case i >= 0:
		a.standing[i].parcel = p
	case !clears:
		a.standing = append(slices.Delete(a.standing, 0, max(0, len(a.standing)+1-maxStanding)), standing{key, p})
	}
}

// Delta sends a piece of a reply, and keeps it until [Audience.EndReply] for a client that attaches in the middle.
func (a *Audience) Delta(runID string, d schema.Delta) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.partial.add(d)
	a.broadcast(&parcel{head: a.head(runID), name: schema.EventMessageDelta, delta: d})
}

// EndReply forgets the reply so far.
func (a *Audience) EndReply() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.partial = nil
}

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

func (r *partialReply) deltas() (all []schema.Delta) {
	for _, block := range *r {
		all = append(all, schema.Delta{Kind: block.kind, Index: block.index, Delta: block.text.String()})
	}
	return all
}

func (a *Audience) head(runID string) schema.EventHead {
	return schema.EventHead{SessionID: a.sessionID, RunID: runID}
}

// event makes a notification or a question that is not stored. Those that are stored, the journal has masked.
func (a *Audience) event(name, runID string, body any) schema.Event {
	event := schema.NewEvent(name, a.head(runID), body)
	event.Params = a.secrets.Record(event.Params)
	return event
}

func (a *Audience) parcel(name, runID string, body any) *parcel {
	return &parcel{name: name, event: a.event(name, runID, body)}
}

func (a *Audience) colouredParcel(name string, body func(colour bool) any) *parcel {
	p := a.parcel(name, "", body(false))
	p.coloured = a.event(name, "", body(true)).Params
	return p
}

func (a *Audience) send(p *parcel) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.broadcast(p)
}

// broadcast needs mu.
func (a *Audience) broadcast(p *parcel) {
	for _, w := range a.watchers {
		w.push(p)
	}
}
