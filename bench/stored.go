package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"primed/schema"
)

const pageSize = 100

// storedSessions starts two daemons in each run. The first finds no index, as
// after the files were copied in, and has to build it. The second is the usual case.
func storedSessions(ctx context.Context, s *stage, sessions int) (trial, error) {
	list := func(ctx context.Context, d *daemon) (span, error) {
		return d.during(func() error { return d.expectPage(ctx, sessions) })
	}
	return func(ctx context.Context) (sample, error) {
		if err := os.Remove(filepath.Join(s.agent, "primed", "index")); err != nil {
			return nil, err
		}
		indexing, err := s.withDaemon(ctx, func(d *daemon) (sample, error) {
			spent, err := list(ctx, d)
			return sample{millis(wallTime, spent.wall), millis(cpuTime, spent.cpu)}, err
		})
		if err != nil {
			return nil, err
		}
		for i := range indexing {
			indexing[i].name = "with no index: " + indexing[i].name
		}
		usual, err := s.withDaemon(ctx, func(d *daemon) (sample, error) {
			spent, err := list(ctx, d)
			return sample{
				millis("start: wall time", d.startup), millis("a page: wall time", spent.wall), millis("a page: CPU time", spent.cpu),
				megabytes("resident memory", spent.resident),
			}, err
		})
		return append(usual, indexing...), err
	}, s.store(ctx, sessions)
}

// store has primed write one session, and copies it under other ids until there are enough.
func (s *stage) store(ctx context.Context, sessions int) error {
	id := func(number int) string { return fmt.Sprintf("stored-%09d", number) }
	path := func(number int) string { return filepath.Join(s.sessions, id(number)+".jsonl") }
	if _, err := s.print(ctx, "--session-id", id(0)); err != nil {
		return err
	}
	original, err := os.ReadFile(path(0))
	for number := 1; number < sessions && err == nil && ctx.Err() == nil; number++ {
		err = os.WriteFile(path(number), []byte(strings.ReplaceAll(string(original), id(0), id(number))), 0o600)
	}
	return err
}

func (d *daemon) expectPage(ctx context.Context, stored int) error {
	page, err := d.List(ctx, schema.ListParams{Limit: new(pageSize)})
	if err != nil {
		return err
	}
	if len(page.Sessions) != min(stored, pageSize) || (page.NextCursor != "") != (stored > pageSize) {
		return fmt.Errorf("of %d sessions, the first page has %d and the cursor %q", stored, len(page.Sessions), page.NextCursor)
	}
	for _, info := range page.Sessions {
		if info.Preview != prompt {
			return fmt.Errorf("session %s is listed without its prompt: %s", info.SessionID, info.Error)
		}
	}
	return nil
}
