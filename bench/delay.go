package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"primed/client"
	"primed/schema"
)

const medianDelay = "delay, p50"

// deltaGap lets primed fall idle between deltas, as a real model does, so that each delay includes its waking.
const deltaGap = time.Millisecond

// A prompter starts primed, runs one prompt and passes on the text of each delta.
type prompter func(ctx context.Context, s *stage, onText func(string)) error

// deltaDelay times each delta from just before the model writes it until the client has decoded it.
// The model sends the next one only then, so none is merged.
func deltaDelay(ask prompter) driver {
	return func(_ context.Context, s *stage, count int) (trial, error) {
		pieces := words(count)
		return func(ctx context.Context) (sample, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			sent, arrived := make(chan time.Time, count), make(chan struct{}, count+1)
			arrived <- struct{}{}
			s.model.follow(func([]byte) (reply, error) {
				return reply{pieces: pieces, beforePiece: func() {
					select {
					case <-arrived:
						time.Sleep(deltaGap)
						sent <- time.Now()
					case <-ctx.Done():
					}
				}}, nil
			})
			var delays []time.Duration
			var texts []string
			if err := ask(ctx, s, func(text string) {
				if texts = append(texts, text); len(sent) > 0 {
					delays = append(delays, time.Since(<-sent))
					arrived <- struct{}{}
				}
			}); err != nil {
				return nil, err
			}
			if !slices.Equal(texts, pieces) {
				return nil, fmt.Errorf("the client's %d deltas are not the model's %d", len(texts), count)
			}
			slices.Sort(delays)
			return sample{millis(medianDelay, median(delays)), millis("delay, p99", delays[(count-1)*99/100])}, nil
		}, nil
	}
}

// textAt returns a handler that passes on the text which some events have at a path.
func textAt(path string, onText func(string)) func(schema.Event) {
	return func(e schema.Event) {
		if text := gjson.GetBytes(e.Params, path).Str; text != "" {
			onText(text)
		}
	}
}

func (s *stage) promptNewSession(ctx context.Context, c *client.Client) error {
	info, err := c.Create(ctx, schema.CreateParams{})
	if err == nil {
		_, err = c.Prompt(ctx, schema.PromptParams{SessionRef: schema.SessionRef{SessionID: info.SessionID}, Text: s.prompt})
	}
	return err
}

func promptOnSocket(ctx context.Context, s *stage, onText func(string)) error {
	_, err := s.withDaemon(ctx, func(*daemon) (sample, error) {
		c, err := client.Dial(s.socket(), textAt("delta", onText))
		if err != nil {
			return nil, err
		}
		defer c.Close()
		return nil, s.promptNewSession(ctx, c)
	})
	return err
}

func promptOnWebSocket(ctx context.Context, s *stage, onText func(string)) error {
	token := rand.Text()
	s.env = []string{"PRIMED_TOKEN=" + token}
	d, err := s.serveOn(ctx, s.socket(), nil, "--listen", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer d.Close()
	status, err := d.Status(ctx)
	if err != nil {
		return err
	}
	transport, err := client.WebSocket(status.Address, token, nil)(ctx)
	if err != nil {
		return err
	}
	c := client.New(transport, textAt("delta", onText))
	defer c.Close()
	if err := errors.Join(s.promptNewSession(ctx, c), d.Shutdown(ctx)); err != nil {
		return err
	}
	_, err = d.process.wait(ctx)
	return err
}

func promptOnStdio(ctx context.Context, s *stage, onText func(string)) error {
	return s.withStdio(ctx, "rpc", textAt("delta", onText), func(c *client.Client) error { return s.promptNewSession(ctx, c) })
}

func promptOnACP(ctx context.Context, s *stage, onText func(string)) error {
	type object = map[string]any
	return s.withStdio(ctx, "acp", textAt("update.content.text", onText), func(c *client.Client) error {
		var session schema.SessionRef
		if err := errors.Join(
			c.Call(ctx, "initialize", object{"protocolVersion": 1}, nil),
			c.Call(ctx, "session/new", object{"cwd": s.project, "mcpServers": []object{}}, &session),
		); err != nil {
			return err
		}
		return c.Call(ctx, "session/prompt", object{"sessionId": session.SessionID, "prompt": []object{{"type": "text", "text": s.prompt}}}, nil)
	})
}

// withStdio lends use a client on the pipes of a process in some mode, then waits for that to exit.
func (s *stage) withStdio(ctx context.Context, mode string, onEvent func(schema.Event), use func(*client.Client) error) error {
	stdin, requests, inErr := os.Pipe()
	responses, stdout, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	defer responses.Close()
	defer requests.Close()
	p, err := s.startOn(stdin, stdout, "--mode", mode)
	if err := errors.Join(err, stdin.Close(), stdout.Close()); err != nil {
		return err
	}
	c := client.New(struct {
		io.Reader
		io.WriteCloser
	}{responses, requests}, onEvent)
	err = use(c)
	c.Close()
	_, exitErr := p.wait(ctx)
	return errors.Join(err, exitErr)
}
