// Package report keeps one comment on the issue or the pull request of each run, which says how the
// run is doing. It only watches runs, so none waits for it.
package report

import (
	"context"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/subject"
)

// Reporter is no reconciler, since the runs of all forges would then share its queue and its workers.
type Reporter struct {
	Cache  cache.Cache
	Live   client.Client
	Forges *forges.Registry
	Events events.Recorder
	// Link is the pattern of the address of a run's page, or is empty.
	Link string
	// Clock says when to give up on a forge.
	Clock clock.PassiveClock

	mu sync.Mutex
	// queues are by the name of a Forge, and nil once the Reporter has stopped.
	queues  map[string]*queue
	working sync.WaitGroup
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=get;list;watch;patch

// Start reports on runs until the context ends.
func (r *Reporter) Start(ctx context.Context) error {
	informer, err := r.Cache.GetInformer(ctx, &v1.WorkflowRun{})
	if err != nil {
		return err
	}
	if _, err := r.Cache.GetInformer(ctx, &v1.Forge{}); err != nil {
		return err
	}
	r.queues = map[string]*queue{}
	changed := func(object any) {
		if gone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = gone.Obj
		}
		if run, ok := object.(*v1.WorkflowRun); ok && subject.Unreported(run) {
			r.enqueue(ctx, run)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: changed, DeleteFunc: changed,
		// The queue also has to forget a run that has lost its finalizer.
		UpdateFunc: func(before, after any) { changed(before); changed(after) },
	})
	if err != nil {
		return err
	}
	<-ctx.Done()
	r.stop()
	return informer.RemoveEventHandler(registration)
}

func (r *Reporter) enqueue(ctx context.Context, run *v1.WorkflowRun) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.queues == nil {
		return
	}
	name := r.forgeOf(ctx, run)
	if r.queues[name] == nil {
		q := newQueue(r)
		r.queues[name] = q
		r.working.Go(func() { q.work(ctx) })
	}
	r.queues[name].runs.AddAfter(client.ObjectKeyFromObject(run), coalesce)
}

// forgeOf is empty for a Forge that does not exist, so that made-up names share one queue.
func (r *Reporter) forgeOf(ctx context.Context, run *v1.WorkflowRun) string {
	event := subject.EventOf(run)
	if event == nil || r.Cache.Get(ctx, client.ObjectKey{Name: event.Forge}, &v1.Forge{}, client.UnsafeDisableDeepCopy) != nil {
		return ""
	}
	return event.Forge
}

func (r *Reporter) stop() {
	r.mu.Lock()
	for _, q := range r.queues {
		q.runs.ShutDown()
	}
	r.queues = nil
	r.mu.Unlock()
	r.working.Wait()
}
