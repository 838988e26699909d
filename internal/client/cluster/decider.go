package cluster

import (
	"context"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
)

// Decider knows which waits the caller may answer. It asks the cluster once for each namespace, and
// is not safe for concurrent use.
type Decider struct {
	cluster *Cluster
	caller  engine.Decided
	allowed map[string]bool
}

// Decider makes no request yet.
func (c *Cluster) Decider() *Decider { return &Decider{cluster: c, allowed: map[string]bool{}} }

// Waits are those of a run on which both RBAC and their approvers let the caller decide.
func (d *Decider) Waits(ctx context.Context, run *v1.WorkflowRun) ([]v1.Wait, error) {
	if len(run.Status.Waits) == 0 {
		return nil, nil
	}
	if d.caller.User == "" {
		user, err := d.cluster.whoami(ctx)
		if err != nil {
			return nil, err
		}
		d.caller.User, d.caller.Groups = user.Username, user.Groups
	}
	allowed, asked := d.allowed[run.Namespace]
	if !asked {
		var err error
		if allowed, err = d.cluster.In(run.Namespace).review(ctx, createDecisions); err != nil {
			return nil, err
		}
		d.allowed[run.Namespace] = allowed
	}
	return slices.DeleteFunc(slices.Clone(run.Status.Waits), func(wait v1.Wait) bool { return !allowed || !d.caller.MayDecide(&wait) }), nil
}
