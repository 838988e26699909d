package runners

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/costreports"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/cluster/workers"
	"baton.dev/baton/internal/run/cost"
	"baton.dev/baton/internal/run/runner"
)

const (
	// draftsTimeout is how long a bucket can keep the Pods of a deleted run from being removed.
	draftsTimeout = 2 * time.Second
	// countTimeout is the same for its CostReport, which is tried again after countPause.
	countTimeout = 30 * time.Second
	countPause   = 200 * time.Millisecond
)

// Handle is one runner, and the means to control it.
type Handle struct {
	// UID is that of the run.
	UID types.UID

	runner   *runner.Runner
	store    *runstatus.Store
	launcher *workers.Launcher
	log      logr.Logger
	stop     context.CancelFunc
	// deleted is set when the run is gone, and its Pods should go too.
	deleted atomic.Bool
}

// run drives the run, and reports whether it needs a reconcile afterwards.
func (h *Handle) run(ctx context.Context, recorder events.Recorder) (requeue bool) {
	defer h.stop()
	err := h.runner.Run(ctx)
	// If not even the run's end can be stored, another runner would only fail in the same way.
	tooLarge := errors.Is(err, runner.ErrTooLarge)
	if tooLarge {
		recorder.StatusTooLarge(h.store.Run)
	}
	if errors.Is(err, runner.ErrSuperseded) && h.isGone(ctx) {
		h.deleted.Store(true) // A write can find that out before the cache does.
	}
	if h.deleted.Load() {
		h.count(ctx)
		h.runner.EndTrace()
		h.saveDrafts(ctx)
	}
	if tooLarge || h.deleted.Load() {
		err = h.launcher.RemoveAll(context.WithoutCancel(ctx))
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		h.log.Error(err, "The runner stopped")
	}
	return !tooLarge || h.deleted.Load()
}

func (h *Handle) isGone(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), countTimeout)
	defer cancel()
	var run v1.WorkflowRun
	err := h.store.Client.Get(ctx, client.ObjectKeyFromObject(h.store.Run), &run)
	return apierrors.IsNotFound(err) || (err == nil && run.UID != h.UID)
}

// settled is the run as its runner has left it.
func (h *Handle) settled() *v1.WorkflowRun {
	return &v1.WorkflowRun{ObjectMeta: h.store.Run.ObjectMeta, Status: *h.runner.Settled()}
}

// count adds a deleted run to its CostReport, with the calls that its status could no longer take in.
func (h *Handle) count(ctx context.Context) {
	run := h.settled()
	if !cost.Uncounted(run) {
		return
	}
	var failure error
	_ = wait.PollUntilContextTimeout(context.WithoutCancel(ctx), countPause, countTimeout, true, func(ctx context.Context) (bool, error) {
		failure = costreports.CountRun(ctx, h.store.Client, run)
		return failure == nil, nil
	})
	if failure != nil {
		h.log.Error(failure, "Failed to count the last calls of a deleted run")
	}
}

// saveDrafts gives the archive what the attempts of a deleted run had done so far.
func (h *Handle) saveDrafts(ctx context.Context) {
	if !child.Held(h.store.Run) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), draftsTimeout)
	defer cancel()
	if err := h.runner.SaveDrafts(ctx); err != nil {
		h.log.Error(err, "Failed to store the transcripts of a deleted run's last attempts")
	}
}

// Update passes on the fields of a run that can change. For a run that is gone, pass an empty one.
func (h *Handle) Update(run *v1.WorkflowRun) {
	if run.UID != h.UID || run.DeletionTimestamp != nil {
		h.deleted.Store(true)
		h.stop()
		return
	}
	if !h.store.Observe(run.Generation) {
		return
	}
	h.runner.Suspend(run.Spec.Suspend)
	if run.Spec.Cancel {
		h.runner.Cancel()
	}
}

// Decide passes on a Decision. It may be repeated.
func (h *Handle) Decide(ctx context.Context, decision *v1.Decision) error {
	return h.runner.DecideOnce(ctx, string(decision.UID), decision.Spec)
}
