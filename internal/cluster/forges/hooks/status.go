package hooks

import (
	"context"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// statusLocks is enough that Workflows seldom share one.
const statusLocks = 64

// statusWriter changes the lists in a Workflow's status that every replica adds to.
type statusWriter struct {
	live client.Client
	// locks spare the writers of one process their conflicts.
	locks keymutex.KeyMutex
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflows/status,verbs=patch

// update stores a change if that returns true. The patch has no field but those that were changed,
// and so leaves the controllers' alone.
func (w *statusWriter) update(ctx context.Context, key client.ObjectKey, change func(*v1.WorkflowStatus) bool) error {
	return retry(ctx, func() error {
		w.locks.LockKey(key.String())
		defer w.locks.UnlockKey(key.String()) //nolint:errcheck // It cannot fail.
		var workflow v1.Workflow
		if err := w.live.Get(ctx, key, &workflow); err != nil {
			return err
		}
		before := workflow.DeepCopy()
		if !change(&workflow.Status) {
			return nil
		}
		return w.live.Status().Patch(ctx, &workflow, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

// retry repeats a call through conflicts and a restart of the API server, until ctx ends.
func retry(ctx context.Context, call func() error) (err error) {
	delay := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 1, Steps: math.MaxInt, Cap: time.Second}.DelayFunc()
	for {
		if err = call(); !apierrors.IsConflict(err) && !isOutage(err) {
			return err
		}
		select {
		case <-time.After(delay()):
		case <-ctx.Done():
			return err
		}
	}
}

func isOutage(err error) bool {
	return apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err) ||
		utilnet.IsConnectionRefused(err) || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err)
}
