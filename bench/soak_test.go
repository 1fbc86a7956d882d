package main

import (
	"path/filepath"
	"testing"
	"time"
)

func TestAShortSoakReadsEveryGauge(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	programs, err := build(t.Context(), bin, "")
	if err != nil {
		t.Fatal(err)
	}
	gauges, err := soak(t.Context(), programs[0], filepath.Join(bin, "launch"), time.Second, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range gauges {
		if len(g.readings) != soakReadings || g.name != "live heap MB" && median(g.readings) <= 0 {
			t.Errorf("%s: %v", g.name, g.readings)
		}
	}
}

func TestAGaugeMayWarmUpAndSpikeButNotClimb(t *testing.T) {
	steady := gauge{slack: 1, readings: []float64{1, 5, 9, 50, 51, 50, 52, 50, 51, 50, 400, 53}}
	climbing := gauge{slack: 1, readings: []float64{50, 52, 54, 56, 58, 60, 62, 64, 66, 68, 70, 72}}
	if steady.level() != nil || climbing.level() == nil {
		t.Errorf("steady: %v; climbing: %v", steady.level(), climbing.level())
	}
}
