package cluster

import (
	"context"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// The chart's roles for users.
const (
	roleView    = "baton-view"
	roleRun     = "baton-run"
	roleApprove = "baton-approve"
)

// access is a kind of request, as RBAC sees it and as a message describes it.
type access struct {
	verb, group, resource string
	description           string
	// role is one that allows the request.
	role string
	// name limits the request to one object.
	name string
}

func batonAccess(verb, resource, description, role string) access {
	return access{verb: verb, group: v1.GroupVersion.Group, resource: resource, description: description, role: role}
}

var (
	getWorkflows    = batonAccess("get", "workflows", "read workflows", roleView)
	listWorkflows   = batonAccess("list", "workflows", "list workflows", roleView)
	getRuns         = batonAccess("get", "workflowruns", "read runs", roleView)
	listRuns        = batonAccess("list", "workflowruns", "list runs", roleView)
	watchRuns       = batonAccess("watch", "workflowruns", "watch runs", roleView)
	createRuns      = batonAccess("create", "workflowruns", "create runs", roleRun)
	patchRuns       = batonAccess("patch", "workflowruns", "change runs", roleRun)
	deleteRuns      = batonAccess("delete", "workflowruns", "delete runs", roleRun)
	getRecords      = batonAccess("get", "runrecords", "read the records of runs", roleRun+" or "+roleApprove)
	createDecisions = batonAccess("create", "decisions", "decide on runs", roleApprove)
	watchDecisions  = batonAccess("watch", "decisions", "watch Decisions", roleApprove)
	listCostReports = batonAccess("list", "costreports", "list CostReports", roleView)
	listQuotas      = batonAccess("list", "spendquotas", "list SpendQuotas", roleView)
	watchPods       = access{verb: "watch", resource: "pods", description: "watch Pods", role: roleRun}
	execInPods      = access{verb: "create", resource: "pods/exec", description: "run commands in Pods", role: "edit"}
	reviewSelf      = access{verb: "create", group: authenticationv1.GroupName, resource: "selfsubjectreviews", description: "ask who you are", role: "system:basic-user"}
)

// allows asks whether RBAC allows a request. If it does, a refusal came from admission, whose own
// message is the better one.
func (c *Cluster) allows(ctx context.Context, request access) bool {
	allowed, _ := c.review(ctx, request)
	return allowed
}

// MaySubmit asks whether RBAC lets the caller create runs in the namespace.
func (c *Cluster) MaySubmit(ctx context.Context) (bool, error) { return c.review(ctx, createRuns) }

func (c *Cluster) review(ctx context.Context, request access) (allowed bool, err error) {
	resource, subresource, _ := strings.Cut(request.resource, "/")
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: c.Namespace, Verb: request.verb, Group: request.group, Resource: resource, Subresource: subresource, Name: request.name,
		},
	}}
	err = c.client.Create(ctx, review)
	return err == nil && review.Status.Allowed, err
}

func (c *Cluster) whoami(ctx context.Context) (authenticationv1.UserInfo, error) {
	var review authenticationv1.SelfSubjectReview
	err := c.client.Create(ctx, &review)
	return review.Status.UserInfo, c.explain(ctx, err, reviewSelf)
}
