package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
)

// decisionTimeout is how long the operator is given to answer a Decision.
const decisionTimeout = 30 * time.Second

// Run is one WorkflowRun.
type Run struct {
	cluster    *Cluster
	object     *v1.WorkflowRun
	deleted    bool
	unreadable error
}

// Run is the handle of a run that has been fetched.
func (c *Cluster) Run(object *v1.WorkflowRun) *Run {
	object.TypeMeta = typeMeta("WorkflowRun")
	return &Run{cluster: c.In(object.Namespace), object: object}
}

// Object is the run as it was when it was found.
func (r *Run) Object() *v1.WorkflowRun { return r.object }

// Records reads the run's RunRecords, or their copies in the archive.
func (r *Run) Records() records.Store {
	return explainedRecords{runrecords.Store{Client: r.cluster.client, Run: r.object}, r}
}

// explainedRecords says why a record cannot be read, where that is the same for all of them.
type explainedRecords struct {
	runrecords.Store
	run *Run
}

func (e explainedRecords) Get(ctx context.Context, ref v1.Ref) ([]byte, error) {
	data, err := e.fetch(ctx, ref)
	err = e.run.cluster.explain(ctx, err, getRecords)
	switch removed := e.Run.Status.Records.Removed; {
	case errors.Is(err, ErrForbidden):
		return nil, &WithheldError{err.Error(), err}
	case !errors.Is(err, records.ErrNotFound):
		return data, err
	case e.Run.Status.Records.Archived: // The record itself is missing.
	case removed != "":
		return nil, &WithheldError{fmt.Sprintf("the records of %s have been removed (%s), and only its status is left", e.Run.Name, removed), err}
	case e.run.isDeleted(ctx):
		return nil, e.run.deletedError()
	}
	return nil, err
}

// fetch also asks the archive for a record that is not in etcd, since it may have moved after the run was read.
func (e explainedRecords) fetch(ctx context.Context, ref v1.Ref) ([]byte, error) {
	if kept := e.Run.Status.Records; !kept.Archived || kept.Removed == "" {
		if data, err := e.Store.Get(ctx, ref); !errors.Is(err, records.ErrNotFound) {
			return data, err
		}
	}
	return e.run.archivedRecord(ctx, ref)
}

func (r *Run) isDeleted(ctx context.Context) bool {
	now, err := r.cluster.openExisting(ctx, r.object.Name)
	return errors.Is(err, ErrNotFound) || (err == nil && (now.object.UID != r.object.UID || now.object.DeletionTimestamp != nil))
}

func (r *Run) deletedError() error { return fmt.Errorf("the run %s %w", r.object.Name, ErrDeleted) }

// Watch reports the run and each change of it until it has ended, and what its agents print if
// activity is not nil. The two may be called concurrently, and a line may come again.
func (r *Run) Watch(ctx context.Context, changed func(*v1.WorkflowRun), activity func(protocol.Activity)) error {
	if r.deleted {
		changed(r.object)
		return nil
	}
	logs := newPodLogs(r.cluster, r.object, activity)
	defer logs.close()
	err := watchObject(ctx, r.cluster, r.object, &v1.WorkflowRunList{}, func(run *v1.WorkflowRun) (bool, error) {
		whole, err := (&Run{cluster: r.cluster, object: run}).Whole(ctx)
		if err != nil {
			return false, err
		}
		changed(whole.object)
		if activity != nil {
			logs.follow(ctx, engine.Running(&run.Status))
		}
		return run.Status.Phase.Final(), nil
	})
	if errors.Is(err, ErrDeleted) {
		return r.deletedError()
	}
	return r.cluster.explain(ctx, err, watchRuns)
}

// Drive does nothing, since the operator drives every run.
func (r *Run) Drive(context.Context) (release func() error, err error) { return nil, nil }

// Suspend keeps the run from starting steps, or lets it again.
func (r *Run) Suspend(ctx context.Context, suspend bool) error { return r.set(ctx, "suspend", suspend) }

// Delete removes the run, whose Pods, volume and records follow.
func (r *Run) Delete(ctx context.Context) error {
	if r.deleted {
		return fmt.Errorf("%s has been deleted already, and the archive keeps it for as long as the chart's archive.retention says", r.object.Name)
	}
	err := r.cluster.client.Delete(ctx, r.object.DeepCopy(), client.Preconditions{UID: &r.object.UID})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) { // A conflict is a later run of its name.
		return r.deletedError()
	}
	return r.cluster.explain(ctx, err, deleteRuns)
}

// set patches one field, since the rest of the spec must stay exactly as it was written.
func (r *Run) set(ctx context.Context, field string, value bool) error {
	if err := objectsize.Check(r.object); err != nil && r.object.Unstarted() {
		return fmt.Errorf("%s will not start, and can only be deleted: %w", r.object.Name, err)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{%q:%t}}`, r.object.UID, field, value)
	err := r.cluster.client.Patch(ctx, r.object.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	return r.cluster.explain(ctx, err, patchRuns)
}

// Decide creates a Decision in the caller's name, and waits to see whether it was accepted. If it
// was not, the error is an *engine.Refusal.
func (r *Run) Decide(ctx context.Context, spec v1.DecisionSpec) error {
	user, err := r.cluster.whoami(ctx)
	if err != nil {
		return err
	}
	spec.Run, spec.RunUID = r.object.Name, r.object.UID
	spec.User, spec.Groups = user.Username, user.Groups

	owned := child.Meta(r.object, "")
	decision := &v1.Decision{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: owned.Namespace, GenerateName: owned.Name, Labels: owned.Labels, OwnerReferences: owned.OwnerReferences,
	}}
	if err := r.cluster.client.Create(ctx, decision); err != nil {
		return r.cluster.explain(ctx, err, createDecisions)
	}
	return r.awaitOutcome(ctx, decision)
}

func (r *Run) awaitOutcome(ctx context.Context, decision *v1.Decision) error {
	err := awaitObject(ctx, r.cluster, decisionTimeout, decision, &v1.DecisionList{}, func(seen *v1.Decision) (bool, error) {
		if seen.Status.Outcome == v1.DecisionIgnored {
			return false, &engine.Refusal{Why: seen.Status.Message}
		}
		return seen.Status.Outcome == v1.DecisionAccepted, nil
	})
	switch {
	case err == nil || errors.As(err, new(*engine.Refusal)):
		return err
	case errors.Is(err, ErrDeleted):
		return fmt.Errorf("the Decision %s %w before it had an outcome", decision.Name, err)
	case errors.Is(err, errOverdue):
		return fmt.Errorf("the Decision %s was created, but the operator has not taken it up: check that it is running", decision.Name)
	}
	return fmt.Errorf("the Decision %s was created, but its outcome is unknown: %w", decision.Name, r.cluster.explain(ctx, err, watchDecisions))
}
