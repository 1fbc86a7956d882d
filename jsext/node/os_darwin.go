package node

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// machineLoad has the bytes of memory, the seconds since boot and the load averages.
func machineLoad() (realm.Natives, error) {
	total, totalErr := unix.SysctlUint64("hw.memsize")
	pages, freeErr := unix.SysctlUint32("vm.page_free_count")
	boot, bootErr := unix.SysctlTimeval("kern.boottime")
	loads, loadErr := unix.SysctlRaw("vm.loadavg") // three 32-bit averages, padding, and a 64-bit scale
	if err := errors.Join(totalErr, freeErr, bootErr, loadErr); err != nil {
		return nil, err
	}
	average := func(i int) float64 {
		return float64(binary.NativeEndian.Uint32(loads[4*i:])) / float64(binary.NativeEndian.Uint64(loads[16:]))
	}
	return realm.Natives{
		"total": total, "free": int(pages) * os.Getpagesize(), "uptime": time.Now().Unix() - boot.Sec,
		"averages": []any{average(0), average(1), average(2)},
	}, nil
}

// residentBytes gives the peak, as the present size needs a Mach call.
func residentBytes() float64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return float64(usage.Maxrss)
}

// isOwnThread is false, as threads have no process ids here.
func isOwnThread(int) bool { return false }
