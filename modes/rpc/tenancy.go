package rpc

import (
	"context"

	"primed/schema"
	"primed/session"
)

// beginTenancy lets a client of a daemon use sessions as if the process were its
// own: they wake in its environment, and are closed when it leaves.
func (c *connection) beginTenancy() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rented == nil {
		c.rented = map[string]bool{}
	}
}

func (c *connection) isTenant() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.rented != nil
}

func (c *connection) rent(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rented != nil {
		c.rented[id] = true
	}
}

func (c *connection) lendEnv(s *session.Session, id string) {
	c.mu.Lock()
	tenant, env := c.rented != nil, c.defaults.Env
	c.mu.Unlock()
	if tenant && env != nil && !c.server.Sessions.Ephemeral(id) && s.OfferEnv(env) {
		c.rent(id)
	}
}

// await returns a run's outcome. A tenant whose input has ended can approve nothing, so it leaves a run that waits for that to the daemon.
func (c *connection) await(run session.Run) (schema.Outcome, error) {
	ctx, leave := context.WithCancelCause(c.conn.Context())
	defer leave(nil)
	defer context.AfterFunc(c.input, func() {
		if c.isTenant() && c.server.Sessions.Durable && run.AwaitUnapproved(ctx) {
			leave(schema.Busy.Errorf("run %s waits for an approval; the daemon keeps it, so give that with primed attach", run.ID))
		}
	})()
	return run.Wait(ctx)
}

func (c *connection) endTenancy() {
	c.mu.Lock()
	rented := c.rented
	c.rented = nil
	c.mu.Unlock()
	for id := range rented {
		if w := c.watcher(id); w != nil {
			w.Detach()
		}
		s := c.server.Sessions.Use(id)
		_ = s.Abandon() // it may have been deleted, and nobody is left to tell
		s.Release()
	}
}
