package client

import (
	"context"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archiveapi"
	"baton.dev/baton/internal/run/runlist"
)

// ListChange brings the list of one place's runs up to date.
type ListChange struct {
	runlist.Change
	// Mine has, for each of Runs, the waits that this user may answer.
	Mine [][]v1.Wait
}

// WatchList reports the runs of one place, and then each change, until the context ends. After a
// failure it can be called again. A place that is not in use has no runs. The archive is left out.
func (c *Client) WatchList(ctx context.Context, place Place, report func(ListChange)) error {
	switch {
	case place == Cluster:
		connection, err := c.clusterInUse()
		if err != nil {
			return err
		} else if connection != nil {
			decider := connection.Decider()
			return decider.Follow(ctx, func(ctx context.Context) error {
				return connection.WatchList(ctx, withMine(ctx, decider.Waits, report))
			})
		}
	case !c.config.clusterOnly():
		host, err := c.Host()
		if err != nil {
			return err
		}
		return host.WatchList(ctx, withMine(ctx, allWaits, report))
	}
	report(ListChange{Change: runlist.Change{Whole: true}})
	<-ctx.Done()
	return ctx.Err()
}

// allWaits are for the owner of a local run.
func allWaits(_ context.Context, run *v1.WorkflowRun) ([]v1.Wait, error) {
	return run.Status.Waits, nil
}

func withMine(ctx context.Context, waits func(context.Context, *v1.WorkflowRun) ([]v1.Wait, error), report func(ListChange)) func(runlist.Change) error {
	return func(change runlist.Change) (err error) {
		mine := make([][]v1.Wait, len(change.Runs))
		for i, run := range change.Runs {
			if run.Status.Phase.Final() || run.DeletionTimestamp != nil || run.Spec.Cancel {
				continue
			}
			if mine[i], err = waits(ctx, run); err != nil {
				return err
			}
		}
		report(ListChange{Change: change, Mine: mine})
		return nil
	}
}

// ArchivedName opens a deleted run even if a later one has its name.
func ArchivedName(run *v1.WorkflowRun) string { return archiveapi.ExactName(run) }
