package session

import (
	"time"

	"primed/schema"
)

// A Meter counts what a process's sessions do. It is called under a session's lock, so it must not wait.
type Meter interface {
	// Stored gets each entry that this process adds to a journal. A subagent's usage is in its own session's
	// entries, and again in its parent's, where billed is true.
	Stored(e *schema.Entry, billed bool)
	// Replied gets the time that a model took for a reply, with its retries, and until its first delta, or zero for none.
	Replied(reply *schema.Message, first, whole time.Duration)
}
