package workers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/run/pool"
)

// A kubelet names an eviction only when the Pod has finished, some seconds after it told the agent to stop.
const (
	verdictPoll    = 500 * time.Millisecond
	verdictTimeout = 15 * time.Second
)

var _ pool.Nodes = (*Launcher)(nil)

// Started implements pool.Nodes.
func (l *Launcher) Started(worker string) {
	if _, w := l.config.Tracker.find(types.UID(worker)); w != nil && w.delivery != nil {
		w.started.Store(true)
		w.delivery.succeed()
	}
}

// Protect implements pool.Nodes.
func (l *Launcher) Protect(worker string) {
	if key, w := l.config.Tracker.find(types.UID(worker)); w != nil {
		w.assigned.Store(true)
		l.config.Tracker.Changed.Enqueue(key)
	}
}

// Release implements pool.Nodes.
func (l *Launcher) Release(worker string) {
	if key, w := l.config.Tracker.find(types.UID(worker)); w != nil {
		w.released.Store(true)
		l.config.Tracker.Changed.Enqueue(key)
	}
}

// WhyStopped implements pool.Nodes. It reads past the cache, which may not show the deletion yet.
func (l *Launcher) WhyStopped(ctx context.Context, worker string) (cause *v1.Cause) {
	key, w := l.config.Tracker.find(types.UID(worker))
	if w == nil {
		return nil
	}
	// After the timeout, the agent's own words have to do.
	_ = wait.PollUntilContextTimeout(ctx, verdictPoll, verdictTimeout, true, func(ctx context.Context) (bool, error) {
		var pod corev1.Pod
		if err := l.config.Client.Get(ctx, key, &pod); apierrors.IsNotFound(err) {
			cause = pods.Deleted(key.Name, w.Node())
		} else if err == nil {
			cause = pods.Stopped(&pod)
		}
		return cause != nil || pods.Finished(&pod), nil
	})
	return cause
}
