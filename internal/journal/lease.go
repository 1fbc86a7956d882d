package journal

import (
	"context"
	"errors"
)

// ErrElsewhere is wrapped by the error of a claim or a write when the journal is, or may be, another node's.
var ErrElsewhere = errors.New("another node has the session")

// ErrOutage is wrapped by the error of a read or a claim when the store cannot be reached.
var ErrOutage = errors.New("the database cannot be reached")

// A Lease keeps a journal with this node, also between claims. Only a store that several nodes share has them.
type Lease interface {
	// Lost ends once this node can never again write under the lease.
	Lost() context.Context
	// Confirm returns nil when no other node can have taken the journal. It costs
	// nothing while the lease is fresh, and otherwise waits for a renewal, the loss or ctx.
	Confirm(ctx context.Context) error
	// Release does not wait. The journal is free once its claim and all its leases are released.
	Release()
}

// A Node is one of the daemons that share a store.
type Node struct {
	// ID is new each time that a daemon joins. Address is how others reach it, if they can.
	ID, Address string
	// Self says that it is this process.
	Self bool
	// Gone ends once it has left, or been given up for dead.
	Gone context.Context
}
