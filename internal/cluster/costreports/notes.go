package costreports

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/cost"
)

// Note keeps what unfinished runs have spent so far, in case they are deleted while no operator
// runs. It makes at most one write for each report. The most expensive runs get its room first.
func Note(ctx context.Context, live client.Client, runs []v1.WorkflowRun) (err error) {
	byReport := map[client.ObjectKey][]*v1.WorkflowRun{}
	for i := range runs {
		if run := &runs[i]; cost.Uncounted(run) && !run.Status.Phase.Final() {
			key := client.ObjectKeyFromObject(New(run))
			byReport[key] = append(byReport[key], run)
		}
	}
	for _, same := range byReport {
		slices.SortFunc(same, func(a, b *v1.WorkflowRun) int { return cmp.Compare(b.Status.Spend.USD, a.Status.Spend.USD) })
		err = errors.Join(err, update(ctx, live, same[0], func(report *v1.CostReport) (changed bool, _ error) {
			for _, run := range same {
				changed = cost.Note(&report.Spec, run) || changed
			}
			return changed, nil
		}))
	}
	return err
}

// Notes calls Note for all runs at an interval, which bounds what a crash can leave out.
type Notes struct {
	Cache client.Reader
	Live  client.Client
	// Interval is zero for a minute.
	Interval time.Duration
	Log      logr.Logger
}

// Start returns when ctx ends.
func (n Notes) Start(ctx context.Context) error {
	for {
		select {
		case <-time.After(cmp.Or(n.Interval, time.Minute)):
		case <-ctx.Done():
			return nil
		}
		var runs v1.WorkflowRunList
		err := n.Cache.List(ctx, &runs, client.UnsafeDisableDeepCopy)
		if err = errors.Join(err, Note(ctx, n.Live, runs.Items)); err != nil && ctx.Err() == nil {
			n.Log.Error(err, "Failed to note the cost of the runs under way")
		}
	}
}
