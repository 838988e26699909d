package app

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/costreports"
)

const (
	// successorTime lets a Deployment replace a Pod that was evicted.
	successorTime = time.Minute
	successorPoll = 100 * time.Millisecond
	noteTime      = 10 * time.Second
)

// Shutdown releases the lease, serves until the next leader does, and then hands the runs over one
// by one. Model calls in flight may finish until ctx ends, and running steps keep their Pods.
func (o *Operator) Shutdown(ctx context.Context) error {
	// After a lost lease, the next leader may be this process's own restart.
	expectsSuccessor := o.options.LeaderElect && o.election.Leading()
	defer o.election.Resign(ctx)()

	hasSuccessor := expectsSuccessor && o.awaitSuccessor(ctx)
	left := o.runners.HandOver(ctx, func(ctx context.Context, run client.ObjectKey) bool { return !hasSuccessor || o.isTaken(ctx, run) })
	if !hasSuccessor {
		o.noteCosts(ctx, left)
	}
	defer o.traces.Close(ctx)
	return o.server.Close()
}

// noteCosts keeps the cost of runs that may be deleted before there is another operator.
func (o *Operator) noteCosts(ctx context.Context, runs []v1.WorkflowRun) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteTime)
	defer cancel()
	if err := costreports.Note(ctx, o.live, runs); err != nil {
		log.FromContext(ctx).Error(err, "Failed to note the cost of the runs under way")
	}
}

// awaitSuccessor reports whether agents reach another leader. It waits only while there are runs to serve.
func (o *Operator) awaitSuccessor(ctx context.Context) (found bool) {
	_ = wait.PollUntilContextTimeout(ctx, successorPoll, successorTime, true, func(ctx context.Context) (bool, error) {
		var err error
		found, err = o.server.Replaced(ctx)
		return found || err != nil || o.runners.Idle(), nil //nolint:nilerr // A failure only ends the wait.
	})
	return found
}

func (o *Operator) isTaken(ctx context.Context, key client.ObjectKey) bool {
	var run v1.WorkflowRun
	if err := o.cache.Get(ctx, key, &run); err != nil {
		return true
	}
	owner := run.Status.State.Owner
	return run.Status.Phase.Final() || (owner != "" && owner != o.election.ID)
}
