package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/workflow/cron"
)

const (
	defaultStartingDeadline = time.Hour
	defaultHistoryLimit     = 10
	// scheduledSuffix is the layout of the time, in UTC, that ends the name of a scheduled run.
	scheduledSuffix = "-20060102-1504"
)

// ScheduleReconciler makes the runs of each Workflow's schedule, and deletes the old ones.
type ScheduleReconciler struct {
	client.Client
	Live    client.Reader
	Remover retention.Remover
	Events  events.Recorder
	Clock   clock.PassiveClock
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=create

// Reconcile acts on the times that have come, and waits for the next.
func (r *ScheduleReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var workflow *v1.Workflow
	// A stale status would bring back a time whose run has been made, and perhaps deleted.
	for _, reader := range []client.Reader{r, r.Live} {
		workflow = &v1.Workflow{}
		err := reader.Get(ctx, request.NamespacedName, workflow)
		if err != nil || workflow.DeletionTimestamp != nil || (workflow.Spec.Schedule == nil && workflow.Status.NextScheduleTime == nil) {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	runs, err := cached.ScheduledRuns(ctx, r, workflow)
	if err != nil {
		return ctrl.Result{}, err
	}
	result, err := r.advance(ctx, workflow, runs)
	pruneErr := r.prune(ctx, workflow.Spec.Schedule, runs)
	if err := errors.Join(err, pruneErr); err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

// advance moves nextScheduleTime past the present, with a run for the latest time on the way.
func (r *ScheduleReconciler) advance(ctx context.Context, workflow *v1.Workflow, runs []v1.WorkflowRun) (ctrl.Result, error) {
	schedule, status := workflow.Spec.Schedule, &workflow.Status
	if schedule == nil || schedule.Suspend {
		return ctrl.Result{}, patchStatus(ctx, r, r.Events, workflow, func() { status.NextScheduleTime = nil })
	}
	// The runs of an invalid Workflow would pile up, and all be paid for once it is corrected.
	if status.ObservedGeneration != workflow.Generation || !meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady) {
		return ctrl.Result{}, nil
	}
	times, badTimes := cron.Parse(schedule.Cron, schedule.TimeZone)
	deadline, badDeadline := schedule.StartingDeadline.Parse()
	if err := errors.Join(badTimes, badDeadline); err != nil {
		return ctrl.Result{}, err
	}

	now, last := r.Clock.Now(), status.LastScheduleTime
	if next := status.NextScheduleTime; next != nil && !now.Before(next.Time) {
		late, deadline := now.Sub(next.Time), cmp.Or(deadline, defaultStartingDeadline)
		if due := times.Latest(now.Add(-min(late, deadline)), now); !due.IsZero() {
			made, err := r.makeRun(ctx, workflow, runs, due)
			if err != nil {
				return ctrl.Result{}, err
			} else if made {
				last = &metav1.Time{Time: due}
			}
		} else if late > deadline {
			r.recordOutcome(ctx, workflow, corev1.EventTypeWarning, "Missed", "the starting deadline has passed for "+next.UTC().Format(time.RFC3339))
		}
	}
	next := times.Next(now)
	if last != nil && !next.After(last.Time) { // The clock has been set back.
		next = times.Next(last.Time)
	}
	err := patchStatus(ctx, r, r.Events, workflow, func() { status.LastScheduleTime, status.NextScheduleTime = last, &metav1.Time{Time: next} })
	return ctrl.Result{RequeueAfter: next.Sub(now)}, err
}

// makeRun may be repeated, since the time gives the run its name.
func (r *ScheduleReconciler) makeRun(ctx context.Context, workflow *v1.Workflow, runs []v1.WorkflowRun, due time.Time) (made bool, err error) {
	run := scheduledRun(workflow, due)
	live := slices.IndexFunc(runs, func(other v1.WorkflowRun) bool { return !other.Status.Phase.Final() && other.Name != run.Name })
	if live >= 0 && workflow.Spec.Schedule.Concurrency != v1.OverlapAllow {
		r.recordOutcome(ctx, workflow, corev1.EventTypeWarning, "Skipped", run.Name+" was not made, since "+runs[live].Name+" has not ended")
		return false, nil
	}
	if err := objectsize.Check(run); err != nil {
		// Another try would fail too, so this time is passed over.
		r.recordOutcome(ctx, workflow, corev1.EventTypeWarning, "FailedCreate", err.Error())
		return false, nil
	}
	if err := r.Create(ctx, run); client.IgnoreAlreadyExists(err) != nil {
		r.recordOutcome(ctx, workflow, corev1.EventTypeWarning, "FailedCreate", err.Error())
		return false, err
	}
	r.recordOutcome(ctx, workflow, corev1.EventTypeNormal, "Scheduled", "made "+run.Name)
	return true, nil
}

// scheduledRun has none of the Workflow's labels, or a GitOps tool would take it for its own.
func scheduledRun(workflow *v1.Workflow, due time.Time) *v1.WorkflowRun {
	// Unlike runname.Cut, this keeps a last hyphen. With another name, a time that has had its run would get a second.
	stem := workflow.Name[:min(len(workflow.Name), validation.DNS1123SubdomainMaxLength-len(scheduledSuffix))]
	return &v1.WorkflowRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: workflow.Namespace,
			Name:      strings.TrimRight(stem, ".") + due.UTC().Format(scheduledSuffix),
			Labels:    map[string]string{v1.LabelGenerated: v1.GeneratedBySchedule},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1.GroupVersion.String(), Kind: "Workflow", Name: workflow.Name, UID: workflow.UID, Controller: new(true),
			}},
		},
		Spec: v1.WorkflowRunSpec{
			WorkflowRef: &corev1.LocalObjectReference{Name: workflow.Name},
			Input:       workflow.Spec.Schedule.Input, Inputs: workflow.Spec.Schedule.Inputs,
		},
	}
}

// scheduledTime reads the time that a run was made for. For a run that something else gave the
// Workflow as its owner, it is the time of creation.
func scheduledTime(run *v1.WorkflowRun) time.Time {
	due, err := time.Parse(scheduledSuffix, run.Name[max(len(run.Name)-len(scheduledSuffix), 0):])
	if err != nil {
		return run.CreationTimestamp.Time
	}
	return due
}

// prune deletes the ended runs beyond the history limit, oldest first.
func (r *ScheduleReconciler) prune(ctx context.Context, schedule *v1.Schedule, runs []v1.WorkflowRun) error {
	if schedule == nil {
		return nil
	}
	ended := slices.DeleteFunc(runs, func(run v1.WorkflowRun) bool { return !run.Status.Phase.Final() })
	slices.SortFunc(ended, func(a, b v1.WorkflowRun) int { return scheduledTime(&a).Compare(scheduledTime(&b)) })
	for i := range len(ended) - int(cmp.Or(schedule.HistoryLimit, defaultHistoryLimit)) {
		needed, err := r.Remover.Needed(ctx, &ended[i])
		if err == nil && !needed {
			err = r.Remover.DeleteRun(ctx, &ended[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *ScheduleReconciler) recordOutcome(ctx context.Context, workflow *v1.Workflow, eventType, reason, note string) {
	r.Events.Record(workflow, eventType, reason, "Schedule", note)
	ctrl.LoggerFrom(ctx).Info("A scheduled time has come", "outcome", reason, "detail", note)
}

// SetupWithManager also reconciles when one of a schedule's runs ends.
func (r *ScheduleReconciler) SetupWithManager(mgr ctrl.Manager) error {
	ended := predicate.NewPredicateFuncs(func(run client.Object) bool { return run.(*v1.WorkflowRun).Status.Phase.Final() })
	return ctrl.NewControllerManagedBy(mgr).Named("schedule").For(&v1.Workflow{}).
		Owns(&v1.WorkflowRun{}, builder.WithPredicates(ended)).
		Complete(r)
}
