package runners

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/cluster/workers"
	"baton.dev/baton/internal/run/runner"
)

// draftsTimeout is how long a bucket can keep the Pods of a deleted run from being removed.
const draftsTimeout = 2 * time.Second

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
	if h.deleted.Load() {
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
