package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/doctor"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/workflow/compile"
)

func newDoctorCommand(con console, host local.Host) *cobra.Command {
	source, where := newSourceFlags(host.Env), newClientFlags(host)
	cmd := &cobra.Command{
		Use:   "doctor [FILE|NAME]",
		Short: "Check keys, models, git and the cluster, and say what to fix",
		Long: "Check keys, models, git and the cluster, and say what to fix. With a workflow, check the models that it uses here.\n\n" +
			"It calls no model and prints no key. With -n, --context or --kubeconfig it checks only the cluster. " +
			"The exit status is 1 after a problem, and 0 after warnings alone.",
		Args: cobra.MaximumNArgs(1),
	}
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		report := doctorReport{con: con, counts: map[doctor.Level]int{}}
		chosen := where.Cluster != cluster.Options{}
		if !chosen || len(args) > 0 || source.config != "" {
			if err := checkHere(ctx, report, host.Env, source, args); err != nil {
				return err
			}
		}
		if chosen || !where.LocalOnly && len(args) == 0 {
			report.section(ctx, "Cluster", doctor.Cluster(ctx, where.Cluster, cmd.Root().Version))
		}
		return report.end(ctx)
	})
	source.register(cmd)
	where.register(cmd)
	cmd.Flags().Lookup("local").Usage = "leave the cluster out"
	cmd.ValidArgsFunction = source.completeWorkflows
	return cmd
}

func checkHere(ctx context.Context, report doctorReport, env local.Env, source *sourceFlags, args []string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	var w *client.Workflow
	setup := local.Setup{Config: source.config}
	if len(args) > 0 {
		if w, err = source.load(args[0]); err != nil {
			return err
		}
		_, problems := w.Compile(compile.Options{})
		if err := report.con.check(problems); err != nil {
			return err
		}
		if setup, err = w.LocalSetup(setup); err != nil {
			return err
		}
	}
	models, problems := setup.LoadModels(env.Get)
	if err := report.con.check(problems); err != nil {
		return err
	}
	report.section(ctx, "This machine", doctor.Machine(ctx, env, dir))
	if w != nil {
		report.section(ctx, "Models", doctor.Workflow(ctx, models.Set, w))
	} else {
		report.section(ctx, "Models", doctor.Providers(ctx, models.Set))
	}
	return nil
}

// doctorReport prints findings as they come, and counts them.
type doctorReport struct {
	con    console
	counts map[doctor.Level]int
}

func (r doctorReport) section(ctx context.Context, title string, findings []doctor.Finding) {
	if ctx.Err() != nil {
		return // An interrupted check has found nothing.
	}
	out := r.con.out
	marks := map[doctor.Level]string{
		doctor.OK: out.Paint(term.Green, "✓"), doctor.Skipped: out.Paint(term.Dim, "-"),
		doctor.Warning: out.Paint(term.Yellow, "!"), doctor.Problem: out.Paint(term.Red, "✗"),
	}
	line := func(text string) string { return term.Escape(strings.Join(strings.Fields(text), " ")) }
	var rows [][]string
	for _, finding := range findings {
		r.counts[finding.Level]++
		rows = append(rows, []string{"  " + marks[finding.Level] + " " + line(finding.Subject), line(finding.Text)})
		if finding.Remedy != "" {
			rows = append(rows, []string{"", line(finding.Remedy)})
		}
	}
	out.Lines(slices.Concat([]string{out.Paint(term.Bold, title)}, term.Table(rows), []string{""})...)
}

func (r doctorReport) end(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	problems := r.counts[doctor.Problem]
	r.con.out.Say("%s, %s.", display.Count(problems, "problem", "problems"), display.Count(r.counts[doctor.Warning], "warning", "warnings"))
	if problems > 0 {
		return exitFailed
	}
	return nil
}
