package report

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/finalizers"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/forge"
)

const (
	// The pause after a failure grows from the first of these: to the second for a whole Forge that is
	// down or at its rate limit, and to the third for one run.
	minPause, maxForgePause, maxRunPause = time.Second, time.Minute, 5 * time.Minute
	// triedAfterEnd is how long the last edit is tried. A deletion waits less, and least for a forge that refuses.
	triedAfterEnd                  = 24 * time.Hour
	heldByOutage, heldByOtherFault = time.Hour, time.Minute
)

// queue edits the comments on one Forge, one at a time.
type queue struct {
	*Reporter
	runs     workqueue.TypedRateLimitingInterface[client.ObjectKey]
	pace     pace
	comments map[client.ObjectKey]*comment
	// pause is zero while the forge answers.
	pause time.Duration
}

func newQueue(r *Reporter) *queue {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](minPause, maxRunPause)
	return &queue{Reporter: r, runs: workqueue.NewTypedRateLimitingQueue(retries), pace: newPace(), comments: map[client.ObjectKey]*comment{}}
}

func (q *queue) work(ctx context.Context) {
	for {
		key, stopped := q.runs.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		delay, err := q.sync(ctx, key)
		switch {
		case err != nil && ctx.Err() == nil:
			log.FromContext(ctx).Info("Failed to edit a status comment", "run", key, "cause", err)
			q.runs.AddRateLimited(key)
		case delay > 0:
			q.runs.AddAfter(key, delay)
		default:
			q.runs.Forget(key)
		}
		q.runs.Done(key)
		if errors.Is(err, forge.ErrUnavailable) {
			q.rest(ctx)
		}
	}
}

// rest keeps the other runs from calling a forge that has just turned one away.
func (q *queue) rest(ctx context.Context) {
	q.pause = min(max(2*q.pause, minPause), maxForgePause)
	select {
	case <-ctx.Done():
	case <-time.After(q.pause):
	}
}

// sync brings a run's comment up to date, or says when it will. After the last edit, it releases the run.
func (q *queue) sync(ctx context.Context, key client.ObjectKey) (delay time.Duration, err error) {
	run := &v1.WorkflowRun{}
	if err := q.Cache.Get(ctx, key, run); err != nil || !subject.Unreported(run) {
		delete(q.comments, key)
		return 0, client.IgnoreNotFound(err)
	}
	// The comment of a run from a backup may already say more than the run knows.
	if event := subject.EventOf(run); event != nil && !run.Restored() {
		delay, err = q.update(ctx, q.commentOf(run), run, event)
	}
	switch {
	case errors.Is(err, forges.ErrNotGranted) && !subject.IsLive(run): // A live run may get its grant back.
	case err != nil && !q.givesUp(run, err):
		return 0, err
	case err != nil:
		q.Events.Record(run, corev1.EventTypeWarning, "CommentAbandoned", "Comment", "the status comment will not say how the run ended: "+err.Error())
	}
	if delay > 0 || subject.IsLive(run) {
		return delay, nil
	}
	return 0, finalizers.Remove(ctx, q.Live, run, subject.Finalizer)
}

// givesUp is asked only after a failure, so a run gets one try however long the operator was down.
func (q *queue) givesUp(run *v1.WorkflowRun, failure error) bool {
	if deleted := run.DeletionTimestamp; deleted != nil {
		held := q.Clock.Since(deleted.Time)
		return held > heldByOutage || (held > heldByOtherFault && !errors.Is(failure, forge.ErrUnavailable))
	}
	return run.Status.FinishedAt != nil && q.Clock.Since(run.Status.FinishedAt.Time) > triedAfterEnd
}
