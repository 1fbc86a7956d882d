package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"primed/client"
	"primed/schema"
)

// A daemon is a running primed serve, with one client.
type daemon struct {
	*client.Client
	process *process
	pid     int
	// startup is the time until it answered its first request, the launcher's own start included.
	startup time.Duration
}

func (s *stage) socket() string { return filepath.Join(s.root, "socket") }

// serve starts a daemon. Its events go to onEvent, which may be nil.
func (s *stage) serve(ctx context.Context, onEvent func(schema.Event)) (*daemon, error) {
	return s.serveOn(ctx, s.socket(), onEvent)
}

func (s *stage) serveOn(ctx context.Context, socket string, onEvent func(schema.Event), flags ...string) (*daemon, error) {
	began := time.Now()
	p, err := s.start(append([]string{"serve", "--socket", socket}, flags...)...)
	if err != nil {
		return nil, err
	}
	for {
		if c, err := client.Dial(socket, onEvent); err == nil {
			status, err := c.Status(ctx)
			return &daemon{Client: c, process: p, pid: status.PID, startup: time.Since(began)}, err
		}
		select {
		case <-p.exited:
			return nil, errors.Join(errors.New("the daemon exited before it listened"), p.err)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(200 * time.Microsecond):
		}
	}
}

// withDaemon returns the figures that use takes of a new daemon, and the peak memory of its whole life.
func (s *stage) withDaemon(ctx context.Context, use func(*daemon) (sample, error)) (sample, error) {
	d, err := s.serve(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	figures, err := use(d)
	if err == nil {
		err = d.Shutdown(ctx)
	}
	if err != nil {
		return nil, err
	}
	spent, err := d.process.wait(ctx)
	return append(figures, megabytes(peakMemory, spent.peak)), err
}

// A span is what a daemon took while it did some work.
type span struct {
	wall, cpu time.Duration
	// resident is its memory at the end, and grown how much of that is new.
	resident, grown int64
}

func (d *daemon) during(work func() error) (span, error) {
	cpuBefore, residentBefore, err := probe(d.pid)
	if err != nil {
		return span{}, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return span{}, err
	}
	wall := time.Since(began)
	cpu, resident, err := probe(d.pid)
	return span{wall, cpu - cpuBefore, resident, resident - residentBefore}, err
}

// ask runs one prompt, and fails unless the model's script reached its end.
func (d *daemon) ask(ctx context.Context, id string) error {
	outcome, err := d.Prompt(ctx, schema.PromptParams{SessionRef: schema.SessionRef{SessionID: id}, Text: prompt})
	if err == nil && (outcome.Status != schema.StatusDone || outcome.Text != finished) {
		err = fmt.Errorf("a run ended as %s with the text %q: %s", outcome.Status, outcome.Text, outcome.Error)
	}
	return err
}

// converse creates a stored session, runs one prompt in it and returns its id.
func (d *daemon) converse(ctx context.Context) (string, error) {
	info, err := d.Create(ctx, schema.CreateParams{})
	if err != nil {
		return "", err
	}
	return info.SessionID, d.ask(ctx, info.SessionID)
}

func (d *daemon) expectAwake(ctx context.Context, sessions int) error {
	status, err := d.Status(ctx)
	if awake := status.Sessions.Idle + status.Sessions.Running; err == nil && awake != sessions {
		err = fmt.Errorf("%d sessions are awake, not %d", awake, sessions)
	}
	return err
}
