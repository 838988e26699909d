package cluster

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runlist"
)

// WatchList reports the runs of the namespace, and then each change, until the context ends or report
// fails. It lists them again when its resource version has expired. A request that fails ends it at
// once, so that the caller never takes an old list for a current one.
func (c *Cluster) WatchList(ctx context.Context, report func(runlist.Change) error) error {
	if c.Shared != nil && c.Namespace == "" {
		return (&sharedView{list: c.Shared, may: c.mayFollowRuns, report: report}).follow(ctx)
	}
	watching, stop := context.WithCancelCause(logr.NewContext(ctx, logr.Discard()))
	defer stop(nil)
	source := &listWatch{cluster: c, list: &v1.WorkflowRunList{}, selector: fields.Everything(), giveUp: stop}
	store := changeStore(func(change runlist.Change) error {
		err := report(change)
		if err != nil {
			stop(err)
		}
		return err
	})
	cache.NewReflectorWithOptions(source.forInformer(), &v1.WorkflowRun{}, store, cache.ReflectorOptions{}).RunWithContext(watching)
	return c.explain(ctx, context.Cause(watching), watchRuns)
}

// changeStore is a reflector's store that passes each change on, and keeps nothing.
type changeStore func(runlist.Change) error

func (s changeStore) Add(run any) error    { return s(runlist.Change{Runs: asRuns(run)}) }
func (s changeStore) Update(run any) error { return s.Add(run) }
func (s changeStore) Delete(run any) error { return s(runlist.Change{Removed: asRuns(run)}) }
func (changeStore) Resync() error          { return nil }

func (s changeStore) Replace(runs []any, _ string) error {
	return s(runlist.Change{Whole: true, Runs: asRuns(runs...)})
}

func asRuns(objects ...any) []*v1.WorkflowRun {
	runs := make([]*v1.WorkflowRun, len(objects))
	for i, object := range objects {
		runs[i] = object.(*v1.WorkflowRun)
	}
	return runs
}
