package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"primed/rpc"
	"primed/schema"
)

// stdio is stdin and stdout as one connection, which the process's end closes.
type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

func serveStdio(p *process) error {
	signals := untilSignal(exitAtOnce)
	conn := p.server.Serve(stdio{os.Stdin, os.Stdout})
	defer p.abort()
	select {
	case <-signals.Done():
	case <-p.stopping.Done():
		p.drain(signals)
	case <-conn.Context().Done():
		if err := context.Cause(conn.Context()); !errors.Is(err, rpc.ErrClosed) {
			return fmt.Errorf("write the output: %w", err)
		}
	}
	return context.Cause(signals)
}

// relayStdio joins stdio to the daemon, whose new sessions then get the caller's folder, environment and flags.
func relayStdio(at place, defaults schema.Defaults) error {
	signals := untilSignal(exitAtOnce)
	daemon, err := reachDaemon(signals, at)
	if err != nil {
		return err
	}
	defer daemon.Close()
	inputEnded, output := make(chan struct{}), make(chan error, 1)
	go func() {
		if rpc.Relay(daemon, os.Stdin, "initialize", schema.MustMarshal(schema.InitializeParams{Defaults: &defaults})) == nil {
			close(inputEnded)
		}
		_ = daemon.CloseWrite()
	}()
	go func() {
		_, err := io.Copy(os.Stdout, daemon)
		output <- err
	}()
	select {
	case <-signals.Done():
		return context.Cause(signals)
	case err = <-output:
	}
	select {
	case <-inputEnded:
		return err
	default:
		return errors.Join(errors.New("the connection to the daemon ended"), err)
	}
}
