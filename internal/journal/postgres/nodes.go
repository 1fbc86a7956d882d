package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"primed/internal/journal"
)

// promptTime bounds a question whose asker does not wait out an outage.
const promptTime = 2 * time.Second

// A member is a node as this one knows it. All but Node is guarded by Store.mu.
type member struct {
	journal.Node
	leave context.CancelFunc
	// learnt is when this node first heard of it.
	learnt time.Time
	// willing says that it takes new sessions.
	willing bool
	// safeUntil, for this node itself, is the earliest that another could bury it.
	safeUntil time.Time
}

func (s *Store) newMember(id, address string) *member {
	m := &member{Node: journal.Node{ID: id, Address: address}, learnt: time.Now()}
	m.Gone, m.leave = context.WithCancel(s.life)
	return m
}

// safe asks both clocks, because the monotonic one stands still while the machine is suspended.
func (m *member) safe() bool {
	now := time.Now()
	return m.Gone.Err() == nil && now.Before(m.safeUntil) && now.Round(0).Before(m.safeUntil)
}

// member returns a node that the database has named. It needs mu.
func (s *Store) member(id, address string) *member {
	if id == s.self.ID {
		return s.self
	}
	if s.others[id] == nil {
		s.others[id] = s.newMember(id, address)
	}
	return s.others[id]
}

func (s *Store) node(id, address string) *journal.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return new(s.member(id, address).Node)
}

// Peers returns the other nodes that were alive at the last heartbeat, have an address and are not draining.
func (s *Store) Peers() []journal.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	var peers []journal.Node
	for _, m := range s.others {
		if m.willing {
			peers = append(peers, m.Node)
		}
	}
	slices.SortFunc(peers, func(a, b journal.Node) int { return strings.Compare(a.ID, b.ID) })
	return peers
}

// The depth is bounded because journals that were edited may name each other as parents.
const locate = `
	WITH RECURSIVE line AS (
		SELECT owner, parent, 0 AS depth FROM primed_sessions WHERE id = $1
		UNION ALL
		SELECT s.owner, s.parent, depth + 1 FROM line JOIN primed_sessions s ON s.id = line.parent
		WHERE depth < 64 AND (depth > 0 OR line.owner IS NULL)
	)
	SELECT id, address FROM primed_nodes WHERE id = (SELECT owner FROM line ORDER BY depth DESC LIMIT 1)`

// Locate returns a session's owner, or for a subagent that has none its root
// ancestor's. It is nil if there is no owner or no session. It does not wait out an outage.
func (s *Store) Locate(ctx context.Context, id string) (*journal.Node, error) {
	var owner, address string
	err := s.promptly(ctx, promptTime, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, locate, id).Scan(&owner, &address)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fault("find session "+id, err)
	}
	return s.node(owner, address), nil
}
