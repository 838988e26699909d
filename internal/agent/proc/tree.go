package proc

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// killPatience bounds the wait for a process that is stuck in the kernel.
	killPatience = 5 * time.Second
	parentCheck  = 100 * time.Millisecond
)

// Adopt makes this process the parent of all its orphaned descendants, so that none can slip
// away from EndTree, and collects those that exit. From then on, children must be started
// through this package. It also hides the process's memory from other processes of its user.
func Adopt() error {
	if err := harden(); err != nil {
		return err
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			reapOrphans()
		}
	}()
	return nil
}

func reapOrphans() {
	pids := children()
	started.Lock()
	defer started.Unlock()
	for _, pid := range pids {
		if !started.pids[pid] {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // One that still runs is met again.
		}
	}
}

// EndTree kills every descendant of a process that has called Adopt. Each round's victims hand
// their own children on to the next.
func EndTree() {
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		killed := false
		for _, pid := range children() {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // It need not lead a group.
			killed = syscall.Kill(pid, syscall.SIGKILL) == nil || killed
		}
		if !killed {
			return
		}
		reapOrphans()
	}
}

// WhileChildOf returns a context that ends when the given process is no longer the parent of this
// one. It asks, because Linux's signal for this follows a thread and macOS has none.
func WhileChildOf(ctx context.Context, parent int) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for ctx.Err() == nil && os.Getppid() == parent {
			time.Sleep(parentCheck)
		}
	}()
	return ctx, cancel
}
