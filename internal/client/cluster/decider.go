package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
)

// Decider knows which waits the caller may answer. It asks the cluster once for each namespace.
type Decider struct {
	cluster *Cluster

	mu      sync.Mutex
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
	d.mu.Lock()
	defer d.mu.Unlock()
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

// Follow runs a watch that asks the Decider, and starts it again whenever a new role has changed an answer.
func (d *Decider) Follow(ctx context.Context, watch func(context.Context) error) error {
	for {
		watching, stop := context.WithCancel(ctx)
		outdated := make(chan bool)
		go func() {
			granted := d.awaitGrant(watching)
			stop()
			outdated <- granted
		}()
		err := watch(watching)
		if stop(); !<-outdated {
			return err
		}
	}
}

// awaitGrant returns true once the caller may decide where they could not, or false when the context ends.
func (d *Decider) awaitGrant(ctx context.Context) bool {
	for turn := 0; ; {
		select {
		case <-time.After(roleCheck):
		case <-ctx.Done():
			return false
		}
		d.mu.Lock()
		denied := nextDenied(d.allowed, &turn)
		d.mu.Unlock()
		for _, namespace := range denied {
			if d.cluster.In(namespace).allows(ctx, createDecisions) {
				d.mu.Lock()
				clear(d.allowed)
				d.mu.Unlock()
				return true
			}
		}
	}
}
