package proc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	termGrace = 500 * time.Millisecond
	// killPatience ends the wait for a process that cannot die, such as one stuck on a dead mount.
	killPatience = time.Second
)

// A process is one line of the system's table.
type process struct {
	pid, parent, pgid, session int
	start                      uint64 // in the system's own unit
	zombie                     bool
}

// A group is the session that a command leads. That includes the process
// groups that job control, or a program such as timeout, makes within it.
type group struct {
	id    int
	start uint64 // the leader's
	// certain says that the leader is our child, or was a moment ago, so that the id cannot have been reused.
	certain bool
	// seen is a time at which the id was still ours. Any session that reuses it starts later.
	seen uint64
}

func (g *group) record() Record {
	return Record{Pgid: g.id, Start: fmt.Sprintf("%s/%d", bootID(), g.start)}
}

// recorded returns the group of r, or nil if r is malformed or from another boot.
func recorded(r Record) *group {
	boot, number, _ := strings.Cut(r.Start, "/")
	start, err := strconv.ParseUint(number, 10, 64)
	if err != nil || boot != bootID() || r.Pgid <= 1 {
		return nil
	}
	return &group{id: r.Pgid, start: start, seen: safeUntil(start)}
}

// members returns the group's living processes in table, or none if the id has passed to another session.
func (g *group) members(table []process) []process {
	var members []process
	ours, newest := g.certain, g.seen
	for _, p := range table {
		if p.session != g.id {
			continue
		}
		if p.pid == g.id && p.start != g.start {
			return nil
		}
		ours = ours || p.pid == g.id || p.start <= g.seen || g.marks(p)
		newest = max(newest, p.start)
		if !p.zombie {
			members = append(members, p)
		}
	}
	if !ours {
		return nil
	}
	g.seen = newest
	return members
}

// survivors returns the groups that have a member.
func survivors(groups []*group) []*group {
	if len(groups) == 0 {
		return nil
	}
	table := processes(func(session int) bool {
		return slices.ContainsFunc(groups, func(g *group) bool { return g.id == session })
	})
	return slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return len(g.members(table)) == 0 })
}

// terminate ends the members of groups and all their descendants, and waits for them to go.
func terminate(groups []*group, grace time.Duration) {
	if len(groups) == 0 {
		return
	}
	targets := tree(groups, nil)
	signal(targets, unix.SIGTERM)
	signal(targets, unix.SIGCONT) // a stopped process acts on TERM only once it runs
	began := time.Now()
	for pause := time.Millisecond; len(targets) > 0 && time.Since(began) < grace+killPatience; pause = min(2*pause, 25*time.Millisecond) {
		time.Sleep(pause)
		if targets = tree(groups, targets); time.Since(began) > grace {
			signal(targets, unix.SIGKILL)
		}
	}
}

// tree returns the living members of groups, those of earlier that still live,
// and their descendants, which may have sessions of their own.
func tree(groups []*group, earlier []process) []process {
	table := processes(func(int) bool { return true })
	starts := map[int]uint64{}
	for _, p := range earlier {
		starts[p.pid] = p.start
	}
	var queue []process
	children := map[int][]process{}
	for _, p := range table {
		children[p.parent] = append(children[p.parent], p)
		if start, ok := starts[p.pid]; ok && start == p.start {
			queue = append(queue, p)
		}
	}
	for _, g := range groups {
		queue = append(queue, g.members(table)...)
	}
	var found []process
	for visited := map[int]bool{}; len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !visited[p.pid] && !p.zombie {
			visited[p.pid] = true
			found = append(found, p)
			queue = append(queue, children[p.pid]...)
		}
	}
	return found
}

// signal goes by process group, which also reaches a child forked since the
// table was read. A process group lies within one session, so it holds no stranger.
func signal(targets []process, sig unix.Signal) {
	sent := map[int]bool{}
	for _, p := range targets {
		if !sent[p.pgid] && p.pgid > 1 && p.pgid != unix.Getpgrp() {
			sent[p.pgid] = true
			_ = unix.Kill(-p.pgid, sig) // it has gone, or belongs to another user
		}
	}
}
