package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A stage is a scratch home, project and model for one program. No process outlives it.
type stage struct {
	program, launcher string
	// agent is the user's agent folder, and sessions is where primed stores them.
	root, project, agent, sessions string
	model                          *model
	// env is added to the environment of the processes that start from now on.
	env []string
	// lead comes before the arguments of every process, and printMode just before a prompt to print the answer to.
	lead, printMode []string
	// prompt is what a [prompter] with a connection sends.
	prompt string

	// life ends the processes that are still running.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

func newStage(ctx context.Context, program, launcher string, api api) (*stage, error) {
	root, err := os.MkdirTemp("", "bench") // short, as it holds a socket
	if err != nil {
		return nil, err
	}
	s := &stage{program: program, launcher: launcher, root: root, model: startModel(api), printMode: []string{"--print"}, prompt: prompt}
	s.project, s.agent = filepath.Join(root, "project"), filepath.Join(root, "home", ".prime", "agent")
	s.sessions = filepath.Join(s.agent, "primed", "sessions")
	s.life, s.end = context.WithCancel(ctx)
	if err := errors.Join(
		os.Mkdir(s.project, 0o700),
		write(filepath.Join(s.agent, "models.json"), s.model.modelsJSON()),
		write(filepath.Join(s.agent, "settings.json"), `{"defaultProvider": "loopback", "defaultModel": "instant"}`),
	); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stage) close() {
	s.end()
	s.running.Wait()
	s.model.Close()
	os.RemoveAll(s.root)
}

func write(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// A cost is what a process took from its start to its exit.
type cost struct {
	wall, cpu time.Duration
	peak      int64
}

func (c cost) sample(more ...figure) sample {
	return append(sample{millis(wallTime, c.wall), millis(cpuTime, c.cpu), megabytes(peakMemory, c.peak)}, more...)
}

// A process is a running program. Its other fields may be read once exited is closed.
type process struct {
	exited chan struct{}
	stdout bytes.Buffer
	cost   cost
	err    error
}

func (s *stage) start(args ...string) (*process, error) { return s.startOn(nil, nil, args...) }

// startOn gives the process these as its input and output, unless they are nil.
func (s *stage) startOn(stdin, stdout *os.File, args ...string) (*process, error) {
	report, reporter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reporter.Close()
	p, stderr := &process{exited: make(chan struct{})}, new(bytes.Buffer)
	cmd := exec.CommandContext(s.life, s.launcher, slices.Concat([]string{s.program}, s.lead, args)...)
	cmd.Dir, cmd.Env = s.project, append([]string{"HOME=" + filepath.Join(s.root, "home"), "PATH=" + os.Getenv("PATH")}, s.env...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &p.stdout, stderr, []*os.File{reporter}
	if stdin != nil {
		cmd.Stdin, cmd.Stdout = stdin, stdout
	}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	if err := cmd.Start(); err != nil {
		report.Close()
		return nil, err
	}
	s.running.Go(func() {
		defer close(p.exited)
		defer report.Close()
		err := cmd.Wait()
		if err == nil {
			_, err = fmt.Fscan(report, &p.cost.wall, &p.cost.cpu, &p.cost.peak)
		}
		if err != nil {
			p.err = fmt.Errorf("%s %q: %w\n%s", filepath.Base(s.program), args, err, stderr)
		}
	})
	return p, nil
}

func (p *process) wait(ctx context.Context) (cost, error) {
	select {
	case <-p.exited:
		return p.cost, p.err
	case <-ctx.Done():
		return cost{}, ctx.Err()
	}
}

// print runs one prompt in print mode, and fails unless the model's script reached its end.
func (s *stage) print(ctx context.Context, flags ...string) (cost, error) {
	p, err := s.start(slices.Concat(flags, s.printMode, []string{prompt})...)
	if err != nil {
		return cost{}, err
	}
	spent, err := p.wait(ctx)
	if err == nil && p.stdout.String() != finished+"\n" {
		err = fmt.Errorf("it printed %q, not the model's last reply", &p.stdout)
	}
	return spent, err
}
