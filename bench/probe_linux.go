package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// probe returns a running process's CPU time so far and its resident bytes.
func probe(pid int) (cpu time.Duration, resident int64, err error) {
	// This is the clock that clock_getcpuclockid(3) gives. /proc counts only hundredths of a second.
	var spent unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &spent); err != nil {
		return 0, 0, fmt.Errorf("read the CPU clock of process %d: %w", pid, err)
	}
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, pages int64
	if err == nil {
		_, err = fmt.Sscan(string(statm), &size, &pages)
	}
	return time.Duration(spent.Nano()), pages * int64(os.Getpagesize()), err
}
