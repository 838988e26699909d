package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/local"
)

// List is the runs that could be read.
type List struct {
	Runs []Run
	// Warnings name the runs and the places that were left out.
	Warnings []error
	// MoreArchived is true if the archive has earlier runs than those listed.
	MoreArchived bool
}

// List gives the runs of both places, oldest first.
func (c *Client) List(ctx context.Context) (List, error) {
	list, err := c.ListIn(ctx, Local)
	if err != nil {
		return List{}, err
	}
	remote, err := c.ListIn(ctx, Cluster)
	if warning := c.clusterWarning(err); warning != nil {
		list.Warnings = append(list.Warnings, warning)
	} else if err != nil {
		return List{}, err
	}
	list.Runs, list.Warnings, list.MoreArchived = append(list.Runs, remote.Runs...), append(list.Warnings, remote.Warnings...), remote.MoreArchived
	slices.SortStableFunc(list.Runs, func(a, b Run) int { return compareAge(a.Object(), b.Object()) })
	return list, nil
}

// compareAge puts the older run first. A creation time has only seconds, so the start decides within one.
func compareAge(a, b *v1.WorkflowRun) int {
	started := func(run *v1.WorkflowRun) int64 {
		if run.Status.StartedAt == nil {
			return math.MaxInt64
		}
		return run.Status.StartedAt.UnixMicro()
	}
	return cmp.Or(cmp.Compare(a.CreationTimestamp.Unix(), b.CreationTimestamp.Unix()), cmp.Compare(started(a), started(b)))
}

// ListIn gives the runs of one place. A place that is not in use has none. Of the runs that are only
// in an archive it has the latest.
func (c *Client) ListIn(ctx context.Context, place Place) (List, error) {
	list, err := c.listExisting(ctx, place)
	if err != nil || place != Cluster {
		return list, err
	}
	archived, err := c.ListArchived(ctx, "")
	if err != nil {
		list.Warnings = append(list.Warnings, fmt.Errorf("deleted runs are left out, since %w", err))
	}
	// A run may have been deleted between the two requests.
	listed := sets.New[types.UID]()
	for _, run := range list.Runs {
		listed.Insert(run.Object().OriginUID())
	}
	archived.Runs = slices.DeleteFunc(archived.Runs, func(run Run) bool { return listed.Has(run.Object().UID) })
	list.Runs, list.MoreArchived = append(archived.Runs, list.Runs...), archived.MoreArchived
	return list, ctx.Err()
}

// ListArchived gives the deleted runs of a cluster that ended in a month or on a day, such as 2027-01,
// or else the latest. They are in the order in which they ended.
func (c *Client) ListArchived(ctx context.Context, ended string) (list List, err error) {
	connection, err := c.clusterInUse()
	if connection == nil {
		return list, err
	}
	runs, more, err := connection.ListArchived(ctx, ended)
	for _, run := range slices.Backward(runs) {
		list.Runs = append(list.Runs, run)
	}
	list.MoreArchived = more
	return list, err
}

func (c *Client) listExisting(ctx context.Context, place Place) (List, error) {
	if place == Cluster {
		return c.listOnCluster(ctx)
	}
	return c.listLocal()
}

func (c *Client) listLocal() (list List, err error) {
	if c.config.clusterOnly() {
		return list, nil
	}
	host, err := c.Host()
	if err != nil {
		return list, err
	}
	names, err := host.Names()
	for _, name := range names {
		if run, err := host.Open(name); err == nil {
			list.Runs = append(list.Runs, run)
		} else if !errors.Is(err, local.ErrNotFound) {
			list.Warnings = append(list.Warnings, err)
		}
	}
	return list, err
}

func (c *Client) listOnCluster(ctx context.Context) (list List, err error) {
	connection, err := c.clusterInUse()
	if connection == nil {
		return list, err
	}
	objects, err := connection.List(ctx)
	for i := range objects {
		list.Runs = append(list.Runs, connection.Run(&objects[i]))
	}
	return list, err
}

// clusterInUse is nil, with no error, for a user who has no cluster and has not asked for one.
func (c *Client) clusterInUse() (*cluster.Cluster, error) {
	if c.config.LocalOnly {
		return nil, nil
	}
	connection, err := c.cluster()
	if errors.Is(err, cluster.ErrNoCluster) && !c.config.clusterOnly() {
		return nil, nil
	}
	return connection, err
}

// clusterWarning is nil unless err is the failure of a cluster that the user did not ask for.
func (c *Client) clusterWarning(err error) error {
	if err == nil || c.config.clusterOnly() || errors.Is(err, context.Canceled) {
		return nil
	}
	return fmt.Errorf("only local runs are shown, since %w", err)
}

// Quotas gives the SpendQuotas of one place. The local ones are those of a configuration file.
func (c *Client) Quotas(ctx context.Context, place Place, configFile string) ([]v1.SpendQuota, error) {
	if place == Cluster {
		connection, err := c.clusterInUse()
		if connection == nil {
			return nil, err
		}
		return connection.Quotas(ctx)
	}
	if c.config.clusterOnly() {
		return nil, nil
	}
	host, err := c.Host()
	if err != nil {
		return nil, err
	}
	return host.Quotas(local.Setup{Config: configFile})
}
