package hooks

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	maxIgnored = 10
	// Anyone who can comment causes these writes, so a replica makes one a second after a first burst.
	ignoredWriteRate  = rate.Limit(1)
	ignoredWriteBurst = 10
	// ignoredWriteTime also bounds the last writes of a replica that stops.
	ignoredWriteTime = 5 * time.Second
)

// ignoredEvents writes status.ignoredEvents in the background. The events that arrive for a Workflow
// while it waits for its turn share one write.
type ignoredEvents struct {
	status  *statusWriter
	arrived chan struct{}

	mu sync.Mutex
	// pending has the latest first.
	pending map[client.ObjectKey][]v1.IgnoredEvent
}

func newIgnoredEvents(status *statusWriter) *ignoredEvents {
	return &ignoredEvents{status: status, arrived: make(chan struct{}, 1), pending: map[client.ObjectKey][]v1.IgnoredEvent{}}
}

func (e *ignoredEvents) add(workflow client.ObjectKey, event v1.IgnoredEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pending[workflow] = latest([]v1.IgnoredEvent{event}, e.pending[workflow])
	select {
	case e.arrived <- struct{}{}:
	default:
	}
}

// keepWriting returns once ctx has ended, after a last try at what is pending.
func (e *ignoredEvents) keepWriting(ctx context.Context) {
	limiter := rate.NewLimiter(ignoredWriteRate, ignoredWriteBurst)
	for limiter.Wait(ctx) == nil {
		if !e.writeOne(context.WithoutCancel(ctx)) {
			select {
			case <-e.arrived:
			case <-ctx.Done():
			}
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), ignoredWriteTime)
	defer cancel()
	for more := true; more && last.Err() == nil; {
		more = e.writeOne(last)
	}
}

// writeOne reports whether a Workflow had anything pending.
func (e *ignoredEvents) writeOne(ctx context.Context) bool {
	workflow, events := e.take()
	if events == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, ignoredWriteTime)
	defer cancel()
	err := e.status.update(ctx, workflow, func(status *v1.WorkflowStatus) bool {
		status.IgnoredEvents = latest(events, status.IgnoredEvents)
		return true
	})
	if client.IgnoreNotFound(err) != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Failed to note the events that started no run", "workflow", workflow)
	}
	return true
}

// take picks a Workflow at random, so a busy one cannot keep another waiting for long.
func (e *ignoredEvents) take() (client.ObjectKey, []v1.IgnoredEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for workflow, events := range e.pending {
		delete(e.pending, workflow)
		return workflow, events
	}
	return client.ObjectKey{}, nil
}

// latest merges two lists. It sorts, since another replica may have written a later event first.
func latest(newer, older []v1.IgnoredEvent) []v1.IgnoredEvent {
	all := slices.Concat(newer, older)
	slices.SortStableFunc(all, func(a, b v1.IgnoredEvent) int { return b.Time.Compare(a.Time.Time) })
	return all[:min(len(all), maxIgnored)]
}
