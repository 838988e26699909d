package client

import (
	"context"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
)

// Denials are what a user may not do to a run.
type Denials = cluster.Denials

// DenialsOn gives a function that finds those of each state of a run. A local run has none. Nor has
// one whose cluster does not say, since the action itself is checked in any case.
func DenialsOn(run Run) func(context.Context, *v1.WorkflowRun) Denials {
	if onCluster, ok := run.(*cluster.Run); ok {
		return onCluster.Denials()
	}
	return func(context.Context, *v1.WorkflowRun) Denials { return Denials{} }
}
