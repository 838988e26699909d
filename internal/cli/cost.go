package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
)

type costCommand struct {
	con    console
	where  *clientFlags
	by     []string
	since  time.Duration
	month  time.Time
	output string
}

func newCostCommand(con console, host local.Host) *cobra.Command {
	c := &costCommand{con: con, where: newClientFlags(host)}
	cmd := &cobra.Command{
		Use:   "cost [RUN...]",
		Short: "Sum up what runs have spent",
		Long: "Sum up what runs have spent: all runs by namespace and workflow, or the named ones by step and model.\n" +
			"Runs that have been deleted count too, except by run or by step. A run counts on the day, in UTC, on which it started.\n" +
			"Their cost is kept by the day, so --since may have to go back to the start of its first day. It then says so.",
		Example: "  baton cost -A --since 168h --by namespace,model -o json\n  baton cost -A --month 2027-01 -o csv\n  baton cost --by month",
		RunE:    action(c.run),
	}
	c.where.register(cmd)
	c.where.registerAllNamespaces(cmd)
	choiceFlag(cmd, &c.output, "output", "o", "print data in this format", "json", "yaml", "csv")
	cmd.Flags().StringSliceVar(&c.by, "by", nil, "group by any of `"+joinDimensions(",")+"`")
	cmd.Flags().DurationVar(&c.since, "since", 0, "count only runs that started within this time, such as 24h")
	cmd.Flags().Func("month", "count only runs that started in this `month`, such as 2027-01", func(text string) (err error) {
		if c.month, err = time.Parse(client.MonthLayout, text); err != nil {
			return errors.New("it must be a month, such as 2027-01")
		}
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("since", "month")
	return cmd
}

func (c *costCommand) run(ctx context.Context, names []string) error {
	by, err := parseDimensions(c.by, len(names) > 0)
	if err != nil {
		return err
	}
	query := client.CostQuery{By: by}
	if c.since != 0 {
		query.From = c.con.now().Add(-c.since)
	} else if !c.month.IsZero() {
		query.From, query.Until = c.month, c.month.AddDate(0, 1, 0)
	}
	costs, err := sumCosts(ctx, c.where.client(), names, query)
	if err != nil {
		return err
	}
	c.con.warnOf(costs.Warnings...)
	c.warnOfUnread(costs.Unread)
	switch c.output {
	case "":
		c.con.out.Lines(display.Costs(costs, by)...)
		return nil
	case "csv":
		return display.WriteCostsCSV(c.con.out.Data(), costs, by)
	}
	return c.con.printData(c.output, costs)
}

// warnOfUnread only counts the runs whose records are withheld, since that may be all of them.
func (c *costCommand) warnOfUnread(unread []error) {
	withheld := 0
	for _, err := range unread {
		if client.IsWithheld(err) {
			withheld++
		} else {
			c.con.warnOf(err)
		}
	}
	if withheld > 0 {
		c.con.warn("the records of %s are removed or closed to you, so their steps and models, scripted or not, are unknown", display.Count(withheld, "run", "runs"))
	}
}

func parseDimensions(names []string, ofNamedRuns bool) (by []client.Dimension, err error) {
	switch {
	case len(names) == 0 && ofNamedRuns:
		return []client.Dimension{client.ByStep, client.ByModel}, nil
	case len(names) == 0:
		return []client.Dimension{client.ByNamespace, client.ByWorkflow}, nil
	}
	for _, name := range names {
		if !slices.Contains(client.Dimensions, client.Dimension(name)) {
			return nil, usagef("--by takes %s, not %q", joinDimensions(", "), name)
		}
		by = append(by, client.Dimension(name))
	}
	return by, nil
}

func joinDimensions(separator string) string {
	var names []string
	for _, dimension := range client.Dimensions {
		names = append(names, string(dimension))
	}
	return strings.Join(names, separator)
}

// sumCosts covers all runs when there are no names.
func sumCosts(ctx context.Context, runs *client.Client, names []string, query client.CostQuery) (client.Costs, error) {
	if len(names) == 0 {
		return runs.Costs(ctx, query)
	}
	var named []client.Run
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		run, err := runs.FindEvenSummary(ctx, name)
		if err != nil {
			return client.Costs{}, err
		}
		named = append(named, run)
	}
	return runs.CostsOf(ctx, named, query)
}
