package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
)

type diffCommand struct {
	con   console
	where *clientFlags
	stat  bool
	apply bool
	wait  int32
}

func newDiffCommand(con console, host local.Host) *cobra.Command {
	c := &diffCommand{con: con, where: newClientFlags(host)}
	cmd := &cobra.Command{
		Use:   "diff RUN [STEP]",
		Short: "Show what a run, or one step, has changed in the files",
		Long: "Show what a run, or one step, has changed in the files. STEP is a name, for all its passes, copies\n" +
			"and members, or a path such as 'repair#2/fix'. A run that waits for approval shows what would be approved.\n\n" +
			"In a pipe this is a patch, and --apply makes the change in your own files. The exit status is 1 if\n" +
			"a part of the change is not in it.",
		Example: "  baton diff fix-bug-x7k2p --stat\n  baton diff fix-bug-x7k2p fix --apply",
		Args:    cobra.RangeArgs(1, 2),
		RunE:    action(c.run),
	}
	c.where.register(cmd)
	cmd.Flags().BoolVar(&c.stat, "stat", false, "list the files, with their numbers of lines")
	cmd.Flags().BoolVar(&c.apply, "apply", false, "make the change in your own files")
	cmd.Flags().Int32Var(&c.wait, "wait", 0, "the `id` of the approval, where the run waits for several")
	return cmd
}

func (c *diffCommand) run(ctx context.Context, args []string) error {
	if len(args) > 1 && c.wait != 0 {
		return usagef("give either a step or --wait")
	}
	if c.stat && c.apply {
		return usagef("give either --stat or --apply")
	}
	run, err := c.where.client().Find(ctx, args[0])
	if err != nil {
		return err
	}
	review, err := c.load(ctx, run, args[1:])
	switch {
	case errors.Is(err, client.ErrSeveralWaits):
		return newHints(c.con, c.where).chooseWait(ctx, c.con, run, err)
	case err != nil:
		return err
	case c.apply:
		return c.applyDiff(ctx, run, review.Diff)
	case c.stat && review.Push != nil:
		c.con.page(ctx, c.con.out, display.Review(c.con.out, review, display.All))
	case c.stat:
		c.con.page(ctx, c.con.out, display.Files(c.con.out, review.Diff, display.All))
	default:
		if err := c.con.printDiff(ctx, review.Diff); err != nil {
			return err
		}
	}
	c.con.err.Lines(display.Omissions(c.con.err, review.OnlyInCommits(), display.All)...)
	return c.con.requireWhole(review.Diff)
}

func (c *diffCommand) load(ctx context.Context, run client.Run, step []string) (review client.Review, err error) {
	if len(step) > 0 {
		review.Diff, err = client.StepDiff(ctx, run, v1.Path(step[0]))
		return review, err
	}
	ref, err := client.FindReview(run.Object(), c.wait)
	switch {
	case err != nil:
		return review, err
	case ref != "":
		return client.ReadReview(ctx, run.Records(), ref)
	}
	review.Diff, err = client.RunDiff(ctx, run)
	return review, err
}

// applyDiff applies all of a change, or none of it.
func (c *diffCommand) applyDiff(ctx context.Context, run client.Run, diff client.Diff) error {
	if c.con.requireWhole(diff) != nil {
		return errors.New("nothing was applied, since the diff is not the whole change")
	}
	if len(diff.Files) == 0 {
		c.con.notify([]string{"There are no changes to apply."})
		return nil
	}
	top, err := c.where.client().Apply(ctx, run, diff)
	if err == nil {
		c.con.notify([]string{"Applied the change to " + top + "."})
	}
	return err
}

// printDiff writes a diff for a person on a terminal, and exactly anywhere else.
func (c console) printDiff(ctx context.Context, diff client.Diff) error {
	if c.out.Terminal {
		c.page(ctx, c.out, display.Diff(c.out, diff))
		return nil
	}
	_, err := diff.WriteTo(c.out)
	return err
}

// requireWhole says what a diff leaves out, and fails if that is anything.
func (c console) requireWhole(diff client.Diff) error {
	omissions := diff.Omissions()
	if len(omissions) == 0 {
		return nil
	}
	c.err.Lines(display.Omissions(c.err, omissions, display.All)...)
	return exitFailed
}
