package pool

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// Launcher starts and removes the workers of one run: Pods, or processes. Each worker runs an
// agent, which requests one attempt through the broker. Its methods may be called concurrently.
//
// Its owner tells the run's runner when a worker has ended or cannot start.
type Launcher interface {
	// Start makes a worker and returns its id. A spare is one that no attempt needs yet, and may
	// be declined with ErrNoSpare.
	Start(ctx context.Context, shape program.Shape, spare bool) (worker string, err error)
	// Remove ends a worker if it still runs, and clears it away. It need not wait for the end.
	Remove(ctx context.Context, worker string) error
}

// Nodes is also implemented by a Launcher whose workers run on machines that others can take away.
type Nodes interface {
	// Started says that a worker's agent has asked for work. It must not block.
	Started(worker string)
	// Protect says that a worker has an attempt, which should not be disturbed. It must not block.
	Protect(worker string)
	// Release says that no step runs in a worker, or ever will, so nothing need wait for its end.
	// It must not block.
	Release(worker string)
	// WhyStopped finds out who told a worker's agent to stop, or returns nil.
	WhyStopped(ctx context.Context, worker string) *v1.Cause
}

// noNodes stands in for a Launcher that does not implement Nodes.
type noNodes struct{}

func (noNodes) Started(string)                               {}
func (noNodes) Protect(string)                               {}
func (noNodes) Release(string)                               {}
func (noNodes) WhyStopped(context.Context, string) *v1.Cause { return nil }

// NodesOf returns the Nodes of any Launcher.
func NodesOf(launcher Launcher) Nodes {
	if nodes, ok := launcher.(Nodes); ok {
		return nodes
	}
	return noNodes{}
}

// Delay says why a worker has not started. The zero value says that nothing is known to hold it up.
type Delay struct {
	Why string
	// Queued is set if the worker only waits its turn. Its task then waits for as long as that takes.
	Queued bool
}

// Loss says that a worker is out of reach, though its processes may still run. The zero value says
// that it is not.
type Loss struct {
	Why string
	// Remedy says what would end a wait for the worker.
	Remedy string
}

func (l Loss) String() string {
	if l.Remedy == "" {
		return l.Why
	}
	return l.Why + ". " + l.Remedy
}

// The errors of Launcher.Start that the pool acts on. After any other, the step is given a grace
// period, and then fails.
var (
	// ErrNoSpare declines a spare.
	ErrNoSpare = errors.New("no spare worker is made")
	// ErrNoRoom is wrapped when a quota refuses the worker. The step waits for as long as it takes.
	ErrNoRoom = errors.New("no room for a Pod")
)
