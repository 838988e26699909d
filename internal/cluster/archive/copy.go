package archive

import (
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archiveapi"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// The ways in which Copy fails for good.
var (
	// ErrDeleted is for a run that was deleted, and so may have lost records, while they were copied.
	ErrDeleted = errors.New("the run has been deleted")
	// ErrEndedOtherwise is for a restored run that had gone further after its backup. The archive keeps that end.
	ErrEndedOtherwise = errors.New("the archive has another end of the run")
)

// +kubebuilder:rbac:groups=baton.dev,resources=runrecords,verbs=list

// Takes reports whether a run has ended, and has records in etcd that are to move to an archive.
func Takes(run *v1.WorkflowRun) bool {
	return Wants(run) && run.Status.Phase.Final() && run.Status.FinishedAt != nil && run.Status.Records.Removed == ""
}

// Wants reports whether a run is of a kind that is archived.
func Wants(run *v1.WorkflowRun) bool {
	return run.Labels[v1.LabelGenerated] != v1.GeneratedForDebug && !conditions.IsDryRun(run)
}

// Abandoned reports whether a run is being deleted without waiting for the archive.
func Abandoned(run *v1.WorkflowRun) bool { return run.DeletionTimestamp != nil && !child.Held(run) }

// Copy returns once the bucket has given back the run and each of its records as etcd has them. It
// may be repeated, and then writes only what is missing or differs.
func (a *Archive) Copy(ctx context.Context, live client.Client, run *v1.WorkflowRun, decisions []v1.Decision) error {
	entry := entryOf(run)
	earlier, err := a.readRun(ctx, entry.ID)
	switch {
	case errors.Is(err, ErrNotFound):
		// With this, pruning also finds a copy that is never finished.
		err = a.ensure(ctx, entry.indexKey(), Bytes(nil))
	case err == nil && !earlier.Status.FinishedAt.Equal(run.Status.FinishedAt):
		err = ErrEndedOtherwise
	case err == nil:
		// A backup has none, and they leave etcd one by one.
		decisions = merge(earlier.Decisions, decisions)
	}
	if err != nil {
		return err
	}
	if err := a.copyRecords(ctx, runrecords.Store{Client: live, Run: run}); err != nil {
		return err
	}
	var now v1.WorkflowRun
	if err := live.Get(ctx, client.ObjectKeyFromObject(run), &now); client.IgnoreNotFound(err) != nil {
		return err
	}
	if now.UID != run.UID || Abandoned(&now) {
		return ErrDeleted
	}
	if earlier != nil && earlier.UID != run.UID {
		// Whoever restores a run writes its spec, and nobody has verified its startedBy.
		return a.Put(ctx, &earlier.WorkflowRun, decisions)
	}
	return a.Put(ctx, run, decisions)
}

func merge(earlier, present []v1.Decision) []v1.Decision {
	gone := slices.DeleteFunc(earlier, func(e v1.Decision) bool {
		return slices.ContainsFunc(present, func(p v1.Decision) bool { return p.UID == e.UID })
	})
	return append(gone, present...)
}

func (a *Archive) copyRecords(ctx context.Context, store runrecords.Store) error {
	refs, err := store.Refs(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentRequests)
	for _, ref := range refs {
		group.Go(func() error {
			err := a.ensure(ctx, IDOf(store.Run).folder()+RecordFile(ref), func(w io.Writer) error { return store.Stream(ctx, ref, w) })
			if records.IsLost(err) {
				return nil // Nobody can read it in etcd either.
			}
			return err
		})
	}
	return group.Wait()
}

// Put stores a run whose records are in the bucket, and has lookups and lists find it.
func (a *Archive) Put(ctx context.Context, run *v1.WorkflowRun, decisions []v1.Decision) error {
	whole := archiveapi.Run{WorkflowRun: *run, Decisions: decisions}
	whole.TypeMeta, whole.ResourceVersion = metav1.TypeMeta{APIVersion: archiveapi.GroupVersion, Kind: archiveapi.Kind}, ""
	whole.Status.Records = v1.RecordsStatus{Bytes: run.Status.Records.Bytes, Archived: true}
	summary := v1.WorkflowRun{
		TypeMeta: whole.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{
			Namespace: run.Namespace, Name: run.Name, UID: run.OriginUID(), CreationTimestamp: run.CreationTimestamp, Labels: run.Labels,
		},
		Spec:   v1.WorkflowRunSpec{ResumeFrom: run.Spec.ResumeFrom},
		Status: Summary(&run.Status),
	}
	// The summary does not show that a run was restored, so any name in it would pass for verified.
	if run.Starter().Verified {
		summary.Spec.StartedBy = run.Spec.StartedBy
	}
	entry := entryOf(run)
	if err := a.ensureJSON(ctx, entry.folder()+runFile, whole); err != nil {
		return err
	}
	for _, key := range append(entry.subjectKeys(run.Labels), entry.nameKey()) {
		if err := a.ensure(ctx, key, Bytes(nil)); err != nil {
			return err
		}
	}
	return a.ensureJSON(ctx, entry.indexKey(), summary)
}

// Summary is the status that stays in etcd. It has what tables, GitOps tools and other runs look at,
// and its size does not depend on the run.
func Summary(whole *v1.WorkflowRunStatus) v1.WorkflowRunStatus {
	summary := v1.WorkflowRunStatus{
		ObservedGeneration: whole.ObservedGeneration, Workflow: whole.Workflow,
		Phase: whole.Phase, Reason: whole.Reason, Message: conditions.ShortMessage(whole.Message), Conditions: slices.Clone(whole.Conditions),
		Progress: whole.Progress, Cost: whole.Cost, StartedAt: whole.StartedAt, FinishedAt: whole.FinishedAt,
		Spend: whole.Spend, Counted: whole.Counted,
		Records: v1.RecordsStatus{Archived: true, Removed: v1.ReasonArchived}, State: v1.State{Version: whole.State.Version},
	}
	conditions.Shorten(summary.Conditions)
	// The next run on the same claim asks whether this one has cloned.
	for _, step := range whole.Steps {
		if step.Name == program.CloneStep {
			summary.Steps = []v1.StepStatus{{Name: step.Name, Phase: step.Phase, Reason: step.Reason, Attempts: step.Attempts}}
		}
	}
	return summary
}
