package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

func words(count int) []string {
	pieces := make([]string, count)
	for i := range pieces {
		pieces[i] = fmt.Sprintf("word%d ", i)
	}
	return pieces
}

// A streamer runs one prompt, and returns the lines of JSON that it printed.
type streamer func(context.Context, *stage) ([]byte, cost, error)

func jsonMode(ctx context.Context, s *stage) ([]byte, cost, error) {
	p, err := s.start("--mode", "json", prompt)
	if err != nil {
		return nil, cost{}, err
	}
	spent, err := p.wait(ctx)
	if err != nil {
		return nil, cost{}, err
	}
	return p.stdout.Bytes(), spent, nil
}

// textIn joins the text that lines of JSON have at a path.
func textIn(lines []byte, path string) string {
	var text strings.Builder
	for line := range bytes.Lines(lines) {
		text.WriteString(gjson.GetBytes(line, path).Str)
	}
	return text.String()
}

// streamDeltas sends one reply in many pieces, and checks that the deltas, which are at path in their lines, add up to it.
func streamDeltas(stream streamer, path string) driver {
	return func(_ context.Context, s *stage, count int) (trial, error) {
		pieces := words(count)
		s.model.follow(func([]byte) (reply, error) { return reply{pieces: pieces}, nil })
		return func(ctx context.Context) (sample, error) {
			lines, spent, err := stream(ctx, s)
			if err != nil {
				return nil, err
			}
			if text := textIn(lines, path); text != strings.Join(pieces, "") {
				return nil, fmt.Errorf("the deltas add up to %.100q, not the reply", text)
			}
			return spent.sample(), nil
		}, nil
	}
}
