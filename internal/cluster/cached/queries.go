package cached

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// UnstartedRuns selects the runs that have neither started nor ended.
func UnstartedRuns() client.ListOption { return client.MatchingFields{indexUnstarted: "true"} }

// PodsOf lists the Pods that carry a run's label.
func PodsOf(ctx context.Context, cache client.Reader, namespace string, run types.UID) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := cache.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{indexRunUID: string(run)})
	return list.Items, err
}

// PodsOn lists the Pods of a node. They are the cache's own, and must not be changed.
func PodsOn(ctx context.Context, cache client.Reader, node string) ([]corev1.Pod, error) {
	return listPods(ctx, cache, client.MatchingFields{indexNode: node})
}

// PodsHolding lists the Pods that tie a claim group to a node. They must not be changed.
func PodsHolding(ctx context.Context, cache client.Reader, namespace, group string) ([]corev1.Pod, error) {
	if group == "" {
		return nil, nil
	}
	return listPods(ctx, cache, client.InNamespace(namespace), client.MatchingFields{indexHolds: group})
}

// PodsAwaiting lists the Pods of a claim group that have no node yet. They must not be changed.
func PodsAwaiting(ctx context.Context, cache client.Reader, namespace, group string) ([]corev1.Pod, error) {
	return listPods(ctx, cache, client.InNamespace(namespace), client.MatchingFields{indexAwaits: group})
}

func listPods(ctx context.Context, cache client.Reader, options ...client.ListOption) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := cache.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// HasCordonedNode reports whether one matches a selector, which must not be empty. The cache has the
// labels of no other nodes.
func HasCordonedNode(ctx context.Context, cache client.Reader, selector map[string]string) (bool, error) {
	var list corev1.NodeList
	err := cache.List(ctx, &list, client.MatchingLabels(selector), client.Limit(1))
	return len(list.Items) > 0, err
}

// DecisionsOn lists the Decisions that name a run, oldest first.
func DecisionsOn(ctx context.Context, cache client.Reader, run *v1.WorkflowRun) ([]v1.Decision, error) {
	var list v1.DecisionList
	err := cache.List(ctx, &list, client.InNamespace(run.Namespace), client.MatchingFields{indexRunUID: string(run.UID)})
	slices.SortFunc(list.Items, func(a, b v1.Decision) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return list.Items, err
}

// ScheduledRuns lists the runs that a Workflow's schedule has made.
func ScheduledRuns(ctx context.Context, cache client.Reader, workflow *v1.Workflow) ([]v1.WorkflowRun, error) {
	var list v1.WorkflowRunList
	err := cache.List(ctx, &list, client.InNamespace(workflow.Namespace), client.MatchingFields{indexOwner: string(workflow.UID)})
	return list.Items, err
}

// HasUnstartedSuccessor reports whether another run waits to resume this one.
func HasUnstartedSuccessor(ctx context.Context, cache client.Reader, run *v1.WorkflowRun) (bool, error) {
	var list v1.WorkflowRunList
	err := cache.List(ctx, &list, client.InNamespace(run.Namespace), client.MatchingFields{indexResumes: run.Name}, client.UnsafeDisableDeepCopy)
	return len(list.Items) > 0, err
}

// RunWithUID is nil if there is no such run. It must not be changed.
func RunWithUID(ctx context.Context, cache client.Reader, uid string) (*v1.WorkflowRun, error) {
	var list v1.WorkflowRunList
	if err := cache.List(ctx, &list, client.MatchingFields{indexUID: uid}, client.UnsafeDisableDeepCopy); err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0], nil
}

// MayBeUnfinished is false once the run with a UID is known to have ended or to have been deleted.
func MayBeUnfinished(ctx context.Context, cache client.Reader, uid string) bool {
	run, err := RunWithUID(ctx, cache, uid)
	return err != nil || run != nil && !run.Status.Phase.Final() && run.DeletionTimestamp == nil
}

// UsingWorkflows selects the Workflows that use another.
func UsingWorkflows() client.ListOption { return client.MatchingFields{indexUses: "true"} }

// TriggeredBy selects the Workflows that have a trigger on a Forge.
func TriggeredBy(forge string) client.ListOption { return client.MatchingFields{indexForges: forge} }
