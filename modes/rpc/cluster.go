package rpc

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"primed/client"
	"primed/internal/journal"
	"primed/schema"
)

// askPatience is how long a listing waits for another node's word on a session.
const askPatience = time.Second

// A Directory knows the nodes that share a store.
type Directory interface {
	// Locate returns the node that has a session, or nil.
	Locate(ctx context.Context, id string) (*journal.Node, error)
	// Peers returns the other nodes that take new work.
	Peers() []journal.Node
}

// A Cluster lets a server answer for the sessions of other nodes.
type Cluster struct {
	Directory
	// Dial opens a link to the node at an address. It is nil if this node is not on the network.
	Dial func(ctx context.Context, address string) (io.ReadWriteCloser, error)
	// Patience is how long a node may be out of reach before requests for its sessions fail. It is longer than a lease.
	Patience time.Duration
}

// here stands for this node, whose id changes if it has to join again.
func here() journal.Node { return journal.Node{Self: true} }

// choose returns the node for the first of these sessions that has one. Failing that it is this
// node, or during a drain any other, and fixed says whether another call would give the same.
func (s *Server) choose(ctx context.Context, ids ...string) (node journal.Node, fixed bool, err error) {
	for _, id := range ids {
		if s.Sessions.Ephemeral(id) {
			return here(), true, nil
		}
		switch owner, err := s.Cluster.Locate(ctx, id); {
		case err != nil || owner != nil && owner.Self:
			return here(), true, err
		case owner != nil:
			return *owner, true, nil
		}
	}
	if peers := s.heirs(); s.Sessions.Draining() && len(peers) > 0 {
		return peers[rand.N(len(peers))], false, nil
	}
	return here(), true, nil
}

// heirs returns the nodes to which this one can pass requests during a drain.
func (s *Server) heirs() []journal.Node {
	if s.Cluster.Dial == nil {
		return nil
	}
	return s.Cluster.Peers()
}

// strands reports whether a drain has let go of a session that no other node can take.
func (s *Server) strands(id string) bool {
	return s.Sessions.Draining() && !s.Sessions.Finishing(id) && len(s.heirs()) == 0
}

// dial opens a link, which closes when its node is gone.
func (s *Server) dial(ctx context.Context, node journal.Node) (io.ReadWriteCloser, error) {
	if node.Self {
		ours, theirs := net.Pipe()
		s.ServeLink(ownLink{theirs})
		return ours, nil
	}
	if s.Cluster.Dial == nil || node.Address == "" {
		return nil, schema.InUse.Errorf("nodes reach each other only if both have --listen")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(node.Gone, cancel)()
	transport, err := s.Cluster.Dial(ctx, node.Address)
	if err != nil {
		return nil, err
	}
	return mortal{transport, context.AfterFunc(node.Gone, func() { transport.Close() })}, nil
}

// An ownLink is one by which this node reaches itself.
type ownLink struct{ io.ReadWriteCloser }

type mortal struct {
	io.ReadWriteCloser
	unwatch func() bool
}

func (m mortal) Close() error {
	m.unwatch()
	return m.ReadWriteCloser.Close()
}

// A survey describes the sessions of one page of a listing.
type survey struct {
	server *Server
	// nodes has nil for one that did not answer.
	nodes map[string]*client.Client
}

// describe asks a session's node, since only that knows its state, and otherwise reads the journal.
func (s survey) describe(listed journal.Listed) (schema.SessionInfo, error) {
	if owner := listed.Owner; owner != nil {
		ctx, cancel := context.WithTimeout(context.Background(), askPatience)
		defer cancel()
		if _, tried := s.nodes[owner.ID]; !tried {
			s.nodes[owner.ID] = nil
			if transport, err := s.server.dial(ctx, *owner); err == nil {
				s.nodes[owner.ID] = client.New(transport, nil)
			}
		}
		if node := s.nodes[owner.ID]; node != nil {
			info, err := node.Get(ctx, listed.ID)
			if err == nil {
				return info, nil
			}
			if ctx.Err() != nil {
				node.Close()
			}
		}
	}
	return s.server.Sessions.Info(listed.ID)
}

func (s survey) close() {
	for _, node := range s.nodes {
		if node != nil {
			node.Close()
		}
	}
}
