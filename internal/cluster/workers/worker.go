package workers

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/pool"
)

// Worker is what is known of one Pod. Only that Pod's reconcile uses the fields that are not atomic.
type Worker struct {
	UID types.UID
	// SharesVolume is set if other Pods mount the same workspace.
	SharesVolume bool
	// FollowsGroup is set if the Pod was made to go only where the other Pods of its claim are.
	FollowsGroup bool
	// NodeSelector is the Pod's, which the cache does not keep.
	NodeSelector map[string]string
	// Seen is set once the cache has shown the Pod.
	Seen bool
	// MissingSince is when the Pod was first missed in the cache.
	MissingSince time.Time
	// WorkingSince is when the Pod was first seen with an attempt.
	WorkingSince time.Time
	// Stopped says who is known to have told the Pod to stop.
	Stopped *v1.Cause

	node                        atomic.Pointer[string]
	started, assigned, released atomic.Bool

	// endsQuickly is set if the Pod gets quickGraceSeconds once it is released.
	endsQuickly bool
	// delivery is set if the Pod runs its agent from the workspace's volume.
	delivery *delivery

	observer Observer
	ended    bool
	// delay and loss are as last reported.
	delay pool.Delay
	loss  pool.Loss
}

// SetNode notes the Pod's node, for when the Pod is gone.
func (w *Worker) SetNode(name string) { w.node.Store(&name) }

// Node is empty until the Pod is known to have one.
func (w *Worker) Node() string {
	if name := w.node.Load(); name != nil {
		return *name
	}
	return ""
}

// Assigned reports whether the Pod has been given an attempt.
func (w *Worker) Assigned() bool { return w.assigned.Load() }

// Harmless reports whether the Pod is unable to write to a workspace that another Pod uses.
func (w *Worker) Harmless() bool { return w.released.Load() || w.ended || !w.SharesVolume }

// ReportStuck says why the Pod cannot start, or that it can. A Pod that starts normally is never
// reported, since each report costs its runner a transition.
func (w *Worker) ReportStuck(delay pool.Delay) {
	if delay != w.delay {
		w.observer.WorkerStuck(string(w.UID), delay)
	}
	w.delay = delay
}

// ReportLost says that the Pod is out of reach, or that it is not.
func (w *Worker) ReportLost(loss pool.Loss) {
	if loss != w.loss {
		w.observer.WorkerLost(string(w.UID), loss)
	}
	w.loss = loss
}

// ReportFailed says that the Pod is of no more use, although its agent may still run.
func (w *Worker) ReportFailed(cause v1.Cause) { w.observer.WorkerFailed(string(w.UID), cause) }

// ReportEnded says that the Pod's agent has ended.
func (w *Worker) ReportEnded(cause v1.Cause) {
	w.ended = true
	// The volume may be full, forbid programs, or have moved to another architecture. Later Pods get
	// a copy of their own, and this end does not count as a crash.
	if w.delivery != nil && !w.started.Load() && cause.Reason == v1.ReasonAgentFailed {
		w.delivery.fail()
		cause.Reason = v1.ReasonInterrupted
	}
	w.observer.WorkerEnded(string(w.UID), cause)
}

// Ended is true after ReportEnded.
func (w *Worker) Ended() bool { return w.ended }
