package cached

import (
	"context"
	"errors"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
)

// Indexes of the cache. The last four are of Pods, and the others of runs. Decisions have indexRunUID too.
const (
	indexUID       = "uid"
	indexUnstarted = "unstarted"
	// indexResumes holds the name of the run that an unstarted run is to resume.
	indexResumes = "resumes"
	// indexOwner holds the UID of the Workflow whose schedule made the run.
	indexOwner  = "owner"
	indexRunUID = "runUID"
	indexNode   = "node"
	// indexHolds and indexAwaits hold the claim group of a Pod that ties it to a node, and of one that has no node yet.
	indexHolds  = "holds"
	indexAwaits = "awaits"
)

// Indexes of Workflows.
const (
	// indexUses says whether it uses another.
	indexUses = "uses"
	// indexForges holds the Forge of each trigger.
	indexForges = "forges"
)

// AddIndexes registers the indexes that the queries of this package need.
func AddIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		addIndex(ctx, indexer, &v1.WorkflowRun{}, indexUID, func(run *v1.WorkflowRun) string { return string(run.UID) }),
		addIndex(ctx, indexer, &v1.WorkflowRun{}, indexUnstarted, func(run *v1.WorkflowRun) string { return strconv.FormatBool(run.Unstarted()) }),
		addIndex(ctx, indexer, &v1.WorkflowRun{}, indexResumes, func(run *v1.WorkflowRun) string {
			if from := run.Spec.ResumeFrom; from != nil && !from.DryRun && run.Unstarted() {
				return from.Run
			}
			return ""
		}),
		addIndex(ctx, indexer, &v1.WorkflowRun{}, indexOwner, func(run *v1.WorkflowRun) string {
			if owner := metav1.GetControllerOfNoCopy(run); owner != nil {
				return string(owner.UID)
			}
			return ""
		}),
		addIndex(ctx, indexer, &corev1.Pod{}, indexRunUID, func(pod *corev1.Pod) string { return pod.Labels[v1.LabelRunUID] }),
		addIndex(ctx, indexer, &corev1.Pod{}, indexNode, func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
		addIndex(ctx, indexer, &corev1.Pod{}, indexHolds, pods.HeldGroup),
		addIndex(ctx, indexer, &corev1.Pod{}, indexAwaits, pods.AwaitedGroup),
		addIndex(ctx, indexer, &v1.Workflow{}, indexUses, func(workflow *v1.Workflow) string {
			return strconv.FormatBool(usesAny(workflow.Spec.Steps) || usesAny(workflow.Spec.Finally))
		}),
		indexer.IndexField(ctx, &v1.Workflow{}, indexForges, func(workflow client.Object) (forges []string) {
			for _, trigger := range workflow.(*v1.Workflow).Spec.Triggers {
				forges = append(forges, trigger.Forge)
			}
			return forges
		}),
		addIndex(ctx, indexer, &v1.Decision{}, indexRunUID, func(decision *v1.Decision) string { return string(decision.Spec.RunUID) }),
	)
}

func usesAny(steps []v1.Step) bool {
	return slices.ContainsFunc(steps, func(step v1.Step) bool { return step.Uses != "" || usesAny(step.Steps) || usesAny(step.Finally) })
}

func addIndex[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, name string, value func(T) string) error {
	return indexer.IndexField(ctx, kind, name, func(object client.Object) []string { return []string{value(object.(T))} })
}
