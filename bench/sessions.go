package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"primed/schema"
)

// concurrentSessions counts the creation of each session, and a turn for each call and for the last reply.
func concurrentSessions(_ context.Context, s *stage, sessions int) (trial, error) {
	const calls = 10
	s.model.follow(countTo(calls))
	return func(ctx context.Context) (sample, error) {
		return s.withDaemon(ctx, func(d *daemon) (sample, error) {
			spent, err := d.during(func() error {
				return atOnce(sessions, func(int) error {
					_, err := d.converse(ctx)
					return err
				})
			})
			turns := time.Duration(sessions * (calls + 1))
			return sample{millis(wallTime, spent.wall), millis(cpuTime, spent.cpu), millis(cpuPerTurn, spent.cpu/turns)}, err
		})
	}, s.saveTally(firstEdition)
}

// awakeSessions takes the memory as it is after each session has had a run with one call, garbage and all.
func awakeSessions(_ context.Context, s *stage, sessions int) (trial, error) {
	s.model.follow(countTo(1))
	return func(ctx context.Context) (sample, error) {
		return s.withDaemon(ctx, func(d *daemon) (sample, error) {
			spent, err := d.during(func() error {
				for range sessions {
					if _, err := d.converse(ctx); err != nil {
						return err
					}
				}
				return d.expectAwake(ctx, sessions)
			})
			return sample{millis(wallTime, spent.wall), millis(cpuTime, spent.cpu), megabytes(memoryPerSession, spent.grown/int64(sessions))}, err
		})
	}, s.saveTally(firstEdition)
}

// wakeSession closes a session that has an extension, which unloads it as ten idle minutes would.
func wakeSession(ctx context.Context, s *stage, turns int) (trial, error) {
	if err := s.saveTally(firstEdition); err != nil {
		return nil, err
	}
	d, err := s.serve(ctx, nil)
	return func(ctx context.Context) (sample, error) {
		s.model.follow(countTo(turns - 1))
		id, err := d.converse(ctx)
		if err != nil {
			return nil, err
		}
		closing := schema.CloseParams{SessionRef: schema.SessionRef{SessionID: id}}
		if err := errors.Join(d.CloseSession(ctx, closing), d.expectAwake(ctx, 0)); err != nil {
			return nil, err
		}
		var asked atomic.Pointer[time.Time]
		s.model.follow(func(body []byte) (reply, error) {
			asked.Store(new(time.Now()))
			if !bytes.Contains(body, []byte(finished)) {
				return reply{}, errors.New("the request lacks the earlier turns")
			}
			return reply{text: finished}, nil
		})
		var began time.Time
		spent, err := d.during(func() error { began = time.Now(); return d.ask(ctx, id) })
		if err != nil {
			return nil, err
		}
		return sample{
			millis(wallTime, asked.Load().Sub(began)),
			millis("wall time to the run's end", spent.wall), millis("CPU time to the run's end", spent.cpu),
		}, d.CloseSession(ctx, closing)
	}, err
}

func reloadExtension(ctx context.Context, s *stage, _ int) (trial, error) {
	if err := s.saveTally(firstEdition); err != nil {
		return nil, err
	}
	reloaded := make(chan struct{}, 1)
	d, err := s.serve(ctx, func(e schema.Event) {
		if e.Type == schema.EventExtensionsReloaded && len(reloaded) == 0 {
			reloaded <- struct{}{}
		}
	})
	if err != nil {
		return nil, err
	}
	info, err := d.Create(ctx, schema.CreateParams{})
	call := schema.CallParams{SessionRef: schema.SessionRef{SessionID: info.SessionID}, Name: tallyTool, Arguments: schema.JSON(tallyArguments)}
	saves := 0
	return func(ctx context.Context) (sample, error) {
		saves++
		edition := fmt.Sprint("edition ", saves)
		spent, err := d.during(func() error {
			if err := s.saveTally(edition); err != nil {
				return err
			}
			for {
				select {
				case <-reloaded:
				case <-ctx.Done():
					return errors.New("the saved code never answered")
				}
				if result, err := d.CallTool(ctx, call); err != nil || result.Content.Text() == edition+", total=1;" {
					return err
				}
			}
		})
		return sample{millis(wallTime, spent.wall), millis(cpuTime, spent.cpu), megabytes("resident memory", spent.resident)}, err
	}, err
}
