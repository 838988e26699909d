package runners

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// concurrentHandOvers is how many runs may lie between two leaders. The others are still served
	// here, and do not wait in the next leader's queue.
	concurrentHandOvers = 16
	// turnTime is the longest that one run keeps another from its turn.
	turnTime  = time.Second
	takenPoll = 20 * time.Millisecond
)

// Taken reports whether a run that has been handed over waits for the next leader no more.
type Taken func(ctx context.Context, run client.ObjectKey) bool

// HandOver starts no more runners, and stops each as soon as its model calls in flight have been
// answered. Calls that outlast ctx are cut and charged. It returns when every runner has stored what
// it knows, and the quotas have their grants back. The result has the runs as they were left.
func (r *Registry) HandOver(ctx context.Context, taken Taken) (left []v1.WorkflowRun) {
	r.mu.Lock()
	r.stopping = true
	handles := slices.Collect(maps.Values(r.running))
	r.mu.Unlock()

	turns := make(chan struct{}, concurrentHandOvers)
	var all sync.WaitGroup
	for _, handle := range handles {
		turns <- struct{}{}
		all.Go(func() {
			turn, endTurn := context.WithTimeout(ctx, turnTime)
			defer endTurn()
			context.AfterFunc(turn, func() { <-turns })

			drained := r.config.Gateway.Drain(string(handle.UID))
			select {
			case <-drained:
			default:
				endTurn()
			}
			select {
			case <-drained:
			case <-ctx.Done():
			}
			handle.stop()
			key := client.ObjectKeyFromObject(handle.store.Run)
			_ = wait.PollUntilContextCancel(turn, takenPoll, true, func(ctx context.Context) (bool, error) { return taken(ctx, key), nil })
		})
	}
	all.Wait()
	r.done.Wait()
	r.config.Quotas.Close(r.config.Runner.ShutdownGrace)
	for _, handle := range handles {
		if !handle.deleted.Load() {
			left = append(left, *handle.settled())
		}
	}
	return left
}

// Stopping is true once HandOver has been called.
func (r *Registry) Stopping() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopping
}

// Idle reports whether no run has a runner.
func (r *Registry) Idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.running) == 0
}
