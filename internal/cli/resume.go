package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
)

type resumeCommand struct {
	con        console
	where      *clientFlags
	source     *sourceFlags
	session    *session
	from, file string
	budget     v1.Limit
	models     []string
	dryRun     bool
}

func newResumeCommand(con console, host local.Host) *cobra.Command {
	where := newClientFlags(host)
	c := &resumeCommand{con: con, where: where, source: newSourceFlags(host.Env), session: newSession(con, where)}
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a suspended, interrupted or failed run",
		Long: "Go on with a run, without repeating its finished steps. One that has ended is succeeded by\n" +
			"a new run, which takes over its results, workspace and spend." + foregroundHelp,
		Example: `  baton resume fix-bug-x7k2p --file fix-bug.yaml --budget-usd 5
  baton resume fix-bug-x7k2p --from review --model deep --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: action(c.run),
	}
	where.register(cmd)
	acceptIncludeChanges(cmd)
	c.session.register(cmd)
	c.source.register(cmd)
	limitFlags(cmd, &c.budget, "set the new run's budget")
	cmd.Flags().StringVar(&c.from, "from", "", "run this `step` again, and all that follows it")
	cmd.Flags().StringVar(&c.file, "file", "", "go on with the corrected workflow in this `file`")
	cmd.Flags().StringArrayVar(&c.models, "model", nil, "use model TO for the prompts that still run, or for those with the model FROM: `[FROM=]TO`")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "say what would be used again and what would run, and run nothing")
	return cmd
}

func (c *resumeCommand) run(ctx context.Context, args []string) error {
	runs := c.where.client()
	run, err := runs.Find(ctx, args[0])
	if err != nil {
		return err
	}
	options := client.ResumeOptions{From: c.from, Budget: c.budget, ConfigFile: c.source.config, Models: c.models}
	if c.file != "" {
		_, isLocal := run.(*local.Run)
		c.source.forCluster = !isLocal
		if options.Workflow, err = c.source.load(c.file); err != nil {
			return err
		}
	}
	if c.dryRun {
		preview, warnings, err := runs.PreviewResume(ctx, run, options)
		c.con.printProblems(warnings)
		for line := range strings.Lines(preview) {
			c.con.out.Lines(term.Escape(strings.TrimSpace(line)))
		}
		return explainRefusal(err)
	}
	resumed, warnings, err := runs.Resume(ctx, run, options)
	c.con.printProblems(warnings)
	switch {
	case err != nil:
		return explainRefusal(err)
	case resumed.Run == run:
		return c.session.confirm(ctx, resumed, "resumed")
	}
	return c.session.attach(ctx, resumed)
}

func explainRefusal(err error) error {
	switch {
	case errors.Is(err, client.ErrNotEnded):
		return usagef("%w, so it can only go on as it is: cancel it first to change it", err)
	case errors.Is(err, client.ErrSucceeded):
		return usagef("%w: say with --from or --file what should run again", err)
	}
	return err
}
