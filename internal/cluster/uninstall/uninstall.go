// Package uninstall leaves all runs so that they can be deleted once the operator is gone.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/finalizers"
	"baton.dev/baton/internal/cluster/forges/subject"
)

// These are the chart's names.
const (
	serviceAccount = "baton"
	binding        = "baton-operator"
)

const (
	// refusalTime is how long the API server may take to learn that the binding is gone.
	refusalTime = 30 * time.Second
	refusalPoll = 100 * time.Millisecond
	// settleTime lets a write land that was allowed just before, or by another API server.
	settleTime = 2 * time.Second
)

// ReleaseRuns takes Baton's finalizers off all runs. It first takes away the rights of the operator
// in the given namespace, which would otherwise add them to further runs. To stop the operator
// would do that too, but may take a quarter of an hour. It may be repeated.
func ReleaseRuns(ctx context.Context, live client.Client, namespace string) error {
	if err := live.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: binding}}); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := awaitRefusal(ctx, live, namespace); err != nil {
		return err
	}
	select {
	case <-time.After(settleTime):
	case <-ctx.Done():
		return ctx.Err()
	}
	return errors.Join(archive.ReleaseAll(ctx, live), finalizers.RemoveAll(ctx, live, subject.Finalizer))
}

func awaitRefusal(ctx context.Context, live client.Writer, namespace string) error {
	user := "system:serviceaccount:" + namespace + ":" + serviceAccount
	err := wait.PollUntilContextTimeout(ctx, refusalPoll, refusalTime, true, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "patch", Group: v1.GroupVersion.Group, Resource: "workflowruns"},
		}}
		err := live.Create(ctx, review)
		return !review.Status.Allowed, err
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("%s may still change runs without the ClusterRoleBinding %s: delete its other binding, and uninstall again", user, binding)
	}
	return err
}
