package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/spend/quota"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

type runCommand struct {
	con     console
	env     local.Env
	where   *clientFlags
	source  *sourceFlags
	request requestFlags
	session *session
	script  string
	event   string
	models  []string

	dryRun, worktree, includeChanges bool
}

func newRunCommand(con console, host local.Host) *cobra.Command {
	where := newClientFlags(host)
	c := &runCommand{con: con, env: host.Env, where: where, source: newSourceFlags(host.Env), session: newSession(con, where)}
	cmd := &cobra.Command{
		Use:   "run FILE|NAME [INPUT...]",
		Short: "Run a workflow in the current directory",
		Long: "Run a workflow in the current directory. The input is the arguments, or else standard input.\n" +
			"A workflow that pushes works in a private copy of HEAD, and leaves your files as they are.\n" +
			"Progress goes to standard error; standard output stays empty unless --format is given.\n\n" +
			"This is no sandbox: steps can do whatever you can. They are not given the providers' keys.",
		Example: `  baton run fix-bug.yaml "the login fails for names with a dot"
  git diff | baton run review.toml --format text
  baton run fix-bug.yaml --script replies.yaml   # rehearse without a key
  baton run issue-to-pr.yaml --event payload.json`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.source.completeWorkflows,
		RunE:              action(c.run),
	}
	c.source.register(cmd)
	c.request.register(cmd)
	c.session.register(cmd)
	cmd.Flags().BoolVar(&c.worktree, "worktree", false, "work in a private copy of HEAD, as a workflow that pushes always does")
	cmd.Flags().BoolVar(&c.includeChanges, "include-changes", false, "bring your uncommitted changes and unpushed commits into a private copy, and so into a push")
	cmd.Flags().StringVar(&c.script, "script", "", "answer from this `file` instead of calling any model")
	cmd.Flags().StringVar(&c.event, "event", "", "run for the webhook payload in this `file`, or \"none\" for no event; GitHub Actions' own is found by itself")
	cmd.Flags().StringArrayVar(&c.models, "model", nil, "use model TO for every step, or in place of FROM: `[FROM=]TO`")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "print the steps with their models, prices and limits, and run nothing")
	return cmd
}

func (c *runCommand) run(ctx context.Context, args []string) error {
	w, err := c.source.load(args[0])
	if err != nil {
		return err
	}
	spec, err := c.request.spec(w.Document)
	if err != nil {
		return err
	}
	// An event that starts no run needs no key.
	site, starts, err := c.takeEvent(ctx, w, &spec)
	if err != nil || !starts {
		return err
	}
	setup, err := w.LocalSetup(local.Setup{Config: c.source.config, Script: c.script, Models: c.models, Budget: spec.Budget})
	if err != nil {
		return err
	}
	setup.IncludeChanges = c.includeChanges
	if c.worktree {
		setup.Placement = local.PlaceInCopy
	}
	models, problems := setup.LoadModels(c.env.Get)
	if models == nil {
		_, more := w.Compile(compile.Options{})
		return c.con.check(append(problems, more...))
	}
	c.con.printProblems(problems)
	if err := checkRemap(w, spec, c.models); err != nil {
		return err
	}
	if c.dryRun {
		return c.printDryRun(w, spec, setup, models)
	}
	for name, preset := range w.Presets {
		if value, found := models.Preset(name, preset, c.env); found && spec.Inputs[name].Raw == nil {
			raw, _ := json.Marshal(value) // Any string can be encoded.
			spec.Inputs[name] = apiextensionsv1.JSON{Raw: raw}
		}
	}
	p, err := compileRun(c.con, w, local.NewName(w.Name), &spec, args[1:], compile.Options{Models: models, Local: true})
	if err != nil {
		return err
	}
	p.Site = site
	return c.start(ctx, p, setup)
}

func (c *runCommand) start(ctx context.Context, p *program.Program, setup local.Setup) error {
	if workspace := p.Workspace; workspace != nil && workspace.Git != nil {
		c.con.warn("a local run starts from the current directory, and does not clone %s", workspace.Git.URL)
	}
	if err := c.checkCommit(ctx, p, setup.Dir); err != nil {
		return err
	}
	run, err := c.where.client().Start(ctx, p, setup)
	if busy, ok := errors.AsType[*local.BusyError](err); ok {
		return fmt.Errorf("%w\nAdd --worktree to work in a private copy, or end that run with: %s cancel %s", err, c.con.command, busy.Run)
	} else if err != nil {
		return err
	}
	return c.session.attach(ctx, run)
}

// blankInputs replace the values that a dry run was not given.
var blankInputs = map[v1.InputType]string{
	"": `""`, v1.InputString: `""`, v1.InputCommand: `""`, v1.InputNumber: "0", v1.InputInteger: "0",
	v1.InputBoolean: "false", v1.InputList: "[]", v1.InputObject: "{}",
}

func (c *runCommand) printDryRun(w *client.Workflow, spec v1.WorkflowRunSpec, setup local.Setup, models *local.Models) error {
	keyless, problems := setup.LoadModels(local.WithAnyKey(c.env))
	if keyless == nil {
		return c.con.check(problems)
	}
	request := compile.RequestOf(w.Name, spec)
	request.Input = "not read"
	for name, input := range w.Spec.Inputs {
		if _, given := request.Inputs[name]; !given && input.Default == nil {
			request.Inputs[name] = apiextensionsv1.JSON{Raw: []byte(blankInputs[input.Type])}
		}
	}
	p, problems := w.Compile(compile.Options{Run: request, Models: models})
	if p == nil {
		p, problems = w.Compile(compile.Options{Run: request, Models: lenientModels{models, keyless}})
	}
	if err := c.con.check(problems); err != nil {
		return err
	}
	host, err := c.where.client().Host()
	if err != nil {
		return err
	}
	quotas, err := host.Quotas(setup)
	if err != nil {
		return err
	}
	previews := make([]v1.RunQuota, len(quotas))
	for i := range quotas {
		previews[i] = quota.Preview(&quotas[i], c.con.now())
	}
	c.con.out.Lines(display.Program(c.con.out, p, keyless, local.DefaultBudget, previews, c.con.now())...)
	return nil
}
