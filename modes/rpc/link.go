package rpc

import (
	"context"
	"errors"
	"io"

	"primed/internal/journal"
	"primed/schema"
	"primed/session"
)

// misplaced is the kind of a link's error that says to find the session's node again and repeat the request. No client sees it.
const misplaced schema.Kind = "misplaced"

// A link has these methods besides the table's, as the end of a client's input cannot show in its own.
const (
	methodEndInput = "node.endInput"
	methodFinish   = "node.finish"
)

// ServeLink begins to answer a route's connection, by which a node stands in for one client in one session.
func (s *Server) ServeLink(transport io.ReadWriteCloser) {
	if c := s.serve(transport, true); c != nil {
		context.AfterFunc(c.conn.Input(), c.conn.Close)
	}
}

func linkMethods() map[string]method {
	table := methods()
	table[methodEndInput] = plain(func(r *request, _ schema.None) (schema.None, error) {
		r.endInput()
		return schema.None{}, nil
	})
	table[methodFinish] = plain(func(r *request, _ schema.None) (schema.None, error) {
		r.finish()
		return schema.None{}, nil
	})
	return table
}

// redirect returns the error to answer a link's request with.
func (r *request) redirect(err error) error {
	hasHeir := r.fromPeer || len(r.server.heirs()) > 0 // a peer may have joined since the last heartbeat
	leaving := errors.Is(err, session.ErrShuttingDown) && hasHeir && !r.server.Sessions.Finishing(r.subject())
	if leaving || errors.Is(err, journal.ErrElsewhere) || errors.Is(err, journal.ErrOutage) {
		return misplaced.Errorf("%w", err)
	}
	return err
}

func isMisplaced(err error) bool { return schema.KindOf(err) == misplaced }
