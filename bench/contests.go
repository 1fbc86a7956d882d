package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"primed/bench/netns"
)

// A contest is a workload that peers can do too.
type contest struct {
	name string
	// runs are few where one takes a peer many seconds.
	runs int
	// targets are how many times primed's figure the best peer's should be. Zero only shows the figure.
	targets []target
	// alike are the peers that primed's driver drives as well. The others have drivers here.
	alike   []string
	drivers map[string]driver
	// caveat says where the work is not the same, and why a peer is left out.
	caveat string
}

type target struct {
	figure string
	times  float64
}

func contests() []contest {
	const (
		noExtensions = "Codex loads no extensions. "
		hostedPi     = "pi's SDK holds all its sessions in one process, which the pi command cannot. "
		hostedTally  = "pi-durable's tool is compiled into its host, and one instance keeps every session's total. "
		syncs        = "pi-durable's SQLite is at its default, WAL with synchronous=NORMAL, which does not sync a commit; pi never syncs."
	)
	return []contest{
		{"reply", 21, []target{{wallTime, 10}, {peakMemory, 4}}, []string{pi, piDurable, codex}, nil,
			"Each sends its own system prompt and tools. pi-durable is a library: its host has four tools and no prompt, settings or discovery."},
		{"extension", 11, []target{{wallTime, 20}}, []string{pi, piDurable}, nil, noExtensions + hostedTally},
		{"turns", 3, []target{{cpuTime, 10}}, []string{pi, piDurable}, nil, "Codex has no read tool. " + syncs},
		{"deltas", 5, []target{{cpuTime, 15}}, []string{piDurable},
			map[string]driver{pi: streamDeltas(jsonMode, "assistantMessageEvent.delta"), codex: streamDeltas(codexTurn, "params.delta")},
			"Codex is its app-server, as exec --json has no deltas. pi-durable merges them into one update every 100 ms."},
		{"open", 3, []target{{cpuTime, 4}}, []string{pi, piDurable}, map[string]driver{codex: codexResume},
			"Each has the same messages, stored beforehand in its own format."},
		{"concurrent", 7, []target{{cpuPerTurn, 10}}, []string{piSDK, piDurable}, nil, noExtensions + hostedPi + hostedTally + syncs},
		{"awake", 2, []target{{memoryPerSession, 1}, {peakMemory, 0}}, []string{piSDK, piDurable}, nil,
			noExtensions + hostedPi + hostedTally + "Memory a session is the growth since start-up, whose garbage a peer can reuse; the peak is the whole process."},
	}
}

// chooseContests returns those that are named, or all if none is.
func chooseContests(names []string) ([]contest, error) {
	return named(contests(), names, "workload with peers", func(c contest) string { return c.name })
}

// racePeers installs the peers, then has this program hold the contests in a network namespace of its own.
func racePeers(ctx context.Context, o options, bin string, out io.Writer) error {
	const refusal = "%w: peers run only in a network namespace that has just loopback, and none can be made: %w"
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self)
	if err := netns.Isolate(cmd); err != nil {
		return fmt.Errorf(refusal, errUnavailable, err)
	}
	root, err := installPeers(ctx)
	if err != nil {
		return err
	}
	cmd.Args = append([]string{self, "-runs", fmt.Sprint(o.runs), "-scale", fmt.Sprint(o.scale)}, o.names...)
	cmd.Env = append(os.Environ(), binVariable+"="+bin, peersVariable+"="+root)
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return fmt.Errorf(refusal, errUnavailable, err)
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("the table of peers is incomplete: %w", err)
	}
	return nil
}

// These tell the program that racePeers starts where primed and the peers are.
const binVariable, peersVariable = "PRIMED_BENCH_BIN", "PRIMED_BENCH_PEERS"

func holdContests(ctx context.Context, o options, bin, root string, out io.Writer) error {
	if err := netns.RaiseLoopback(); err != nil {
		return err
	}
	chosen, err := chooseContests(o.names)
	if err != nil {
		return err
	}
	peers, err := peersIn(root)
	if err != nil {
		return err
	}
	// A stage passes on only PATH, and the user's is no business of a peer's.
	if err := os.Setenv("PATH", "/usr/bin:/bin"); err != nil {
		return err
	}
	programs := append([]program{{name: primed, kind: primed, path: filepath.Join(bin, "primed")}}, peers...)
	printContestHeading(out)
	for _, c := range chosen {
		w := c.workload(peers).resized(o)
		results, err := alternate(ctx, w, programs, filepath.Join(bin, "launch"))
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		printContest(out, c, w, results, o.scale == 1)
	}
	return nil
}

// workload adds the peers' drivers to primed's workload, and runs it on the APIs that they speak.
func (c contest) workload(peers []program) workload {
	all := workloads()
	w := all[slices.IndexFunc(all, func(w workload) bool { return w.name == c.name })]
	w.runs = c.runs
	for _, kind := range c.alike {
		w.drivers[kind] = w.drivers[primed]
	}
	maps.Copy(w.drivers, c.drivers)
	w.apis = slices.DeleteFunc(allAPIs(), func(a api) bool {
		return !slices.ContainsFunc(peers, func(p program) bool { return p.api == a.name && w.drivers[p.kind] != nil })
	})
	return w
}
