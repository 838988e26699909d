// Package proc starts programs, and makes sure that none of them outlives the agent.
package proc

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
)

// grace is how long a program has to act on SIGTERM, and how long its children have to finish
// writing after it has exited.
const grace = time.Second

// started holds the ids of the children that a Process waits for. Any other child is an orphan
// that this process has adopted.
var started = struct {
	sync.Mutex
	pids map[int]bool
}{pids: map[int]bool{}}

// Command is a program to run.
type Command struct {
	// Args are the program and its arguments.
	Args           []string
	Dir            string
	Env            Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Process is a running Command, in a session of its own and so without a terminal.
type Process struct{ cmd *exec.Cmd }

// Start starts the program. It is stopped, with its process group, when the context ends.
func (c Command) Start(ctx context.Context) (*Process, error) {
	path, err := c.Env.Find(c.Args[0])
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, c.Args[1:]...)
	cmd.Dir, cmd.Env = c.Dir, append([]string{}, c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = grace

	process, err := Start(cmd)
	switch {
	case errors.Is(err, syscall.E2BIG):
		return nil, failure.Newf(v1.ReasonLimitExceeded, "the environment is too large to start %s: pass long values in a file", c.Args[0])
	case err != nil:
		return nil, failure.Newf(v1.ReasonSetupFailed, "starting %s: %w", c.Args[0], err)
	}
	return process, nil
}

// Start is for a command that needs more than a Command can say.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	started.Lock()
	defer started.Unlock()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	started.pids[cmd.Process.Pid] = true
	return &Process{cmd}, nil
}

// Wait waits for the program, and then kills what is left of its process group.
func (p *Process) Wait() error {
	err := p.cmd.Wait()
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // Mostly there is nobody left.
	started.Lock()
	delete(started.pids, p.cmd.Process.Pid)
	started.Unlock()
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // It succeeded, and left a child behind that held its output open.
	}
	return err
}

// Run starts the program and waits for it.
func (c Command) Run(ctx context.Context) error {
	process, err := c.Start(ctx)
	if err != nil {
		return err
	}
	return process.Wait()
}
