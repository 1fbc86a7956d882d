package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, start times and marks still tell groups apart
	return string(bytes.TrimSpace(id))
})

// processes lists the processes of the wanted sessions.
func processes(wanted func(session int) bool) []process {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	var table []process
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		// Asking for the session is far cheaper than reading the status.
		if session, err := unix.Getsid(pid); err == nil && wanted(session) {
			if p, err := describe(pid); err == nil {
				table = append(table, p)
			}
		}
	}
	return table
}

// describe reads the fields that proc_pid_stat(5) numbers 3 to 6, 20 and 22.
func describe(pid int) (process, error) {
	path := "/proc/" + strconv.Itoa(pid) + "/stat"
	stat, err := os.ReadFile(path)
	if err != nil {
		return process{}, err
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return process{}, fmt.Errorf("%s has too few fields", path)
	}
	// A process whose first thread has exited shows as a zombie while the others run.
	p := process{pid: pid, zombie: fields[0] == "X" || fields[0] == "Z" && (fields[17] == "1" || fields[17] == "0")}
	p.parent, _ = strconv.Atoi(fields[1])
	p.pgid, _ = strconv.Atoi(fields[2])
	p.session, _ = strconv.Atoi(fields[3])
	p.start, err = strconv.ParseUint(fields[19], 10, 64)
	return p, err
}

// mark gives the leader a number that all its descendants inherit, and that
// tells them from strangers once it has exited. It is held in the soft
// RLIMIT_LOCKS, which Linux has not enforced since 2.4.25.
func (g *group) mark() {
	var limit unix.Rlimit
	if unix.Prlimit(g.id, unix.RLIMIT_LOCKS, nil, &limit) == nil {
		limit.Cur = g.markValue()
		_ = unix.Prlimit(g.id, unix.RLIMIT_LOCKS, &limit, nil) // unmarked processes are at worst left running
	}
}

func (g *group) marks(p process) bool {
	var limit unix.Rlimit
	return unix.Prlimit(p.pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == g.markValue()
}

// markValue packs the start time above the 22 bits of a process id.
func (g *group) markValue() uint64 { return g.start<<22 | uint64(g.id) }

// safeUntil vouches for no process by its start time alone: the mark is exact.
func safeUntil(uint64) uint64 { return 0 }
