package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"primed/internal/journal/postgres/pgtest"
	"primed/schema"
)

const pastTheLease = "time past the lease"

// A cluster is a PostgreSQL server with its default settings, so it syncs each commit, and its nodes.
type cluster struct {
	*stage
	url     string
	started int
}

func (s *stage) cluster() (*cluster, error) {
	server, err := pgtest.Launch("shared_preload_libraries=pg_stat_statements")
	if errors.Is(err, pgtest.ErrMissing) {
		return nil, fmt.Errorf("%w: %w", errUnavailable, err)
	} else if err != nil {
		return nil, err
	}
	s.running.Go(func() {
		<-s.life.Done()
		server.Close()
	})
	s.env = append(s.env, "PRIMED_TOKEN=token-for-the-benchmark-only")
	_, err = pgtest.Exec(server.URL, "CREATE EXTENSION pg_stat_statements")
	return &cluster{stage: s, url: server.URL}, err
}

func (c *cluster) join(ctx context.Context, flags ...string) (*daemon, error) {
	c.started++
	socket := filepath.Join(c.root, fmt.Sprint("node", c.started))
	return c.serveOn(ctx, socket, nil, append(flags, "--store", c.url, "--listen", "127.0.0.1:0")...)
}

// A reading is what the server has done so far, by its own count, and the CPU time of both sides.
type reading struct {
	statements, commits, logged, stored, connections int64
	serverCPU                                        map[int]time.Duration
	nodeCPU                                          time.Duration
}

// readingQuery leaves itself out. Only a transaction that writes takes an id.
const readingQuery = `SELECT
	(SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_statements%'),
	pg_snapshot_xmax(pg_current_snapshot()), pg_current_wal_insert_lsn() - '0/0', pg_database_size(current_database()),
	count(*) FILTER (WHERE backend_type = 'client backend'), string_agg(pid::text, '|')
	FROM pg_stat_activity WHERE pid <> pg_backend_pid()`

func (c *cluster) read(nodes []*daemon) (reading, error) {
	r := reading{serverCPU: map[int]time.Duration{}}
	row, err := pgtest.Exec(c.url, readingQuery)
	if err != nil {
		return r, err
	}
	if _, err := fmt.Sscanf(row, "%d|%d|%d|%d|%d", &r.statements, &r.commits, &r.logged, &r.stored, &r.connections); err != nil {
		return r, fmt.Errorf("read %q: %w", row, err)
	}
	for _, field := range strings.Split(row, "|")[5:] {
		pid, _ := strconv.Atoi(field)
		if cpu, _, err := probe(pid); err == nil { // a worker may have ended since
			r.serverCPU[pid] = cpu
		}
	}
	for _, node := range nodes {
		cpu, _, err := probe(node.pid)
		if err != nil {
			return r, err
		}
		r.nodeCPU += cpu
	}
	return r, nil
}

func (r reading) serverCPUSince(before reading) (spent time.Duration) {
	for pid, cpu := range r.serverCPU {
		spent += cpu - before.serverCPU[pid]
	}
	return spent
}

// atOnce calls work with each number below count, side by side.
func atOnce(count int, work func(i int) error) error {
	errs := make([]error, count)
	var running sync.WaitGroup
	for i := range errs {
		running.Go(func() { errs[i] = work(i) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

// clusterTurns spreads sessions over nodes, and prompts them through their owners and then through the next node.
func clusterTurns(count int) driver {
	return func(ctx context.Context, s *stage, sessions int) (trial, error) {
		c, err := s.cluster()
		if err != nil {
			return nil, err
		}
		nodes := make([]*daemon, count)
		for i := range nodes {
			if nodes[i], err = c.join(ctx); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context) (sample, error) {
			direct, err := c.turns(ctx, nodes, sessions, 0)
			if err != nil || count == 1 {
				return direct, err
			}
			forwarded, err := c.turns(ctx, nodes, sessions, 1)
			for _, f := range forwarded[:min(3, len(forwarded))] {
				direct = append(direct, figure{f.name + ", forwarded", f.unit, f.value})
			}
			return direct, err
		}, s.saveTally(firstEdition)
	}
}

// turns times one run in each of some new sessions, whose client is hop nodes away from their owner.
func (c *cluster) turns(ctx context.Context, nodes []*daemon, sessions, hop int) (sample, error) {
	const calls = 10
	c.model.follow(countTo(calls))
	refs := make([]schema.SessionRef, sessions)
	entry := func(i int) *daemon { return nodes[(i+hop)%len(nodes)] }
	if err := atOnce(sessions, func(i int) error {
		owner := nodes[i%len(nodes)]
		info, err := owner.Create(ctx, schema.CreateParams{})
		if refs[i].SessionID = info.SessionID; err != nil || hop == 0 {
			return err
		}
		_, err = entry(i).Attach(ctx, schema.AttachParams{SessionRef: refs[i]})
		return errors.Join(err, owner.Detach(ctx, info.SessionID))
	}); err != nil {
		return nil, err
	}
	before, err := c.read(nodes)
	began := time.Now()
	err = errors.Join(err, atOnce(sessions, func(i int) error { return entry(i).ask(ctx, refs[i].SessionID) }))
	wall := time.Since(began)
	after, readErr := c.read(nodes)
	if err := errors.Join(err, readErr, atOnce(sessions, func(i int) error {
		return entry(i).CloseSession(ctx, schema.CloseParams{SessionRef: refs[i]})
	})); err != nil {
		return nil, err
	}
	turns := sessions * (calls + 1)
	each := func(name, unit string, total int64) figure {
		return figure{name, unit, float64(total) / float64(turns)}
	}
	return sample{
		{"turns a second", "", float64(turns) / wall.Seconds()},
		each("statements a turn", "", after.statements-before.statements),
		millis("node CPU a turn", (after.nodeCPU-before.nodeCPU)/time.Duration(turns)),
		millis("database CPU a turn", after.serverCPUSince(before)/time.Duration(turns)),
		each("commits a turn", "", after.commits-before.commits),
		each("write-ahead log a turn", "B", after.logged-before.logged),
		each("tables and indexes a turn", "B", after.stored-before.stored),
		{"connections a node", "", float64(after.connections) / float64(len(nodes))},
	}, nil
}

// failOver kills a node that has just joined, so nearly all of its lease is left, while the model holds its requests.
func failOver(ctx context.Context, s *stage, leaseMillis int) (trial, error) {
	const runs = 20
	lease := max(time.Duration(leaseMillis)*time.Millisecond, time.Second)
	c, err := s.cluster()
	if err != nil {
		return nil, err
	}
	heir, err := c.join(ctx, "--lease", lease.String())
	return func(ctx context.Context) (sample, error) {
		asked, answer := make(chan struct{}, 2*runs), make(chan struct{})
		release := sync.OnceFunc(func() { close(answer) })
		defer release()
		s.model.follow(func([]byte) (reply, error) {
			asked <- struct{}{}
			<-answer
			return reply{text: finished}, nil
		})
		allAsked := func() error {
			return atOnce(runs, func(int) error {
				select {
				case <-asked:
					return nil
				case <-ctx.Done():
					return errors.New("the model was not asked for every run")
				}
			})
		}
		doomed, err := c.join(ctx, "--lease", lease.String())
		if err != nil {
			return nil, err
		}
		defer doomed.Close()
		ids := make([]string, runs)
		if err := atOnce(runs, func(i int) error {
			info, err := doomed.Create(ctx, schema.CreateParams{})
			if ids[i] = info.SessionID; err == nil {
				_, err = doomed.Submit(ctx, schema.PromptParams{SessionRef: schema.SessionRef{SessionID: ids[i]}, Text: prompt})
			}
			return err
		}); err != nil {
			return nil, err
		}
		if err := allAsked(); err != nil {
			return nil, err
		}
		killed := time.Now()
		if err := errors.Join(syscall.Kill(doomed.pid, syscall.SIGKILL), allAsked()); err != nil {
			return nil, err
		}
		took := time.Since(killed)
		release()
		return sample{millis(wallTime, took), millis(pastTheLease, took-lease)}, atOnce(runs, func(i int) error {
			outcome, err := heir.Wait(ctx, ids[i], "")
			if err == nil && outcome.Text != finished {
				err = fmt.Errorf("a resumed run ended as %s: %s", outcome.Status, outcome.Error)
			}
			return err
		})
	}, err
}
