package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
)

type artifactsCommand struct {
	con        console
	where      *clientFlags
	to, output string
}

func newArtifactsCommand(con console, host local.Host) *cobra.Command {
	c := &artifactsCommand{con: con, where: newClientFlags(host)}
	cmd := &cobra.Command{
		Use:   "artifacts RUN [STEP]",
		Short: "List or fetch the files that a run's steps have kept",
		Long: "List or fetch the files that a run's steps have kept. STEP is a name, for all its passes, copies and\n" +
			"members, or a path such as 'repair#2/fix'. Each attempt's files are in a folder named by its path.\n\n" +
			"No file is replaced. The exit status is 1 if an artifact was not kept, or cannot be fetched.",
		Example: "  baton artifacts fix-bug-x7k2p\n  baton artifacts fix-bug-x7k2p test --to out",
		Args:    cobra.RangeArgs(1, 2),
		RunE:    action(c.run),
	}
	c.where.register(cmd)
	cmd.Flags().StringVar(&c.to, "to", "", "fetch the files into this `directory`")
	choiceFlag(cmd, &c.output, "output", "o", "print the list in this format", "json", "yaml")
	return cmd
}

func (c *artifactsCommand) run(ctx context.Context, args []string) error {
	run, err := c.where.client().Find(ctx, args[0])
	if err != nil {
		return err
	}
	all, err := client.Artifacts(ctx, run, v1.Path(strings.Join(args[1:], "")))
	if err == nil && c.to != "" && len(all) > 0 {
		err = client.Download(ctx, run, all, c.to)
	}
	if err == nil {
		err = c.print(all)
	}
	if err == nil && slices.ContainsFunc(all, func(artifact client.Artifact) bool { return artifact.Missing != "" }) {
		return exitFailed
	}
	return err
}

func (c *artifactsCommand) print(all []client.Artifact) error {
	if c.output != "" {
		return c.con.printData(c.output, all)
	}
	rows := [][]string{{"NAME", "BYTES"}}
	for _, artifact := range all {
		if artifact.Missing == "" {
			rows = append(rows, []string{c.con.out.Visible(artifact.Name), strconv.FormatInt(artifact.Size, 10)})
		}
	}
	if len(rows) > 1 {
		c.con.out.Lines(term.Table(rows)...)
	}
	for _, artifact := range all {
		if artifact.Missing != "" {
			// A line break in a name must not begin a line that seems to be Baton's.
			c.con.warn("%s", strings.ReplaceAll(artifact.Name+" is missing: "+artifact.Missing, "\n", `\n`))
		}
	}
	if len(all) == 0 {
		c.con.warn("there are no artifacts: a step keeps the files that match its `artifacts` when an attempt ends")
	}
	return nil
}
