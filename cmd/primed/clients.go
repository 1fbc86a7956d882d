package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"primed/client"
	"primed/internal/journal"
	"primed/schema"
)

// withDaemon runs use with a client of the running daemon.
func (p place) withDaemon(use func(context.Context, *client.Client) error) error {
	conn, err := p.daemon().Dial()
	if err != nil {
		return err
	}
	c := client.New(conn, nil)
	defer c.Close()
	return use(context.Background(), c)
}

// withOwnProcess runs use with a client that needs no daemon, on the sessions of a store, which is nil for the files.
func (p place) withOwnProcess(store journal.Store, use func(context.Context, *client.Client) error) error {
	own := newProcess(p, role{store: store, defaults: p.here(), log: zerolog.Nop()})
	defer own.abort()
	c := client.New(own.connect(), nil)
	defer c.Close()
	return use(context.Background(), c)
}

// here makes the working folder that of new sessions.
func (p place) here() schema.Defaults {
	return schema.Defaults{SessionOptions: schema.SessionOptions{Cwd: p.cwd}}
}

// createToList makes a session from which to list things. If the project is not trusted, it goes on without that, and says so.
func createToList(ctx context.Context, c *client.Client, p schema.CreateParams, things string) (schema.SessionInfo, error) {
	p.Ephemeral = new(true)
	info, err := c.Create(ctx, p)
	if schema.KindOf(err) == schema.Untrusted {
		warn("the project is not trusted, so its " + things + " are left out; add --trust to see them")
		p.Trust = new(false)
		return c.Create(ctx, p)
	}
	return info, err
}

// status describes the daemon, without counting the client that asks.
func status(ctx context.Context, c *client.Client) (schema.DaemonStatus, error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s, err := c.Status(ctx)
	if ctx.Err() != nil {
		return s, fmt.Errorf("the daemon has not answered for %s", patience)
	}
	s.Clients--
	return s, err
}
