// Package subject ties runs to the issues and pull requests that they are about.
package subject

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/conditions"
)

// annotationEvent is on a successor, whose spec has no event. It says where its predecessor's was.
const annotationEvent = "baton.dev/event"

// Finalizer is on a run until its status comment says how it has ended. A run without it has no comment to edit.
const Finalizer = "baton.dev/status-comment"

// Unreported reports whether a run has the Finalizer.
func Unreported(run *v1.WorkflowRun) bool { return slices.Contains(run.Finalizers, Finalizer) }

// IsAuxiliary is true of a debug run and a dry run, which take no turn and get no comment.
func IsAuxiliary(run *v1.WorkflowRun) bool {
	return conditions.IsDryRun(run) || run.Labels[v1.LabelGenerated] == v1.GeneratedForDebug
}

// EventOf is the event of a run on an issue or a pull request. It is nil for any other run, and for
// an auxiliary one. That of a successor has no texts.
func EventOf(run *v1.WorkflowRun) *v1.Event {
	event := run.Spec.Event
	if event == nil && run.Spec.ResumeFrom != nil {
		event = new(annotation[v1.Event](run, annotationEvent))
	}
	if event == nil || event.Number <= 0 || IsAuxiliary(run) {
		return nil
	}
	return event
}

// Inherit gives a successor the subject of its predecessor, unless it has an event of its own.
func Inherit(run, predecessor *v1.WorkflowRun) {
	if e := EventOf(predecessor); e != nil && run.Spec.Event == nil {
		annotate(run, annotationEvent, v1.Event{
			Type: e.Type, Forge: e.Forge, Repository: e.Repository, Number: e.Number, PullRequest: e.PullRequest, SHA: e.SHA, Fork: e.Fork,
		})
	}
}

// Label is the value of v1.LabelSubject for the runs of an event.
func Label(event *v1.Event) string { return event.Subject().Label(event.Forge) }

// Runs lists the runs on the subject with a label, and those that opened it.
func Runs(ctx context.Context, reader client.Reader, label string, options ...client.ListOption) ([]*v1.WorkflowRun, error) {
	var runs []*v1.WorkflowRun
	for _, key := range []string{v1.LabelSubject, v1.LabelOpened} {
		var list v1.WorkflowRunList
		if err := reader.List(ctx, &list, append(options, client.MatchingLabels{key: label})...); err != nil {
			return nil, err
		}
		for i := range list.Items {
			if run := &list.Items[i]; !slices.ContainsFunc(runs, func(listed *v1.WorkflowRun) bool { return listed.UID == run.UID }) {
				runs = append(runs, run)
			}
		}
	}
	return runs, nil
}

// IsLive is false for a run that has ended or is being deleted, and for one from a backup, which never runs.
func IsLive(run *v1.WorkflowRun) bool {
	return !run.Status.Phase.Final() && run.DeletionTimestamp == nil && !run.Restored()
}

// RunID is how a command names a run. Its name would not do, since two namespaces can have the same.
func RunID(run *v1.WorkflowRun) string { return fmt.Sprintf("%.8s", run.UID) }

// annotation is zero if it is missing or damaged.
func annotation[T any](run *v1.WorkflowRun, key string) T {
	var value, zero T
	if json.Unmarshal([]byte(run.Annotations[key]), &value) != nil {
		return zero
	}
	return value
}

func annotate(run *v1.WorkflowRun, key string, value any) {
	data, _ := json.Marshal(value) // Plain data.
	metav1.SetMetaDataAnnotation(&run.ObjectMeta, key, string(data))
}
