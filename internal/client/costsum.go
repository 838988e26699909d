package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/run/cost"
)

// runsAtOnce bounds the load that summing up puts on the API server.
const runsAtOnce = 4

// Costs sums up what was spent in both places, also by runs that have been deleted.
func (c *Client) Costs(ctx context.Context, query CostQuery) (Costs, error) {
	return sumUp(query, func(sums *costSums) error {
		if err := c.addPlace(ctx, sums, Local); err != nil {
			return err
		}
		err := c.addPlace(ctx, sums, Cluster)
		if warning := c.clusterWarning(err); warning != nil {
			sums.warnings, err = append(sums.warnings, warning), nil
		}
		return err
	})
}

// CostsIn is Costs for one place.
func (c *Client) CostsIn(ctx context.Context, place Place, query CostQuery) (Costs, error) {
	return sumUp(query, func(sums *costSums) error { return c.addPlace(ctx, sums, place) })
}

// sumUp starts again from the beginning of the first day, if that day cannot be divided.
func sumUp(query CostQuery, add func(*costSums) error) (Costs, error) {
	sums := newCostSums(query)
	err := add(sums)
	if errors.Is(err, errWholeDay) {
		query.From = startOfDay(query.From)
		sums = newCostSums(query)
		sums.warnings = []error{fmt.Errorf("counting from %s, since %w", query.From.Format("2006-01-02 15:04 MST"), err)}
		err = add(sums)
	}
	return sums.costs(), err
}

// CostsOf sums up what some runs have spent. It fails only if the context ends.
func (c *Client) CostsOf(ctx context.Context, runs []Run, query CostQuery) (Costs, error) {
	sums := newCostSums(query)
	err := c.addRuns(ctx, sums, runs)
	return sums.costs(), err
}

// addPlace adds the reports, and the runs that are not in them. It reads the runs first, so that one
// which is counted in between is found in a report.
func (c *Client) addPlace(ctx context.Context, sums *costSums, place Place) error {
	list, err := c.listExisting(ctx, place)
	if err != nil {
		return err
	}
	sums.warnings = append(sums.warnings, list.Warnings...)
	if sums.groupsBy(ByRun, ByStep) {
		return c.addRuns(ctx, sums, list.Runs)
	}
	reports, err := c.costReports(ctx, place, sums.CostQuery)
	if err != nil {
		sums.warnings = append(sums.warnings, fmt.Errorf("the cost of deleted runs may be missing, since %w", err))
	}
	runs, err := sums.addReports(reports, list.Runs, err == nil)
	if err != nil {
		return err
	}
	return c.addRuns(ctx, sums, runs)
}

func (c *Client) costReports(ctx context.Context, place Place, query CostQuery) ([]v1.CostReport, error) {
	if place == Cluster {
		connection, err := c.clusterInUse()
		if connection == nil {
			return nil, err
		}
		return connection.CostReports(ctx, query.From, query.Until)
	}
	if c.config.clusterOnly() {
		return nil, nil
	}
	host, err := c.Host()
	if err != nil {
		return nil, err
	}
	return host.CostReports()
}

func (c *Client) addRuns(ctx context.Context, sums *costSums, runs []Run) error {
	parts, unread := make([]cost.Parts, len(runs)), make([]error, len(runs))
	var group errgroup.Group
	group.SetLimit(runsAtOnce)
	for i, run := range runs {
		if sums.covers(cost.StartOf(run.Object())) && cost.HasSpent(&run.Object().Status) {
			group.Go(func() error {
				parts[i], unread[i] = c.partsOf(ctx, run, sums.groupsBy(ByStep, ByModel))
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, run := range runs {
		object := run.Object()
		for source, usage := range parts[i] {
			key := CostKey{Namespace: object.Namespace, Workflow: object.WorkflowName(), Run: object.Name, Step: source.Step, Model: source.Model, Scripted: source.Scripted}
			sums.add(key, cost.StartOf(object), usage)
		}
		if unread[i] != nil {
			sums.unread = append(sums.unread, fmt.Errorf("the steps and models of %s, scripted or not, are unknown: %w", object.Name, unread[i]))
		}
	}
	return nil
}

func (c *Client) partsOf(ctx context.Context, run Run, split bool) (cost.Parts, error) {
	if here, isLocal := run.(*local.Run); isLocal {
		if parts, noted := here.NotedCost(); noted {
			return parts, nil
		}
	}
	if listed, onCluster := run.(*cluster.Run); onCluster {
		whole, err := listed.Whole(ctx)
		if err != nil {
			return cost.Unsplit(&run.Object().Status), err
		}
		run = whole
	}
	object := run.Object()
	if !split {
		return cost.Sum(ctx, run.Records(), &object.Status)
	}
	if known, ok := c.endedCosts.Load(object.UID); ok {
		return known.(cost.Parts), nil
	}
	parts, err := cost.Split(ctx, run.Records(), &object.Status)
	if err == nil && object.Status.Phase.Final() {
		c.endedCosts.Store(object.UID, parts)
	}
	return parts, err
}

type costSums struct {
	CostQuery
	groups           map[CostKey]v1.Usage
	warnings, unread []error
}

func newCostSums(query CostQuery) *costSums {
	return &costSums{CostQuery: query, groups: map[CostKey]v1.Usage{}}
}

func (s *costSums) add(full CostKey, at time.Time, usage v1.Usage) {
	full.Namespace, full.Day, full.Month = cmp.Or(full.Namespace, LocalNamespace), at.UTC().Format(time.DateOnly), at.UTC().Format(MonthLayout)
	key := CostKey{Scripted: full.Scripted}
	for _, dimension := range s.By {
		*key.field(dimension) = *full.field(dimension)
	}
	s.groups[key] = s.groups[key].Plus(usage)
}

func (s *costSums) costs() Costs {
	costs := Costs{From: s.From.UTC(), Rows: []CostRow{}, Warnings: s.warnings, Unread: s.unread}
	for key, usage := range s.groups {
		costs.Rows = append(costs.Rows, CostRow{key, usage})
		if !key.Scripted {
			costs.Total = costs.Total.Plus(usage)
		}
	}
	slices.SortFunc(costs.Rows, func(a, b CostRow) int {
		return cmp.Or(cmp.Compare(a.Month, b.Month), cmp.Compare(a.Day, b.Day),
			cmp.Compare(b.USD, a.USD), cmp.Compare(b.Tokens, a.Tokens), slices.Compare(a.Values(s.By), b.Values(s.By)), realFirst(a, b))
	})
	return costs
}

func realFirst(a, b CostRow) int {
	switch {
	case a.Scripted == b.Scripted:
		return 0
	case b.Scripted:
		return -1
	}
	return 1
}
