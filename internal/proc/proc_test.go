package proc_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"primed/internal/proc"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("PROC_TEST_DIE_IN"); dir != "" {
		dieWhileRecording(dir)
	}
	goleak.VerifyTestMain(m)
}

type ledger struct {
	mu             sync.Mutex
	started, ended []proc.Record
	onStart        func(proc.Record) error
}

func (l *ledger) Started(r proc.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.started = append(l.started, r)
	if l.onStart != nil {
		return l.onStart(r)
	}
	return nil
}

func (l *ledger) Ended(r proc.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = append(l.ended, r)
}

type world struct {
	*testing.T
	*ledger
	scope      *proc.Scope
	dir, shell string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, ledger: &ledger{}, dir: t.TempDir(), shell: "/bin/bash"}
	w.scope = proc.NewScope(w.ledger)
	t.Cleanup(w.scope.Close)
	return w
}

func (w *world) try(ctx context.Context, script string) (string, int, error) {
	var out bytes.Buffer
	code, err := w.scope.Run(ctx, proc.Command{Shell: w.shell, Script: script, Dir: w.dir, Env: []string{"PATH=" + os.Getenv("PATH")}, Output: &out})
	return out.String(), code, err
}

func (w *world) run(script string) (string, int) {
	w.Helper()
	out, code, err := w.try(w.Context(), script)
	if err != nil {
		w.Fatal(err)
	}
	return out, code
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for end := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

// pid waits for a script to write a process id to a file.
func (w *world) pid(name string) (pid int) {
	w.Helper()
	w.eventually(name, func() bool {
		data, _ := os.ReadFile(filepath.Join(w.dir, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid > 0
	})
	return pid
}

func (w *world) has(name string) bool {
	_, err := os.Stat(filepath.Join(w.dir, name))
	return err == nil
}

func alive(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	state = bytes.TrimSpace(state)
	return len(state) > 0 && state[0] != 'Z'
}

func TestAScriptArrivesUnchangedInEveryShell(t *testing.T) {
	for _, shell := range []string{"/bin/bash", "/bin/sh"} {
		t.Run(shell, func(t *testing.T) {
			w := newWorld(t)
			w.shell = shell
			body := strings.Repeat(` it's "$1" \n \ `+"`x` ø\t\x01\r\n\n", 7000)
			out, code := w.run("echo $#\ncat <<'END'\n" + body + "END\nexit 9")
			if len(body) < 128<<10 || out != "0\n"+body || code != 9 {
				t.Errorf("code %d, %d bytes of %d: %.80q", code, len(out), len(body), out)
			}
		})
	}
}

func TestTheShellsErrorsReadAsUsual(t *testing.T) {
	out, code := newWorld(t).run("true\nno-such-program")
	if !strings.HasPrefix(out, "bash: line ") || !strings.HasSuffix(out, ": no-such-program: command not found\n") || code != 127 {
		t.Errorf("code %d: %q", code, out)
	}
}

func TestACommandHasNoInputTerminalOrGate(t *testing.T) {
	out, _ := newWorld(t).run(`cat; exec 2>/dev/null; (: </dev/tty) || echo no terminal; (: <&3) || echo no gate`)
	if out != "no terminal\nno gate\n" {
		t.Errorf("got %q", out)
	}
}

func TestDeathBySignalIsACodeAbove128(t *testing.T) {
	if _, code := newWorld(t).run("kill -KILL $$"); code != 137 {
		t.Errorf("code %d", code)
	}
}

func TestAFailedRecordKeepsTheCommandFromRunning(t *testing.T) {
	w := newWorld(t)
	full := errors.New("no room")
	w.onStart = func(proc.Record) error { return full }
	_, _, err := w.try(t.Context(), ": > ran")
	if !errors.Is(err, full) || w.has("ran") || alive(w.started[0].Pgid) || len(w.ended) > 0 {
		t.Errorf("error %v, ran %v, ended %v", err, w.has("ran"), w.ended)
	}
}

func dieWhileRecording(dir string) {
	scope := proc.NewScope(&ledger{onStart: func(r proc.Record) error {
		fmt.Print(r.Pgid)
		os.Exit(3)
		return nil
	}})
	_, _ = scope.Run(context.Background(), proc.Command{Shell: "/bin/sh", Script: ": > ran", Dir: dir, Output: os.Stderr})
	os.Exit(1)
}

func TestACommandNeverRunsIfItsOwnerDiesBeforeRecordingIt(t *testing.T) {
	w := newWorld(t)
	owner := exec.Command(os.Args[0])
	owner.Env = append(os.Environ(), "PROC_TEST_DIE_IN="+w.dir)
	out, _ := owner.Output()
	shell, err := strconv.Atoi(string(out))
	if err != nil {
		t.Fatal(err)
	}
	w.eventually("the shell to exit", func() bool { return !alive(shell) })
	if w.has("ran") {
		t.Error("the command ran")
	}
}

func TestAFinishedCommandIsEndedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.run("true")
	if len(w.started) != 1 || !slices.Equal(w.started, w.ended) || w.scope.Live() {
		t.Errorf("started %v, ended %v, live %v", w.started, w.ended, w.scope.Live())
	}
}

func TestABackgroundChildPrintsFreelyUntilClose(t *testing.T) {
	w := newWorld(t)
	out, _ := w.run(`(until [ -e go ]; do sleep 0.01; done; head -c 300000 /dev/zero && : > printed; sleep 100) & echo $! > child; echo bye`)
	if err := os.WriteFile(filepath.Join(w.dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	w.eventually("the child to print", func() bool { return w.has("printed") })
	if out != "bye\n" || !w.scope.Live() || len(w.ended) > 0 {
		t.Errorf("output %q, live %v, ended %v", out, w.scope.Live(), w.ended)
	}
	w.scope.Close()
	if alive(w.pid("child")) || w.scope.Live() || !slices.Equal(w.started, w.ended) {
		t.Errorf("after Close: live %v, ended %v", w.scope.Live(), w.ended)
	}
}

func TestRunReturnsThoughAChildNeverStopsPrinting(t *testing.T) {
	w := newWorld(t)
	code, err := w.scope.Run(t.Context(), proc.Command{Shell: w.shell, Script: "/usr/bin/yes &", Output: slowWriter{}})
	if code != 0 || err != nil {
		t.Error(code, err)
	}
}

type slowWriter struct{}

func (slowWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return len(p), nil
}

func TestLiveEndsWithTheLastMember(t *testing.T) {
	w := newWorld(t)
	w.run("sleep 100 & echo $! > child")
	if err := syscall.Kill(w.pid("child"), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	w.eventually("the scope to empty", func() bool { return !w.scope.Live() })
}

func TestCloseReachesAJobInAProcessGroupOfItsOwn(t *testing.T) {
	w := newWorld(t)
	w.run("set -m; sleep 100 & echo $! > job")
	if w.scope.Close(); alive(w.pid("job")) {
		t.Error("the job lives")
	}
}

func TestAbortEndsTheWholeTree(t *testing.T) {
	w := newWorld(t)
	ctx, abort := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, _, err := w.try(ctx, `
			sh -c 'trap ": > cleaned; exit" TERM; echo $$ > polite; sleep 100 & wait' &
			sh -c 'trap "" TERM; echo $$ > deaf; exec sleep 100' &
			$(command -v setsid) sh -c 'trap "" TERM; echo $$ > apart; exec sleep 100' &
			wait`)
		done <- err
	}()
	pids := []int{w.pid("polite"), w.pid("deaf"), w.pid("apart")}
	abort()
	if err := <-done; !errors.Is(err, context.Canceled) || slices.ContainsFunc(pids, alive) || !w.has("cleaned") {
		t.Errorf("error %v, survivors %v, cleaned up %v", err, slices.ContainsFunc(pids, alive), w.has("cleaned"))
	}
}

func TestCloseStopsARunningCommandAndRefusesTheNext(t *testing.T) {
	w := newWorld(t)
	done := make(chan error)
	go func() {
		_, _, err := w.try(t.Context(), "echo $$ > shell; sleep 100")
		done <- err
	}()
	shell := w.pid("shell")
	w.scope.Close()
	_, _, later := w.try(t.Context(), ": > ran")
	if err := <-done; err == nil || alive(shell) || later == nil || w.has("ran") {
		t.Errorf("errors %v and %v", err, later)
	}
}

func TestReapEndsChildrenWhoseLeaderHasExited(t *testing.T) {
	w := newWorld(t)
	w.run("env -i sleep 100 >/dev/null 2>&1 & echo $! > child")
	if proc.Reap(w.started[0]); alive(w.pid("child")) {
		t.Error("the child lives")
	}
}

func TestReapSparesAGroupThatReusedTheID(t *testing.T) {
	w := newWorld(t)
	w.run("true")
	boot, _, _ := strings.Cut(w.started[0].Start, "/")
	w.run("sleep 100 & echo $! > orphan")
	leader := exec.Command("sleep", "100")
	leader.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := leader.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = leader.Process.Kill(), leader.Wait() }()

	_, sameTime, _ := strings.Cut(w.started[1].Start, "/")
	for _, start := range []string{boot + "/1", "another-boot/" + sameTime, ""} {
		proc.Reap(proc.Record{Pgid: w.started[1].Pgid, Start: start})
		proc.Reap(proc.Record{Pgid: leader.Process.Pid, Start: start})
	}
	if !alive(w.pid("orphan")) || !alive(leader.Process.Pid) {
		t.Error("a stranger was ended")
	}
}
