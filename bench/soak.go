package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"
)

const (
	soakName = "soak"
	soakTime = 10 * time.Minute
	// soakReadings is how often the daemon is measured, whatever the duration, and soakRows how many rows that makes.
	soakReadings, soakRows = 300, 10
)

// A gauge is something that must level off. It may rise by a tenth, and by its slack, which covers what the load of the moment holds.
type gauge struct {
	name, metric string
	unit, slack  float64
	readings     []float64
}

func soakGauges() []*gauge {
	return []*gauge{
		{name: "resident MB", unit: 1e6, slack: 4},
		{name: "live heap MB", metric: "go_gc_heap_live_bytes", unit: 1e6, slack: 2},
		{name: "goroutines", metric: "go_goroutines", unit: 1, slack: 10},
		{name: "descriptors", metric: "process_open_fds", unit: 1, slack: 6},
	}
}

// level compares the last quarter of the readings with the second. The first is the warm-up.
func (g *gauge) level() error {
	quarter := len(g.readings) / 4
	early, late := median(g.readings[quarter:2*quarter]), median(g.readings[3*quarter:])
	if late > 1.1*early+g.slack {
		return fmt.Errorf("%s did not level off: %s became %s", g.name, rounded(early), rounded(late))
	}
	return nil
}

func soakEach(ctx context.Context, o options, programs []program, bin string, out io.Writer) error {
	for _, p := range programs {
		fmt.Fprintln(out, p.name)
		gauges, err := soak(ctx, p, filepath.Join(bin, "launch"), time.Duration(float64(soakTime)*o.scale), out)
		if err != nil {
			return err
		}
		for _, g := range gauges {
			err = errors.Join(err, g.level())
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "all levelled off")
	}
	return nil
}

// soak keeps a daemon under load, and fails if a request does or if the daemon does not stop cleanly.
func soak(ctx context.Context, p program, launcher string, duration time.Duration, out io.Writer) ([]*gauge, error) {
	s, err := newStage(ctx, p.path, launcher, allAPIs()[0])
	if err != nil {
		return nil, err
	}
	defer s.close()
	token := rand.Text()
	s.env = []string{"PRIMED_TOKEN=" + token}
	d, err := s.serveOn(ctx, s.socket(), nil, "--listen", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer d.Close()
	status, err := d.Status(ctx)
	if err != nil {
		return nil, err
	}
	load, gauges := &mixedLoad{stage: s, address: status.Address, token: token}, soakGauges()
	err = load.during(ctx, func(ctx context.Context) error {
		fmt.Fprintf(out, "%8s %8s", "time", "visits")
		for _, g := range gauges {
			fmt.Fprintf(out, " %13s", g.name)
		}
		fmt.Fprintln(out)
		began := time.Now()
		for i := 1; i <= soakReadings && pause(ctx, time.Until(began.Add(duration*time.Duration(i)/soakReadings))); i++ {
			if err := load.read(ctx, d.pid, gauges); err != nil {
				return err
			}
			if perRow := soakReadings / soakRows; i%perRow == 0 {
				fmt.Fprintf(out, "%8v %8d", time.Since(began).Round(time.Second), load.visits.Load())
				for _, g := range gauges {
					fmt.Fprintf(out, " %13.1f", median(g.readings[i-perRow:]))
				}
				fmt.Fprintln(out)
			}
		}
		return ctx.Err()
	})
	if err == nil {
		err = d.Shutdown(ctx)
	}
	if err == nil {
		_, err = d.process.wait(ctx)
	}
	return gauges, err
}

// read adds a reading to each gauge. Resident memory is the system's figure, and the rest are from /metrics.
func (l *mixedLoad) read(ctx context.Context, pid int, gauges []*gauge) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http"+strings.TrimPrefix(l.address, "ws")+"/metrics", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+l.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, readErr := io.ReadAll(response.Body)
	_, resident, err := probe(pid)
	failures := []error{readErr, err}
	for _, g := range gauges {
		value := float64(resident)
		if g.metric != "" {
			_, after, _ := strings.Cut(string(text), "\n"+g.metric+" ")
			if _, err := fmt.Sscan(after, &value); err != nil {
				failures = append(failures, fmt.Errorf("read %s from /metrics: %w", g.metric, err))
			}
		}
		g.readings = append(g.readings, value/g.unit)
	}
	return errors.Join(failures...)
}

// pause reports whether it waited the whole time.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
