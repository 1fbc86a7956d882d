package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const prompt = "Please carry on."

func (s *stage) printTrial(flags ...string) trial {
	return func(ctx context.Context) (sample, error) {
		spent, err := s.print(ctx, flags...)
		return spent.sample(), err
	}
}

func oneReply(_ context.Context, s *stage, _ int) (trial, error) {
	return s.printTrial(), nil
}

// A saver writes an extension that has the tally tool.
type saver func(s *stage, size int) error

// callWarm calls an extension whose build the warm-up has stored.
func callWarm(save saver) driver {
	return func(_ context.Context, s *stage, size int) (trial, error) {
		s.model.follow(countTo(1))
		return s.printTrial(), save(s, size)
	}
}

// callCold calls an extension with no build stored, as on a new machine.
func callCold(save saver) driver {
	return func(ctx context.Context, s *stage, size int) (trial, error) {
		run, err := callWarm(save)(ctx, s, size)
		return func(ctx context.Context) (sample, error) {
			defer os.RemoveAll(filepath.Join(s.agent, "primed", "cache"))
			return run(ctx)
		}, err
	}
}

// sourceText returns about size bytes that look like code, with the quotes, tabs and line ends that JSON must escape.
func sourceText(size int) string {
	var text strings.Builder
	for line := 0; text.Len() < size; line++ {
		fmt.Fprintf(&text, "\tif err := check(rows[%d], \"column %d\"); err != nil {\n\t\treturn err\n\t}\n", line, line%7)
	}
	return text.String()
}

// readTurns also times the first and the last tenth of the turns. Each request
// holds all the turns before it, so sending one must grow, but nothing else should.
func readTurns(_ context.Context, s *stage, turns int) (trial, error) {
	const lastLine = "// the end of the file"
	return func(ctx context.Context) (sample, error) {
		arrivals := make(chan time.Time, turns+1)
		s.model.follow(func(body []byte) (reply, error) {
			if len(arrivals) > turns {
				return reply{}, errors.New("a request came after the last reply")
			}
			if arrivals <- time.Now(); len(arrivals) <= turns {
				return reply{tool: "read", arguments: `{"path":"rows.go"}`}, nil
			}
			if read := bytes.Count(body, []byte(lastLine)); read != turns {
				return reply{}, fmt.Errorf("the last request holds the file %d times, not %d", read, turns)
			}
			return reply{text: finished}, nil
		})
		spent, err := s.print(ctx)
		if err != nil {
			return nil, err
		}
		gaps, last := make([]time.Duration, turns), <-arrivals
		for i := range gaps {
			next := <-arrivals
			gaps[i], last = next.Sub(last), next
		}
		tenth := max(1, turns/10)
		return spent.sample(
			millis(cpuPerTurn, spent.cpu/time.Duration(turns)),
			millis("wall time of an early turn", median(gaps[:tenth])),
			millis("wall time of a late turn", median(gaps[turns-tenth:])),
		), nil
	}, write(filepath.Join(s.project, "rows.go"), sourceText(2000)+lastLine+"\n")
}

// openStored adds a turn to the same session in each run.
func openStored(ctx context.Context, s *stage, kilobytes int) (trial, error) {
	err := s.storeLong(ctx, kilobytes*1000, sourceText(8000))
	return s.printTrial("--session", "long"), err
}

func openImported(_ context.Context, s *stage, kilobytes int) (trial, error) {
	path, err := s.longSession(kilobytes * 1000)
	run := s.printTrial("--session", path)
	return func(ctx context.Context) (sample, error) {
		defer os.RemoveAll(s.sessions)
		return run(ctx)
	}, err
}
