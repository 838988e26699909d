package controllers

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// readingTime keeps the records of a run that has just succeeded for whoever waits for its result.
	readingTime = time.Minute
	// fullRecheck is how often a cap that stays reached is looked at again.
	fullRecheck = 10 * time.Second
)

// RecordCapReconciler keeps records within their caps. It removes those of succeeded runs, and
// holds live runs if that is not enough: the records of any other run are what a resume needs.
// It goes by the sizes in the runs' status, and never lists records.
type RecordCapReconciler struct {
	remover remover
	drivers *drivers
	caps    RecordCaps
	clock   clock.PassiveClock

	// watched follows the watch's events, and only says when to reconcile.
	watched recordUsage

	mu sync.Mutex
	// left is the usage that the last reconcile could not lower.
	left recordUsage
}

// Reconcile looks at all runs at once.
func (r *RecordCapReconciler) Reconcile(ctx context.Context, _ ctrl.Request) (result ctrl.Result, err error) {
	used, removable, err := r.survey(ctx)
	if err != nil {
		return result, err
	}
	for _, run := range r.caps.victims(&used, removable) {
		if failed := r.remover.removeRecords(ctx, run, v1.ReasonRecordCap); failed != nil {
			used.add(run, 1)
			err = errors.Join(err, failed)
		}
	}
	r.mu.Lock()
	r.left = used
	r.mu.Unlock()

	r.drivers.mu.Lock()
	defer r.drivers.mu.Unlock()
	for key, driver := range r.drivers.running {
		r.hold(key, driver)
	}
	for namespace := range used.byNamespace {
		if err == nil && r.caps.full(used, namespace) != "" {
			result.RequeueAfter = fullRecheck
		}
	}
	return result, err
}

// survey returns the usage, and the runs whose records may go, oldest first.
func (r *RecordCapReconciler) survey(ctx context.Context) (used recordUsage, removable []*v1.WorkflowRun, err error) {
	var runs v1.WorkflowRunList
	if err := r.remover.cached.List(ctx, &runs, client.UnsafeDisableDeepCopy); err != nil {
		return used, nil, err
	}
	for i := range runs.Items {
		run := &runs.Items[i]
		used.add(run, 1)
		if run.Status.Phase != v1.PhaseSucceeded || run.Status.Records.Bytes == 0 || r.clock.Since(run.Status.FinishedAt.Time) < readingTime {
			continue
		}
		if needed, err := r.remover.needed(ctx, run); err != nil {
			return used, nil, err
		} else if !needed {
			removable = append(removable, run)
		}
	}
	slices.SortFunc(removable, func(a, b *v1.WorkflowRun) int { return a.Status.FinishedAt.Compare(b.Status.FinishedAt.Time) })
	return used, removable, nil
}

// hold keeps a run from starting attempts while its records have no room, and lets it go on otherwise.
func (r *RecordCapReconciler) hold(key client.ObjectKey, d *driver) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d.Hold(v1.ReasonRecordCap, r.caps.full(r.left, key.Namespace))
}

// SetupWithManager reconciles only when a size changes at or past a cap.
func (r *RecordCapReconciler) SetupWithManager(mgr ctrl.Manager) error {
	type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]
	count := func(q queue, object client.Object, times int64) {
		run := object.(*v1.WorkflowRun)
		wasFull := r.caps.full(r.watched, run.Namespace) != ""
		if r.watched.add(run, times); wasFull || r.caps.full(r.watched, run.Namespace) != "" {
			q.Add(ctrl.Request{})
		}
	}
	return ctrl.NewControllerManagedBy(mgr).Named("recordcap").
		Watches(&v1.WorkflowRun{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { count(q, e.Object, 1) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { count(q, e.Object, -1) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				if e.ObjectOld.(*v1.WorkflowRun).Status.Records != e.ObjectNew.(*v1.WorkflowRun).Status.Records {
					count(q, e.ObjectOld, -1)
					count(q, e.ObjectNew, 1)
				}
			},
		}).
		Complete(r)
}
