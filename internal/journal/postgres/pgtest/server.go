// Package pgtest runs PostgreSQL servers on loopback for tests and benchmarks.
// A server does not outlive the process that started it, however that ends.
package pgtest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrMissing says that PostgreSQL is not installed.
var ErrMissing = errors.New("PostgreSQL is not installed (there is no initdb on the PATH or in /usr/lib/postgresql)")

// A Mode is one of the server's ways to shut down.
type Mode syscall.Signal

// Fast ends the connections and writes a checkpoint. Immediate is a crash: the next start replays the log.
const (
	Fast      = Mode(syscall.SIGINT)
	Immediate = Mode(syscall.SIGQUIT)
)

// A Server is a PostgreSQL server with its own data. Only Schema may be called concurrently.
type Server struct {
	// URL names the database "postgres", for a superuser who needs no password.
	URL string

	bin, dir string
	port     int
	settings []string
	owner    *syscall.Credential
	schemas  atomic.Int64

	process *os.Process
	exited  chan struct{}
	frozen  []int
}

func programs() (string, error) {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && len(debian) > 0 {
		initdb = debian[len(debian)-1]
	} else if err != nil {
		return "", ErrMissing
	}
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

// Launch starts a new server with PostgreSQL's defaults, but for settings such as "fsync=off". The caller closes it.
func Launch(settings ...string) (_ *Server, err error) {
	s := &Server{settings: settings}
	if s.bin, err = programs(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("/tmp", "primed-pg-"); err != nil {
		return nil, err
	}
	if err = s.initialise(); err == nil {
		for range 5 {
			// Below the ephemeral ports, so that no connection takes it while the server is stopped.
			s.port = 15000 + rand.IntN(15000)
			if err = s.Start(); err == nil {
				s.URL = s.url("postgres")
				return s, nil
			}
		}
	}
	s.Close()
	return nil, err
}

func (s *Server) initialise() error {
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(s.dir, uid, gid); err != nil {
			return err
		}
	}
	if out, err := s.command("initdb", "-U", "primed", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	return nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), append([]string{"-D", s.Data()}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{"LC_ALL=C", "PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	return cmd
}

// Data returns the server's data folder.
func (s *Server) Data() string { return filepath.Join(s.dir, "data") }

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://primed@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

// Start starts a stopped server on the same port, and waits until it takes connections.
func (s *Server) Start() error {
	args := []string{"-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command("postgres", args...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	dismiss, err := s.watch(cmd.Process.Pid)
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait()
		dismiss()
	}()
	for deadline := time.Now().Add(time.Minute); err == nil && !s.ready(); {
		select {
		case <-exited:
			err = errors.New("it exited")
		case now := <-time.After(5 * time.Millisecond):
			if now.After(deadline) {
				err = errors.New("it took over a minute")
			}
		}
	}
	if err != nil {
		s.Stop(Immediate)
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("start PostgreSQL: %w: %s", err, said)
	}
	return nil
}

// watch starts a shell that ends the server and removes its data if this process dies.
func (s *Server) watch(pid int) (dismiss func(), err error) {
	shell := exec.Command("/bin/sh", "-c", `read _ || { kill -QUIT "$0"; kill -CONT "$0"; sleep 6; rm -rf "$1"; }`, strconv.Itoa(pid), s.dir)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err = cmp.Or(err, shell.Start()); err != nil {
		return func() {}, err
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n")
		_ = shell.Wait()
	}, nil
}

// ready reads the status in postmaster.pid, as pg_ctl does.
func (s *Server) ready() bool {
	text, _ := os.ReadFile(filepath.Join(s.Data(), "postmaster.pid"))
	fields := strings.Fields(string(text))
	return len(fields) > 0 && fields[0] == strconv.Itoa(s.process.Pid) && (fields[len(fields)-1] == "ready" || fields[len(fields)-1] == "standby")
}

// Stop shuts the server down, if it runs, and waits for that.
func (s *Server) Stop(mode Mode) {
	if s.process != nil {
		s.Thaw()
		_ = s.process.Signal(syscall.Signal(mode))
		<-s.exited
		s.process = nil
	}
}

// Freeze suspends all the server's processes: connections stay open and nothing answers.
func (s *Server) Freeze() error {
	s.frozen = []int{s.process.Pid}
	if err := s.process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	children, err := exec.Command("pgrep", "-P", strconv.Itoa(s.process.Pid)).Output() // each has its own process group
	for child := range strings.FieldsSeq(string(children)) {
		if pid, err := strconv.Atoi(child); err == nil {
			s.frozen = append(s.frozen, pid)
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
	}
	return err
}

// Thaw undoes Freeze.
func (s *Server) Thaw() {
	for _, pid := range s.frozen {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	s.frozen = nil
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.Stop(Immediate)
	_ = os.RemoveAll(s.dir)
}

// Schema returns a URL whose search_path is an empty schema.
func (s *Server) Schema() (string, error) {
	name := fmt.Sprint("s", s.schemas.Add(1))
	_, err := Exec(s.URL, "CREATE SCHEMA "+name)
	return s.URL + "&search_path=" + name, err
}

// Exec runs statements, and returns the last one's rows as text: a line each, with "|" between columns.
func Exec(url, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, string(bytes.Join(row, []byte("|"))))
	}
	return strings.Join(lines, "\n"), nil
}
