package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"time"
)

// The figures that have aims.
const (
	wallTime         = "wall time"
	cpuTime          = "CPU time"
	peakMemory       = "peak memory"
	cpuPerTurn       = "CPU a turn"
	cpuRatio         = "CPU against the fastest API"
	memoryPerSession = "memory a session"
)

type figure struct {
	name, unit string
	value      float64
}

// A sample is the figures of one run.
type sample []figure

func millis(name string, d time.Duration) figure { return figure{name, "ms", d.Seconds() * 1e3} }

func megabytes(name string, bytes int64) figure { return figure{name, "MB", float64(bytes) / 1e6} }

const rowFormat = "  %-30s %-9s %-10s %11s  %-17s %s\n"

func printMachine(out io.Writer) {
	fmt.Fprintf(out, "%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
}

func printHeading(out io.Writer) {
	fmt.Fprintln(out)
	fmt.Fprintf(out, rowFormat, "figure", "program", "API", "median", "least to most", "aim")
}

// printResults gives each figure's rows together, one for each program and API that has it.
func printResults(out io.Writer, w workload, results []*result) {
	fmt.Fprintf(out, "\n%s: %s; %d runs\n", w.name, w.describe(), w.runs)
	for _, f := range results[0].samples[0] {
		for _, r := range results {
			values := r.values(f.name)
			if len(values) == 0 {
				continue
			}
			middle, verdict := median(values), ""
			if aim, ok := w.aims[f.name]; ok && middle <= aim {
				verdict = fmt.Sprintf("%g %s, met", aim, f.unit)
			} else if ok {
				verdict = fmt.Sprintf("%g %s, MISSED by %.0f%%", aim, f.unit, 100*(middle/aim-1))
			}
			fmt.Fprintf(out, rowFormat, f.name, r.program, r.api, rounded(middle)+" "+f.unit, spread(values), verdict)
		}
	}
}

func spread(values []float64) string {
	return rounded(slices.Min(values)) + " to " + rounded(slices.Max(values))
}

func (r *result) values(name string) []float64 {
	var values []float64
	for _, f := range slices.Concat(r.samples...) {
		if f.name == name {
			values = append(values, f.value)
		}
	}
	return values
}

func median[T float64 | time.Duration](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rounded keeps three significant digits, and all those before the point.
func rounded(value float64) string {
	decimals := 2 - math.Floor(math.Log10(math.Abs(value)))
	return strconv.FormatFloat(value, 'f', int(min(max(decimals, 0), 3)), 64)
}
