package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runlist"
)

// sharedView is the part of a SharedList that one user may see.
type sharedView struct {
	list   *SharedList
	may    func(ctx context.Context, namespace string) (bool, error)
	report func(runlist.Change) error
	// verdicts has the namespaces that have had runs since the last whole change.
	verdicts map[string]bool
	// turn counts through the hidden ones, for nextDenied.
	turn int
}

// follow is WatchList. When the user's roles change, it reports the whole list again.
func (v *sharedView) follow(ctx context.Context) error {
	for {
		if err := v.followFromStart(ctx); !errors.Is(err, errStartOver) {
			return err
		}
	}
}

func (v *sharedView) followFromStart(ctx context.Context) (err error) {
	f, checks := v.list.join(), time.NewTicker(roleCheck)
	defer v.list.leave(f)
	defer checks.Stop()
	for err == nil {
		select {
		case change, open := <-f.changes:
			if !open {
				return f.ended
			}
			err = v.show(ctx, change)
		case <-checks.C:
			due := maps.Clone(v.verdicts)
			maps.DeleteFunc(due, func(_ string, allowed bool) bool { return !allowed })
			for _, namespace := range nextDenied(v.verdicts, &v.turn) {
				due[namespace] = true
			}
			err = v.check(ctx, due)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (v *sharedView) show(ctx context.Context, change runlist.Change) error {
	if change.Whole {
		v.verdicts = map[string]bool{}
	}
	namespaces := map[string]bool{}
	for _, run := range slices.Concat(change.Runs, change.Removed) {
		namespaces[run.Namespace] = true
	}
	if err := v.check(ctx, namespaces); err != nil {
		return err
	}
	hidden := func(run *v1.WorkflowRun) bool { return !v.verdicts[run.Namespace] }
	shown := runlist.Change{
		Whole: change.Whole, Runs: slices.DeleteFunc(slices.Clone(change.Runs), hidden), Removed: slices.DeleteFunc(slices.Clone(change.Removed), hidden),
	}
	if !shown.Whole && len(shown.Runs)+len(shown.Removed) == 0 {
		return nil
	}
	return v.report(shown)
}

// check notes a verdict on each namespace, and returns errStartOver if one has changed.
func (v *sharedView) check(ctx context.Context, namespaces map[string]bool) error {
	for namespace := range namespaces {
		allowed, err := v.may(ctx, namespace)
		if err != nil {
			return err
		}
		if was, known := v.verdicts[namespace]; known && was != allowed {
			return errStartOver
		}
		v.verdicts[namespace] = allowed
	}
	return nil
}

// mayFollowRuns asks about all namespaces first, which settles it for each of them.
func (c *Cluster) mayFollowRuns(ctx context.Context, namespace string) (allowed bool, err error) {
	for _, scope := range []*Cluster{c.In(""), c.In(namespace)} {
		if allowed, err = scope.review(ctx, listRuns); allowed {
			allowed, err = scope.review(ctx, watchRuns)
		}
		if allowed || err != nil {
			break
		}
	}
	return allowed, c.explain(ctx, err, watchRuns)
}
