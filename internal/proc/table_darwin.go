package proc

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// stateZombie is SZOMB of sys/proc.h.
const stateZombie = 5

var bootID = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid") // without it, start times still tell boots apart
	return id
})

// processes lists the processes of the wanted sessions.
func processes(wanted func(session int) bool) []process {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []process
	for i := range all {
		if p := fromKernel(&all[i]); p.pid > 0 && wanted(p.session) {
			table = append(table, p)
		}
	}
	return table
}

func describe(pid int) (process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	return fromKernel(info), nil
}

func fromKernel(info *unix.KinfoProc) process {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid) // a process that has exited is in no session
	return process{
		pid: pid, parent: int(info.Eproc.Ppid), pgid: int(info.Eproc.Pgid), session: session,
		start:  uint64(info.Proc.P_starttime.Nano()),
		zombie: info.Proc.P_stat == stateZombie,
	}
}

// macOS has no inherited value that one process can read from another, so start times alone identify a group.
func (*group) mark()              {}
func (*group) marks(process) bool { return false }

// safeUntil returns a time by which the 99,999 ids cannot have gone round since start.
func safeUntil(start uint64) uint64 { return start + uint64(30*time.Second) }
