package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
)

func newOutputCommand(con console, host local.Host) *cobra.Command {
	where, patch := newClientFlags(host), false
	cmd := &cobra.Command{
		Use:   "output RUN [STEP]",
		Short: "Print the whole result of a run, or of one step",
		Long: "Print the whole result of a run, or of one step. STEP is a name, for its latest output,\n" +
			"or a path as the display shows it, such as 'repair#2/fix', for one pass or copy.",
		Example: "  baton output fix-bug-x7k2p fix --patch | git apply",
		Args:    cobra.RangeArgs(1, 2),
		RunE: action(func(ctx context.Context, args []string) error {
			run, err := where.client().Find(ctx, args[0])
			if err != nil {
				return err
			}
			ref, err := client.FindOutput(ctx, run, strings.Join(args[1:], ""))
			switch {
			case err != nil:
				return err
			case patch:
				return printPatch(ctx, con, run, ref)
			}
			return printOutput(ctx, con.out, run, ref, con.out.Terminal)
		}),
	}
	where.register(cmd)
	cmd.Flags().BoolVar(&patch, "patch", false, "print the change to files that belongs to this output, as a patch")
	return cmd
}

func printOutput(ctx context.Context, to term.Output, run client.Run, ref v1.Ref, endLine bool) error {
	out := &lastByte{to: to.Data(), last: '\n'}
	err := client.ReaderOf(ctx, run).WriteOutput(out, ref)
	if err == nil && endLine && out.last != '\n' {
		_, err = io.WriteString(out, "\n")
	}
	return err
}

func printPatch(ctx context.Context, con console, run client.Run, ref v1.Ref) error {
	diff, err := client.OutputDiff(ctx, run, ref)
	if err == nil {
		err = con.printDiff(ctx, diff)
	}
	if err == nil {
		err = con.requireWhole(diff)
	}
	if err == nil && len(diff.Files) == 0 {
		con.warn("there is no patch: no file was changed for this output")
	}
	return err
}

// lastByte is a writer that remembers the last byte that it passed on.
type lastByte struct {
	to   io.Writer
	last byte
}

func (l *lastByte) Write(p []byte) (int, error) {
	if len(p) > 0 {
		l.last = p[len(p)-1]
	}
	return l.to.Write(p)
}
