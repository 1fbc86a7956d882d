package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"primed/internal/agent"
	"primed/internal/proc"
	"primed/schema"
)

// A ledger is what a journal's entries say about the work in hand. It changes
// only through apply, so it is the same after a restart as it was before.
type ledger struct {
	options   schema.SessionOptions
	workspace *workspace
	// queue has the runs that have not ended. Only the first can have started.
	queue    []*run
	outcomes map[string]schema.JSON
	requests map[string]string // a request's id to its run's
	lastRun  string
	// remembered has the answers that hold for all calls of a tool.
	remembered map[string]schema.Approval
	// direct has clients' own calls that have no result.
	direct       calls
	processes    []proc.Record
	lastModel    string
	checkpoints  []Checkpoint
	checkpointAt map[string]int
	children     map[string]childRecord
	isChild      bool
}

// A run is one prompt's work, from its acceptance to its outcome.
type run struct {
	id, requestID    string
	durable, started bool
	fromExtension    bool
	// unattended says that its calls wait for no approval.
	unattended bool
	denied     []schema.Decision
	// inbox has the prompts that have yet to enter the conversation.
	inbox []*acceptedPrompt
	// commands has those that have begun and not ended.
	commands []schema.PromptRef
	// conversed says that one of its prompts has entered the conversation.
	conversed bool
	system    *string
	calls     calls
	// answered says that the model has had the last word, or that its tools asked to stop.
	answered    bool
	terminating bool
	failure     error
	text        string
	terms       schema.Terms
	startedAt   time.Time
	schema.Progress
	// crashes counts those since the run last got further.
	crashes int
	// suspects are the calls that crashes have cut off since then.
	suspects []string
	// inFlight has the ids of the calls that the journal's latest writer began.
	inFlight []string
	// repliedAt is the seq of the reply that made the open calls.
	repliedAt int64

	// These belong to this process, not to the journal.
	aborted bool
	// client is the one that asked for it, if one did.
	client Sink
	// over says that it only waits for its commands.
	over bool
	// driver is set while the run is in progress.
	driver *transcript
	// switched says that an extension has chosen another model since the last request.
	switched bool
	// output is what the overseer last accepted.
	output schema.JSON
	// afterwards is stored when it ends.
	afterwards []*schema.Entry
	model      agent.Model
	*ending
}

type acceptedPrompt struct {
	seq int64
	schema.Prompt
	// message is set once the hooks have seen it.
	message *schema.Message
}

type calls []agent.Call

func (c calls) find(id string) *agent.Call {
	if i := slices.IndexFunc(c, func(call agent.Call) bool { return call.ID == id }); i >= 0 {
		return &c[i]
	}
	return &agent.Call{}
}

func (c *calls) remove(id string) {
	*c = slices.DeleteFunc(*c, func(call agent.Call) bool { return call.ID == id })
}

func (l *ledger) run(id string) *run {
	if i := slices.IndexFunc(l.queue, func(r *run) bool { return r.id == id }); i >= 0 {
		return l.queue[i]
	}
	return nil
}

// callsOf returns a run's open calls, or with no run the direct ones.
func (l *ledger) callsOf(runID string) calls {
	if r := l.run(runID); r != nil {
		return r.calls
	}
	return l.direct
}

// with decodes an entry's data for use.
func with[T any](e *schema.Entry, use func(T)) error {
	var data T
	err := schema.UnmarshalShared(e.Data, &data)
	if err == nil {
		use(data)
	}
	return err
}

func (l *ledger) apply(e *schema.Entry) error {
	r := l.run(e.RunID)
	if r != nil {
		if err := r.count(e); err != nil {
			return err
		}
	}
	switch e.Kind() {
	case schema.EntryMessage, schema.EntryCustomMessage:
		if e.Message != nil && e.Message.Role == schema.RoleAssistant && !e.OffBranch {
			l.lastModel = e.Message.Provider + "/" + e.Message.Model
		}
		if r != nil && e.Message != nil {
			r.applyMessage(e)
		}
	case schema.EntryModelChange:
		if !e.OffBranch {
			l.lastModel = e.Provider + "/" + e.ModelID
		}
	case schema.EntryOptions:
		return with(e, func(options schema.SessionOptions) { l.options = options })
	case schema.EntryWorkspace:
		return with(e, func(w workspace) { l.workspace = &w })
	case schema.EntryPrompt:
		return with(e, func(p schema.Prompt) { l.accept(e, p) })
	case schema.EntryRunStart:
		if r != nil {
			r.started = true
			r.startedAt, _ = time.Parse(time.RFC3339, e.Timestamp)
		}
	case schema.EntryRunEnd:
		l.outcomes[e.RunID] = e.Data
		if r != nil {
			l.queue = slices.DeleteFunc(l.queue, func(other *run) bool { return other == r })
			r.reach(e.Data)
		}
	case schema.EntryOpen:
		return with(e, func(opening schema.Opening) {
			if opening.Recovered {
				l.countCrash(e)
			}
			if len(l.queue) > 0 {
				l.queue[0].applyOpening(opening)
			}
		})
	case schema.EntryParent:
		l.isChild = true
	case schema.EntryChild:
		return with(e, l.applyChild)
	case schema.EntryUsage:
		l.applyBill(billOf(e))
	case schema.EntryCheckpoint:
		return with(e, l.applyCheckpoints)
	case schema.EntryCommand, schema.EntryHandled, schema.EntrySystem, schema.EntryContinue:
		if r != nil {
			return r.applyHook(e)
		}
	case schema.EntryProcessStart:
		return with(e, func(p proc.Record) { l.processes = append(l.processes, p) })
	case schema.EntryProcessEnd:
		return with(e, func(p proc.Record) {
			l.processes = slices.DeleteFunc(l.processes, func(other proc.Record) bool { return other == p })
		})
	}
	return l.applyCall(e)
}

func (l *ledger) applyCall(e *schema.Entry) error {
	type callRef struct {
		ID string `json:"toolCallId"`
	}
	switch e.Kind() {
	case schema.EntryToolCall:
		return with(e, func(c schema.ToolCall) {
			if e.RunID == "" {
				l.direct = append(l.direct, agent.Call{ID: c.ToolCallID, Name: c.ToolName, Arguments: c.Arguments})
			}
			call := l.callsOf(e.RunID).find(c.ToolCallID)
			call.Announced, call.Label = true, c.Label
		})
	case schema.EntryToolBegin:
		return with(e, func(begin schema.ToolBegin) {
			call := l.callsOf(e.RunID).find(begin.ToolCallID)
			call.Begun, call.ReplaySafe = true, begin.ReplaySafe
			if r := l.run(e.RunID); r != nil {
				r.inFlight = append(r.inFlight, call.ID)
			}
		})
	case schema.EntryApproval:
		return with(e, func(d schema.Decision) { l.applyDecision(l.run(e.RunID), d) })
	case schema.EntryToolResult:
		return with(e, func(c callRef) { l.direct.remove(c.ID) })
	}
	return nil
}

// accept queues a run, or steers the one that is already there.
func (l *ledger) accept(e *schema.Entry, p schema.Prompt) {
	r := l.run(e.RunID)
	if r == nil {
		r = &run{id: e.RunID, requestID: p.RequestID, durable: p.Durable, terms: p.Terms, ending: newEnding()}
		r.fromExtension, r.unattended = p.FromExtension, p.Unattended
		l.queue, l.lastRun = append(l.queue, r), r.id
	}
	r.inbox = append(r.inbox, &acceptedPrompt{seq: e.Seq, Prompt: p})
	if p.RequestID != "" {
		l.requests[p.RequestID] = r.id
	}
}

func (r *run) take(promptSeq int64) {
	r.inbox = slices.DeleteFunc(r.inbox, func(p *acceptedPrompt) bool { return p.seq == promptSeq })
}

// applyHook applies what an extension did to the run.
func (r *run) applyHook(e *schema.Entry) error {
	switch e.Kind() {
	case schema.EntrySystem:
		return with(e, func(system *string) { r.system = system })
	case schema.EntryContinue:
		r.answered = false
		return nil
	}
	return with(e, func(ref schema.PromptRef) {
		r.take(ref.PromptSeq)
		r.commands = slices.DeleteFunc(r.commands, func(other schema.PromptRef) bool { return other == ref })
		if e.Kind() == schema.EntryCommand {
			r.commands = append(r.commands, ref)
		}
	})
}

func (r *run) applyMessage(e *schema.Entry) {
	switch m := e.Message; m.Role {
	case schema.RoleUser, schema.RoleCustom:
		if e.PromptSeq != 0 {
			r.take(e.PromptSeq)
			r.answered, r.conversed = false, true
		}
	case schema.RoleAssistant:
		r.applyReply(m)
		r.repliedAt = e.Seq
	case schema.RoleToolResult:
		if call := r.calls.find(m.ToolCallID); e.Interrupted {
			r.suspects = append(r.suspects, call.Name+string(call.Arguments))
		} else {
			r.crashes, r.suspects = 0, nil
		}
		r.calls.remove(m.ToolCallID)
		r.terminating = r.terminating && e.Terminate
		r.answered = (r.terminating || r.Answer != nil) && len(r.calls) == 0
	}
}

func (r *run) applyReply(m *schema.Message) {
	r.text, r.calls, r.inFlight = m.Content.Text(), nil, nil
	switch m.StopReason {
	case schema.StopError:
		r.failure = errors.New(m.ErrorMessage)
		return
	case schema.StopAborted:
		r.failure = context.Canceled
		return
	case schema.StopLength:
		r.failure = errors.New("the reply was cut off at the model's output limit")
	}
	repeats := false
	for _, block := range m.Calls() {
		r.calls = append(r.calls, agent.Call{ID: block.ID, Name: block.Name, Arguments: block.Arguments, ArgumentsError: block.ArgumentsError})
		repeats = repeats || len(r.suspects) > 0 && slices.Contains(r.suspects, block.Name+string(block.Arguments))
	}
	// To ask again for the very call that a crash cut off is no progress.
	if !repeats {
		r.crashes, r.suspects = 0, nil
	}
	r.answered, r.terminating = len(r.calls) == 0, true
}

func (r *run) applyOpening(opening schema.Opening) {
	if opening.Recovered {
		r.crashes++
		for _, id := range r.inFlight {
			r.calls.find(id).CutOffs++
		}
	}
	r.inFlight = nil
	if len(r.commands) > 0 {
		r.failure = fmt.Errorf("%s was interrupted because primed stopped while it ran; its outcome is unknown", r.commands[0].Command)
	}
}

// settled reports whether the run needs nothing more from the model or its tools.
func (r *run) settled() bool {
	return r.failure != nil || r.resting() && len(r.inbox) == 0
}

// resting reports whether the model has been asked nothing that it has not answered.
func (r *run) resting() bool { return r.answered || !r.conversed }

// due reports whether a prompt's time has come, and ready whether it can also enter the conversation.
func (r *run) due(p *acceptedPrompt) bool   { return !p.FollowUp || r.resting() }
func (r *run) ready(p *acceptedPrompt) bool { return p.message != nil && r.due(p) }
