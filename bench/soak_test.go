package main

import "testing"

func TestAGaugeMayWarmUpAndSpikeButNotClimb(t *testing.T) {
	steady := gauge{slack: 1, readings: []float64{1, 5, 9, 50, 51, 50, 52, 50, 51, 50, 400, 53}}
	climbing := gauge{slack: 1, readings: []float64{50, 52, 54, 56, 58, 60, 62, 64, 66, 68, 70, 72}}
	if steady.level() != nil || climbing.level() == nil {
		t.Errorf("steady: %v; climbing: %v", steady.level(), climbing.level())
	}
}
