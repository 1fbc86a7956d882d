package node

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// machineLoad has the bytes of memory, the seconds since boot and the load averages.
func machineLoad() (realm.Natives, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	unit := float64(info.Unit)
	free := float64(info.Freeram) * unit
	if kilobytes, ok := procNumber("/proc/meminfo", "MemAvailable:"); ok {
		free = kilobytes * 1024
	}
	const scale = 1 << 16
	return realm.Natives{
		"total": float64(info.Totalram) * unit, "free": free, "uptime": info.Uptime,
		"averages": []any{float64(info.Loads[0]) / scale, float64(info.Loads[1]) / scale, float64(info.Loads[2]) / scale},
	}, err
}

func residentBytes() float64 {
	kilobytes, _ := procNumber("/proc/self/status", "VmRSS:")
	return kilobytes * 1024
}

func procNumber(file, label string) (number float64, ok bool) {
	text, _ := os.ReadFile(file) // without it, the label is not found
	_, rest, _ := strings.Cut(string(text), label)
	_, err := fmt.Sscan(rest, &number)
	return number, err == nil
}

// isOwnThread matters since kill, given a thread's id, signals its whole process.
func isOwnThread(id int) bool { return unix.Tgkill(os.Getpid(), id, 0) == nil }
