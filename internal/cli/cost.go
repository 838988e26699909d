package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
)

type costFlags struct {
	by     []string
	since  time.Duration
	output string
}

func (a *app) costCommand() *cobra.Command {
	var flags costFlags
	cmd := a.onRuns(&cobra.Command{
		Use:   "cost [RUN...]",
		Short: "Sum up what runs have spent",
		Long: "Sum up what runs have spent: all runs by namespace and workflow, or the named ones by step and model.\n" +
			"Runs that have been deleted are not counted.",
		Example: "  baton cost -A --since 168h --by namespace,model -o json",
		RunE:    a.action(func(ctx context.Context, args []string) error { return a.cost(ctx, args, flags) }),
	})
	a.allNamespacesFlag(cmd)
	outputFlag(cmd, &flags.output)
	cmd.Flags().StringSliceVar(&flags.by, "by", nil, "group by any of `"+strings.Join(dimensions, ",")+"`")
	cmd.Flags().DurationVar(&flags.since, "since", 0, "count only runs that were created within this time, such as 24h")
	return cmd
}

func (a *app) cost(ctx context.Context, names []string, flags costFlags) error {
	sums := &spending{by: flags.by, rows: map[costKey]v1.Usage{}}
	for _, dimension := range sums.by {
		if !slices.Contains(dimensions, dimension) {
			return usagef("--by takes %s, not %q", strings.Join(dimensions, ", "), dimension)
		}
	}
	if len(sums.by) == 0 {
		if sums.by = []string{byNamespace, byWorkflow}; len(names) > 0 {
			sums.by = []string{byStep, byModel}
		}
	}
	runs, err := a.namedRuns(ctx, names)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if flags.since == 0 || a.now().Sub(run.Object().CreationTimestamp.Time) <= flags.since {
			if err := sums.addRun(ctx, run); err != nil {
				return err
			}
		}
	}
	if sums.unread > 0 {
		a.warn("the records of %s are removed or closed to you, so their steps and models, scripted or not, are unknown", display.Count(sums.unread, "run", "runs"))
	}
	if flags.output != "" {
		return a.printData(flags.output, map[string]any{"rows": sums.sorted(), "total": sums.total})
	}
	a.out.Lines(sums.table()...)
	return nil
}

// namedRuns gives all runs when there are no names.
func (a *app) namedRuns(ctx context.Context, names []string) (runs []Run, err error) {
	if len(names) == 0 {
		return a.listRuns(ctx)
	}
	for _, name := range names {
		run, err := a.findRun(ctx, name)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}
