// Package costreports counts each run of a cluster in a CostReport, exactly once.
package costreports

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/cost"
	"baton.dev/baton/internal/run/records"
)

const (
	// labelRunsOf is on the reports that only list the earlier runs of a day.
	labelRunsOf = "baton.dev/runs-of"
	// keptRuns is the least that a day's report lists of its latest runs. A client needs those, since
	// it may have read them before their status said that they are counted.
	keptRuns = 64
	// movedRuns is how many go to a further report at a time, so that reading a day takes no longer for its runs.
	movedRuns = 128
)

// +kubebuilder:rbac:groups=baton.dev,resources=costreports,verbs=get;list;create;update

// New makes an empty report for the day on which a run counts.
func New(run *v1.WorkflowRun) *v1.CostReport {
	day := cost.DayOf(run)
	return &v1.CostReport{ObjectMeta: metav1.ObjectMeta{
		Namespace: run.Namespace, Name: day, Labels: map[string]string{v1.LabelDay: strings.ReplaceAll(day, "-", "")},
	}}
}

// CountRun is Count with the parts that a run's records show. What they no longer show is unattributed.
func CountRun(ctx context.Context, live client.Client, run *v1.WorkflowRun) error {
	parts, err := cost.Split(ctx, runrecords.Store{Client: live, Run: run}, &run.Status)
	if err != nil && !records.IsLost(err) && !errors.Is(err, v1.ErrNewer) {
		return err
	}
	return Count(ctx, live, run, parts)
}

// Count adds a run's spend and its id to the report of its day in one write. It may be repeated.
func Count(ctx context.Context, live client.Client, run *v1.WorkflowRun, parts cost.Parts) error {
	return update(ctx, live, run, func(report *v1.CostReport) (bool, error) {
		if counted, err := isCounted(ctx, live, report, cost.ID(run)); counted || err != nil {
			return false, err
		}
		cost.Add(&report.Spec, run, parts)
		return true, moveEarlierRuns(ctx, live, report)
	})
}

// update writes the report of a run's day, if change says that it has changed it.
func update(ctx context.Context, live client.Client, run *v1.WorkflowRun, change func(*v1.CostReport) (bool, error)) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, raced, func() error {
		report := New(run)
		if err := live.Get(ctx, client.ObjectKeyFromObject(report), report); client.IgnoreNotFound(err) != nil {
			return err
		}
		if changed, err := change(report); !changed || err != nil {
			return err
		}
		if report.ResourceVersion == "" {
			return live.Create(ctx, report)
		}
		return live.Update(ctx, report)
	})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil // Its reports go with the namespace.
	}
	return err
}

func isCounted(ctx context.Context, live client.Reader, report *v1.CostReport, id string) (bool, error) {
	var earlier v1.CostReportList
	if len(report.Spec.Runs) >= keptRuns {
		if err := live.List(ctx, &earlier, client.InNamespace(report.Namespace), client.MatchingLabels{labelRunsOf: report.Name}); err != nil {
			return false, err
		}
	}
	return slices.ContainsFunc(append(earlier.Items, *report), func(r v1.CostReport) bool { return slices.Contains(r.Spec.Runs, id) }), nil
}

// moveEarlierRuns stores ids elsewhere before they leave the report, so each is always in one of the two.
func moveEarlierRuns(ctx context.Context, live client.Writer, report *v1.CostReport) error {
	if len(report.Spec.Runs) < keptRuns+movedRuns {
		return nil
	}
	moved := report.Spec.Runs[:movedRuns]
	report.Spec.Runs = slices.Clone(report.Spec.Runs[movedRuns:])
	name := fmt.Sprintf("%s-%.8x", report.Name, sha256.Sum256([]byte(strings.Join(moved, ""))))
	return client.IgnoreAlreadyExists(live.Create(ctx, &v1.CostReport{
		ObjectMeta: metav1.ObjectMeta{Namespace: report.Namespace, Name: name, Labels: map[string]string{labelRunsOf: report.Name}},
		Spec:       v1.CostReportSpec{Day: report.Spec.Day, Runs: moved},
	}))
}
