package workers

import (
	"sync/atomic"

	"baton.dev/baton/internal/cluster/pods"
)

// delivery chooses how each of a run's Pods gets the agent. Nothing is stored, so a new leader, which
// may have another agent, has the volume's copy checked again.
type delivery struct {
	// onVolume is set once an agent has run from the volume, and failed once one could not.
	onVolume, failed atomic.Bool
}

func (d *delivery) choose(workspace pods.Workspace) pods.Delivery {
	switch {
	case !workspace.HoldsAgent || d.failed.Load():
		return pods.CopyToPod
	case d.onVolume.Load():
		return pods.FromVolume
	}
	return pods.CopyToVolume
}
