package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/events"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/local"
)

type logsCommand struct {
	con    console
	where  *clientFlags
	format string
	follow bool
	// transcript shows that in place of the display.
	transcript bool
}

func newLogsCommand(con console, host local.Host) *cobra.Command {
	c := &logsCommand{con: con, where: newClientFlags(host), format: formatPlain}
	cmd := &cobra.Command{
		Use:   "logs RUN [STEP]",
		Short: "Show what each step of a run did and answered",
		Long: "Show what each step of a run did and answered. With --transcript, STEP is a name, for all\n" +
			"attempts within that step, or a path as the display shows it, such as 'repair#2/fix'.",
		Example: "  baton logs fix-bug-x7k2p fix --transcript",
		Args:    cobra.MatchAll(cobra.RangeArgs(1, 2), c.checkStep),
		RunE:    action(c.run),
	}
	c.where.register(cmd)
	cmd.Flags().BoolVarP(&c.follow, "follow", "f", false, "follow the agents live")
	cmd.Flags().BoolVar(&c.transcript, "transcript", false, "show every message, tool call and result, and all that commands printed")
	cmd.MarkFlagsMutuallyExclusive("follow", "transcript")
	choiceFlag(cmd, &c.format, "format", "", "text for people, or lines of JSON", formatPlain, formatJSONL)
	return cmd
}

func (c *logsCommand) checkStep(_ *cobra.Command, args []string) error {
	if len(args) > 1 && !c.transcript {
		return errors.New("a step can be named only with --transcript")
	}
	return nil
}

func (c *logsCommand) run(ctx context.Context, args []string) error {
	run, err := c.where.client().Find(ctx, args[0])
	if err != nil {
		return err
	}
	if c.transcript {
		return printTranscript(ctx, c.con.out, run, strings.Join(args[1:], ""), c.format)
	}
	progress, stream := display.NewProgress(c.con.out, c.con.now), &events.Writer{To: c.con.out.Data()}
	var observer follow.Observer = progress
	if c.format == formatJSONL {
		observer = stream
	}
	v := &viewer{con: c.con, run: run, progress: progress, follower: follow.New(run.Records(), observer), latest: run.Object()}
	if c.follow {
		err = v.watch(ctx, ignoreWaits{})
	} else {
		err = v.show(ctx, run.Object())
	}
	progress.Finish()
	if status := v.latest.Status; err == nil && c.format == formatPlain && !status.Phase.Final() {
		c.con.out.Say("%s: %s", cmp.Or(status.Phase, v1.PhasePending), status.Message)
	}
	return errors.Join(err, stream.Err())
}
