package commands

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/subject"
)

func (h Handler) cancel(ctx context.Context, r request) error {
	runs, err := h.runs(ctx, r)
	if err != nil {
		return err
	}
	run, err := r.chooseRun(runs)
	if run == nil {
		return err
	}
	if err := h.requestCancel(ctx, run, r.user()); err != nil {
		return err
	}
	note := "cancelled by " + r.user()
	if r.text != "" {
		note += ": " + r.text
	}
	h.Events.Record(run, corev1.EventTypeNormal, "CancelRequested", "Cancel", note)
	return nil
}

// chooseRun chooses among the runs that were under way when the comment was written, so a late
// delivery cannot reach the next one. It gives neither a run nor an error if the command has been carried out.
func (r request) chooseRun(runs []*v1.WorkflowRun) (*v1.WorkflowRun, error) {
	runs = slices.DeleteFunc(runs, func(run *v1.WorkflowRun) bool {
		ended := run.Status.FinishedAt
		return !r.allowsRun(run) || run.Restored() || r.precedes(run.CreationTimestamp.Time) || (ended != nil && ended.Time.Before(r.written()))
	})
	switch {
	case len(runs) == 0:
		return nil, refusal("there was no run to cancel")
	case len(runs) > 1 || (r.run == "" && r.event.Time == nil):
		return nil, refusal("it does not say which run to cancel; each status comment has the exact command")
	case runs[0].Annotations[v1.AnnotationCancelledBy] == r.user():
		return nil, nil //nolint:nilnil // A repeated delivery gets no reply.
	case !subject.IsLive(runs[0]) || runs[0].Spec.Cancel:
		return nil, refusal("the run has ended, or has been cancelled already")
	}
	return runs[0], nil
}

// requestCancel fails on a later run of the same name.
func (h Handler) requestCancel(ctx context.Context, run *v1.WorkflowRun, user string) error {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": run.UID, "annotations": map[string]string{v1.AnnotationCancelledBy: user}},
		"spec":     map[string]any{"cancel": true},
	})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(h.Live.Patch(ctx, run.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
}
