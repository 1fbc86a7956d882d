// Command bench builds primed, drives it from outside with default settings
// against a model that answers at once, and prints what it costs beside
// its peers, and beside each aim.
//
// A run that did not do its work is an error, never a figure. A missed aim is only reported.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// patience bounds one workload's set-up, or one run.
const patience = 3 * time.Minute

type options struct {
	// names selects workloads. None selects all.
	names []string
	// runs is zero for each workload's own count.
	runs     int
	scale    float64
	baseline string
	// Without either, peers are measured unless workloads are named.
	onlyPeers, noPeers bool
}

// A program is one of those compared. Its kind picks a workload's driver.
type program struct {
	name, kind, path string
	// api is the name of the only one that a peer is run on, and prepare fits a stage to the peer.
	api     string
	prepare func(*stage) error
}

const primed = "primed"

func main() {
	var o options
	flag.IntVar(&o.runs, "runs", 0, "measure each workload this many times (default: its own count)")
	flag.Float64Var(&o.scale, "scale", 1, "multiply each workload's size; aims are shown only at 1")
	flag.StringVar(&o.baseline, "baseline", "", "also measure the primed binary at this `path`, in turn with this tree's")
	flag.BoolVar(&o.onlyPeers, "peers", false, "print only the table of peers, which needs Linux, Node.js 22 and npm")
	flag.BoolVar(&o.noPeers, "no-peers", false, "leave the peers out, as naming workloads without -peers does")
	flag.Usage = usage
	flag.Parse()
	o.names = flag.Args()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if err := benchmark(ctx, o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./bench [flags] [workload...]")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "workloads:")
	for _, w := range workloads() {
		fmt.Fprintf(os.Stderr, "  %-14s %s\n", w.name, w.describe())
	}
	fmt.Fprintf(os.Stderr, "  %-14s one daemon under mixed load for %v; runs only when named, and alone\n", soakName, soakTime)
	fmt.Fprint(os.Stderr, "workloads with peers:")
	for _, c := range contests() {
		fmt.Fprint(os.Stderr, " ", c.name)
	}
	fmt.Fprintln(os.Stderr)
}

func benchmark(ctx context.Context, o options, out io.Writer) error {
	if o.runs < 0 || !(o.scale > 0) {
		return errors.New("-runs and -scale must be positive")
	}
	if o.onlyPeers && (o.noPeers || o.baseline != "") {
		return errors.New("-peers goes with neither -no-peers nor -baseline")
	}
	if root := os.Getenv(peersVariable); root != "" {
		return holdContests(ctx, o, os.Getenv(binVariable), root, out)
	}
	soaking := slices.Equal(o.names, []string{soakName})
	chosen, err := named(workloads(), o.names, "workload", func(w workload) string { return w.name })
	if err == nil && o.onlyPeers {
		_, err = chooseContests(o.names)
	}
	if err != nil && !soaking {
		return err
	}
	bin, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	programs, err := build(ctx, bin, o.baseline)
	if err != nil {
		return err
	}
	printMachine(out)
	if soaking {
		return soakEach(ctx, o, programs, bin, out)
	}
	if o.onlyPeers {
		return racePeers(ctx, o, bin, out)
	}
	if !o.noPeers && len(o.names) == 0 {
		if err := racePeers(ctx, o, bin, out); errors.Is(err, errUnavailable) {
			fmt.Fprintln(os.Stderr, "peers:", err)
		} else if err != nil {
			return err
		}
	}
	printHeading(out)
	for _, w := range chosen {
		w = w.resized(o)
		results, err := measure(ctx, w, programs, filepath.Join(bin, "launch"))
		if errors.Is(err, errUnavailable) {
			fmt.Fprintf(os.Stderr, "%s: %v\n", w.name, err)
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		printResults(out, w, results)
	}
	return nil
}

func (w workload) resized(o options) workload {
	w.runs = cmp.Or(o.runs, w.runs)
	if o.scale != 1 {
		w.size, w.aims = max(1, int(float64(w.size)*o.scale)), nil
	}
	return w
}

// named picks from all by name. No names pick all.
func named[T any](all []T, names []string, noun string, nameOf func(T) string) ([]T, error) {
	if len(names) == 0 {
		return all, nil
	}
	var chosen []T
	for _, name := range names {
		i := slices.IndexFunc(all, func(item T) bool { return nameOf(item) == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no %s %q; -h lists them, and flags come first", noun, name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// build puts primed and the launcher in bin, and returns the programs to measure.
func build(ctx context.Context, bin, baseline string) ([]program, error) {
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", bin, "primed/cmd/primed", "primed/bench/launch")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build primed: %w\n%s", err, output)
	}
	programs := []program{{name: primed, kind: primed, path: filepath.Join(bin, "primed")}}
	if err := reinstall(programs[0].path, programs[0].path); err != nil {
		return nil, err
	}
	if baseline == "" {
		return programs, nil
	}
	path := filepath.Join(bin, "baseline")
	return append(programs, program{name: "baseline", kind: primed, path: path}), reinstall(baseline, path)
}

// reinstall writes a program anew, as unpacking an archive does, and as npm has done for the peers.
// The linker leaves its output in the page cache in larger pieces, which changes what a run maps.
func reinstall(from, path string) error {
	program, err := os.ReadFile(from)
	if err == nil {
		err = os.RemoveAll(path)
	}
	if err != nil {
		return err
	}
	installed, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o700)
	for piece := range slices.Chunk(program, 32<<10) {
		if err == nil {
			_, err = installed.Write(piece)
		}
	}
	return errors.Join(err, installed.Close())
}

// A result is one program's runs of one workload on one API.
type result struct {
	program, api string
	run          trial
	samples      []sample
}

// measure runs a workload on builds of primed, and compares its APIs.
func measure(ctx context.Context, w workload, programs []program, launcher string) ([]*result, error) {
	results, err := alternate(ctx, w, programs, launcher)
	if len(w.apis) > 1 {
		for ofProgram := range slices.Chunk(results, len(w.apis)) {
			compareAPIs(ofProgram)
		}
	}
	return results, err
}

// alternate runs a workload on each program that has a driver for it, and each of its
// APIs. They take turns, so that a change in the machine's load falls on all alike.
func alternate(ctx context.Context, w workload, programs []program, launcher string) ([]*result, error) {
	var results []*result
	for _, p := range programs {
		drive := w.drivers[p.kind]
		if drive == nil {
			continue
		}
		for _, api := range w.apis {
			if p.api != "" && p.api != api.name {
				continue
			}
			s, err := newStage(ctx, p.path, launcher, api)
			if err != nil {
				return nil, err
			}
			defer s.close()
			if p.prepare != nil {
				if err := p.prepare(s); err != nil {
					return nil, fmt.Errorf("prepare %s: %w", p.name, err)
				}
			}
			run, err := bounded(ctx, func(ctx context.Context) (trial, error) { return drive(ctx, s, w.size) })
			if err != nil {
				return nil, fmt.Errorf("set up %s on %s: %w", p.name, api.name, err)
			}
			results = append(results, &result{program: p.name, api: api.name, run: run})
		}
	}
	const warmUps = 1
	for round := range warmUps + w.runs {
		for _, r := range results {
			taken, err := bounded(ctx, r.run)
			if err != nil {
				return nil, fmt.Errorf("run %s on %s: %w", r.program, r.api, err)
			}
			if round >= warmUps {
				r.samples = append(r.samples, taken)
			}
		}
	}
	return results, nil
}

// compareAPIs adds to each sample its CPU time as a multiple of the least median among results.
func compareAPIs(results []*result) {
	fastest := math.Inf(1)
	for _, r := range results {
		fastest = min(fastest, median(r.values(cpuTime)))
	}
	for _, r := range results {
		for i, spent := range r.values(cpuTime) {
			r.samples[i] = append(r.samples[i], figure{cpuRatio, "x", spent / fastest})
		}
	}
}

func bounded[T any](ctx context.Context, f func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	value, err := f(ctx)
	return value, errors.Join(ctx.Err(), err)
}
