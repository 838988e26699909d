// Package runstatus writes the status of WorkflowRuns, for their runners and for the reconcilers.
// A change reaches Events and metrics only once it is stored.
package runstatus

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/metrics"
	"baton.dev/baton/internal/run/engine"
)

// Writer writes the status of runs.
type Writer struct {
	// Client must not read from a cache.
	Client  client.Client
	Events  events.Recorder
	Metrics *metrics.Metrics
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns/status,verbs=update;patch
// +kubebuilder:rbac:groups=baton.dev,resources=runrecords,verbs=get;create

// SetPhase writes the status of a run that has no runner.
func (w Writer) SetPhase(ctx context.Context, run *v1.WorkflowRun, phase v1.Phase, state conditions.State) error {
	before := run.Status.DeepCopy()
	run.Status.Phase, run.Status.Reason, run.Status.Message = phase, state.Reason, state.Message
	return w.update(ctx, run, before, state)
}

// End aborts a run that no runner can drive.
func (w Writer) End(ctx context.Context, run *v1.WorkflowRun, cause v1.Cause) error {
	before := run.Status.DeepCopy()
	engine.Abort(&run.Status, time.Now(), cause)
	return w.update(ctx, run, before, conditions.OfRun(&run.Status))
}

// Restore gives a run from a backup the status with which it had ended. That is no news to Events or metrics.
func (w Writer) Restore(ctx context.Context, run *v1.WorkflowRun, status *v1.WorkflowRunStatus) error {
	run.Status = *status
	run.Status.ObservedGeneration = run.Generation
	conditions.Set(&run.Status.Conditions, run.Generation, conditions.OfRun(status))
	return w.Events.ReportTooLarge(run, client.IgnoreNotFound(updateToFit(ctx, w.Client, run)))
}

func (w Writer) update(ctx context.Context, run *v1.WorkflowRun, before *v1.WorkflowRunStatus, state conditions.State) error {
	status := &run.Status
	status.ObservedGeneration = run.Generation
	conditions.Set(&status.Conditions, run.Generation, state)
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if err := updateToFit(ctx, w.Client, run); err != nil {
		return w.Events.ReportTooLarge(run, client.IgnoreNotFound(err))
	}
	recordChange(ctx, w.Events, run, before, status)
	w.Metrics.Meter(run).Stored(before, status)
	return nil
}

// SetFields replaces some fields of a status that has other writers. Their writes cause no
// conflict, but it fails on a new object of the same name.
func SetFields(ctx context.Context, c client.StatusClient, run *v1.WorkflowRun, fields map[string]any) error {
	values := map[string]any{}
	for path, value := range fields {
		values["/status/"+path] = value
	}
	return setPaths(ctx, c, run, values)
}

// Replace is SetFields for the whole status of a run that has ended.
func Replace(ctx context.Context, c client.StatusClient, run *v1.WorkflowRun, status v1.WorkflowRunStatus) error {
	return setPaths(ctx, c, run, map[string]any{"/status": status})
}

func setPaths(ctx context.Context, c client.StatusClient, run *v1.WorkflowRun, values map[string]any) error {
	operations := []map[string]any{{"op": "test", "path": "/metadata/uid", "value": run.UID}}
	for path, value := range values {
		operations = append(operations, map[string]any{"op": "add", "path": path, "value": value})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	return c.Status().Patch(ctx, identityOf(run), client.RawPatch(types.JSONPatchType, patch))
}

// identityOf is a run without its spec and status, which may be large.
func identityOf(run *v1.WorkflowRun) *v1.WorkflowRun {
	return &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{
		Namespace: run.Namespace, Name: run.Name, UID: run.UID, CreationTimestamp: run.CreationTimestamp, Finalizers: slices.Clone(run.Finalizers),
	}}
}
