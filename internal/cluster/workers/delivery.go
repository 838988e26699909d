package workers

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"baton.dev/baton/internal/cluster/pods"
)

// installWait is how long Pods wait for the first to put the agent on the volume. Where that takes
// longer, as when a disk must be attached, they had better start meanwhile and each see to it.
const installWait = 2 * time.Second

// delivery chooses how each of a run's Pods gets the agent. Nothing is stored, so a new leader, which
// may have another agent, has the volume's copy checked again.
type delivery struct {
	// begun is set by the first Pod, onVolume once an agent has run from the volume, and failed once one could not.
	begun, onVolume, failed atomic.Bool
	// endWait closes waited, for which the other Pods wait.
	endWait func()
	waited  chan struct{}
}

func newDelivery() *delivery {
	waited := make(chan struct{})
	return &delivery{waited: waited, endWait: sync.OnceFunc(func() { close(waited) })}
}

func (d *delivery) choose(ctx context.Context, workspace pods.Workspace) pods.Delivery {
	if !workspace.HoldsAgent {
		return pods.CopyToPod
	}
	if d.begun.CompareAndSwap(false, true) {
		time.AfterFunc(installWait, d.endWait)
		return pods.CopyToVolume
	}
	select {
	case <-d.waited:
	case <-ctx.Done():
	}
	switch {
	case d.failed.Load():
		return pods.CopyToPod
	case d.onVolume.Load():
		return pods.FromVolume
	}
	return pods.CopyToVolume
}

func (d *delivery) succeed() {
	d.onVolume.Store(true)
	d.endWait()
}

func (d *delivery) fail() {
	d.failed.Store(true)
	d.endWait()
}
