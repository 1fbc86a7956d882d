package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

// probe returns a running process's CPU time so far, in steps of 10 ms, and its resident bytes.
func probe(pid int) (cpu time.Duration, resident int64, err error) {
	var minutes, seconds float64
	output, err := exec.Command("ps", "-o", "rss=", "-o", "time=", "-p", strconv.Itoa(pid)).Output()
	if err == nil {
		_, err = fmt.Sscanf(string(output), "%d %f:%f", &resident, &minutes, &seconds)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("ask ps about process %d: %w", pid, err)
	}
	return time.Duration((minutes*60 + seconds) * float64(time.Second)), resident * 1024, nil
}
