package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/workflow/program"
)

type getCommand struct {
	con    console
	where  *clientFlags
	output string
	watch  bool
	// archived is a month or a day.
	archived string
}

func newGetCommand(con console, host local.Host) *cobra.Command {
	c := &getCommand{con: con, where: newClientFlags(host)}
	cmd := &cobra.Command{
		Use:   "get [RUN]",
		Short: "List runs, or show one as a tree",
		Long: "List runs, or show one as a tree. Runs are looked for here, and then in the cluster's namespace.\n" +
			"With -n, -A, --context or --kubeconfig only the cluster is asked; with --local it is not.",
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return c.getAll(ctx)
			}
			return c.getOne(ctx, args[0])
		}),
	}
	c.where.register(cmd)
	c.where.registerAllNamespaces(cmd)
	outputFlag(cmd, &c.output)
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "keep showing changes")
	cmd.Flags().StringVar(&c.archived, "archived", "", "list the archive's deleted runs that ended on a `date`, such as 2027-01 or 2027-01-04")
	for _, other := range []string{"watch", "local"} {
		cmd.MarkFlagsMutuallyExclusive("archived", other)
	}
	return cmd
}

func (c *getCommand) getOne(ctx context.Context, name string) error {
	if c.where.AllNamespaces {
		return usagef("a run is found by name in one namespace: use -n instead of -A")
	}
	if c.archived != "" {
		return usagef("a run is found in the archive by its name alone: leave out --archived")
	}
	run, err := c.where.client().FindEvenSummary(ctx, name)
	if err != nil {
		return err
	}
	show := c.printRun
	if c.output == "" {
		show = c.treePrinter(ctx, run)
	}
	if !c.watch {
		return show(run.Object())
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err = run.Watch(ctx, func(object *v1.WorkflowRun) {
		if err := show(object); err != nil {
			stop(err)
		}
	}, nil)
	return cmp.Or(context.Cause(ctx), err)
}

// treePrinter shows each state of a run in place of the last. If the program cannot be read, it
// shows what the status has.
func (c *getCommand) treePrinter(ctx context.Context, run client.Run) func(*v1.WorkflowRun) error {
	view, hints := display.NewView(c.con.out), newHints(c.con, c.where)
	var p *program.Program
	tried := false
	return func(object *v1.WorkflowRun) error {
		if !tried && object.Status.State.Program != "" {
			tried = true
			var err error
			p, err = migrate.LoadProgram(ctx, run.Records(), &object.Status)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil && !client.IsWithheld(err) {
				c.con.warn("only the status of %s is shown: %v", object.Name, err)
			}
		}
		now := c.con.now()
		var notices []string
		if here, isLocal := run.(*local.Run); isLocal {
			notices = append(notices, c.con.out.Paint(term.Dim, "directory "+term.Escape(here.Dir())))
		}
		for _, notice := range client.Notices(run) {
			notices = append(notices, strings.Split(term.Escape(notice), "\n")...)
		}
		view.Show(slices.Concat(display.Tree(c.con.out, object, p, now), notices, hints.waits(ctx, c.con.out, run.Records(), object, now)))
		return nil
	}
}

func (c *getCommand) printRun(object *v1.WorkflowRun) error {
	if c.watch && c.output == "yaml" {
		c.con.out.Lines("---")
	}
	return c.con.printData(c.output, asKubectlShows(object))
}

func asKubectlShows(object *v1.WorkflowRun) *v1.WorkflowRun {
	shown := *object
	shown.APIVersion, shown.Kind, shown.ManagedFields = v1.GroupVersion.String(), "WorkflowRun", nil
	return &shown
}

func (c *getCommand) getAll(ctx context.Context) error {
	runs := c.where.client()
	list, err := c.list(ctx, runs)
	if err != nil {
		return err
	}
	c.con.warnOf(list.Warnings...)
	if list.MoreArchived {
		c.con.err.Say("The archive has earlier runs too: list them with --archived MONTH.")
	}
	objects := make([]*v1.WorkflowRun, len(list.Runs))
	for i, run := range list.Runs {
		objects[i] = asKubectlShows(run.Object())
	}
	switch {
	case c.watch:
		show := c.changePrinter()
		if err := show(objects...); err != nil {
			return err
		}
		return runs.WatchAll(ctx, func(run *v1.WorkflowRun) error { return show(run) }, func(warning error) { c.con.warnOf(warning) })
	case c.output != "":
		return c.con.printData(c.output, map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	case len(objects) == 0:
		c.con.err.Say("No runs were found.")
	default:
		(&display.List{Out: c.con.out}).Print(objects, c.con.now())
	}
	return nil
}

func (c *getCommand) list(ctx context.Context, runs *client.Client) (client.List, error) {
	if c.archived != "" {
		return runs.ListArchived(ctx, c.archived)
	}
	return runs.List(ctx)
}

// changePrinter prints those of the runs that it is given whose rows have changed.
func (c *getCommand) changePrinter() func(...*v1.WorkflowRun) error {
	list, shown := &display.List{Out: c.con.out}, map[types.UID]string{}
	return func(objects ...*v1.WorkflowRun) error {
		var changed []*v1.WorkflowRun
		for _, run := range objects {
			row := fmt.Sprint(run.Status.Phase, run.Status.Progress, run.Status.Message, run.Status.Spend.USD)
			if row != shown[run.UID] {
				shown[run.UID] = row
				changed = append(changed, run)
			}
		}
		if c.output == "" {
			list.Print(changed, c.con.now())
			return nil
		}
		for _, run := range changed {
			if err := c.printRun(run); err != nil {
				return err
			}
		}
		return nil
	}
}
