package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/resume"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/program"
)

// ResumeOptions say how a successor differs from its predecessor.
type ResumeOptions struct {
	// From is a step to run again, with all that follows it.
	From string
	// Workflow is a corrected workflow. Without one, the successor has its predecessor's program.
	Workflow *Workflow
	// Budget replaces the limits that it sets.
	Budget v1.Limit
	// ConfigFile replaces the configuration of a local run.
	ConfigFile string
	// Models replace those of the prompts that still run, each TO or FROM=TO.
	Models []string
}

// check refuses options that make no sense for a run as it stands.
func (o ResumeOptions) check(run *v1.WorkflowRun) error {
	rerun := o.From != "" || o.Workflow != nil
	switch phase := run.Status.Phase; {
	case !phase.Final() && (rerun || o.Budget != v1.Limit{} || o.ConfigFile != "" || len(o.Models) > 0):
		return fmt.Errorf("%s %w", run.Name, ErrNotEnded)
	case phase == v1.PhaseSucceeded && !rerun:
		return fmt.Errorf("%s %w", run.Name, ErrSucceeded)
	}
	return nil
}

// Resume lets a run go on. A run that has not ended goes on as it is, so any option gives
// ErrNotEnded. A run that has ended gets a successor, and the warnings are about its workflow.
func (c *Client) Resume(ctx context.Context, run Run, options ResumeOptions) (resumed Active, warnings diag.List, err error) {
	if run, err = endRestored(ctx, run); err != nil {
		return Active{}, nil, err
	}
	if err := options.check(run.Object()); err != nil {
		return Active{}, nil, err
	} else if !run.Object().Status.Phase.Final() {
		resumed, err = activate(ctx, run, func() error { return run.Suspend(ctx, false) })
		return resumed, nil, err
	}

	var successor Run
	if predecessor, isLocal := run.(*local.Run); isLocal {
		successor, warnings, err = c.localSuccessor(ctx, predecessor, options)
	} else {
		successor, warnings, err = c.clusterSuccessor(ctx, run.Object(), options, false)
	}
	if err == nil {
		resumed, err = activate(ctx, successor, nil)
	}
	return resumed, warnings, err
}

// SuccessorName is the name of the run that has resumed the one with these records, or empty.
func SuccessorName(ctx context.Context, store records.Store) (string, error) {
	return resume.SuccessorName(ctx, store)
}

// endRestored cancels a run that a backup caught under way, since only a successor can go on from it.
func endRestored(ctx context.Context, run Run) (Run, error) {
	held, onCluster := run.(*cluster.Run)
	switch object := run.Object(); {
	case !onCluster || !object.Restored() || object.Status.Phase.Final():
		return run, nil
	case object.Unstarted():
		return nil, fmt.Errorf("%s has no status to go on from: %s", object.Name, object.Status.Message)
	}
	return held.End(ctx)
}

// localSuccessor does here what the operator does for a run with resumeFrom.
func (c *Client) localSuccessor(ctx context.Context, predecessor *local.Run, options ResumeOptions) (Run, diag.List, error) {
	draft, warnings, err := c.draftSuccessor(ctx, predecessor, options)
	if err != nil {
		return nil, nil, err
	}
	successor, err := predecessor.CreateSuccessor(ctx, draft.ended, draft.program, draft.setup, options.From)
	if err != nil {
		return nil, warnings, fmt.Errorf("%s: %w", predecessor.Object().Name, err)
	}
	return successor, warnings, nil
}

// successorDraft is what a local successor is made from.
type successorDraft struct {
	ended   *resume.Predecessor
	program *program.Program
	setup   local.Setup
}

func (c *Client) draftSuccessor(ctx context.Context, predecessor *local.Run, options ResumeOptions) (*successorDraft, diag.List, error) {
	ended, err := resume.Load(ctx, predecessor.Records(), &predecessor.Object().Status)
	if err != nil {
		return nil, nil, err
	}
	w, setup := options.Workflow, predecessor.Setup()
	setup.Config, setup.Budget = cmp.Or(options.ConfigFile, setup.Config), successorBudget(predecessor.Object(), setup.Budget, options.Budget)
	var corrected *v1.WorkflowSpec
	if w == nil {
		w = &Workflow{Document: &formats.Document{}}
	} else {
		corrected = &w.Spec
	}
	if setup, err = w.LocalSetup(setup); err != nil {
		return nil, nil, err
	}
	if w.Config == nil && setup.Config != "" {
		w.Config, _ = formats.LoadConfig(setup.Config) // LoadModels reports its problems.
	}
	models, problems := setup.LoadModels(c.config.Host.Env.Get)
	if models == nil {
		return nil, nil, &InvalidError{problems}
	}
	replaced, err := providers.ParseRemap(options.Models)
	if err != nil {
		return nil, nil, &InvalidError{diag.List{{Field: "--model", Message: err.Error()}}}
	}
	p, problems := w.place(ended.SuccessorProgram(w.Name, corrected, compile.Options{
		Run: &compile.RunRequest{Budget: setup.Budget}, Roles: w.Config.Role, Workflows: w.Used, Models: models, Local: true,
		Replacement: compile.Replace(replaced, models.WithoutRemap()),
	}))
	if p == nil {
		return nil, nil, &InvalidError{problems}
	}
	return &successorDraft{ended, p, setup}, problems, nil
}

// clusterSuccessor submits a run with resumeFrom. The operator gives it the event, pod and workspace.
func (c *Client) clusterSuccessor(ctx context.Context, predecessor *v1.WorkflowRun, options ResumeOptions, dryRun bool) (Run, diag.List, error) {
	// resumeFrom takes a name, and an archived run may share its own with a later one.
	if named, err := c.findOnCluster(ctx, predecessor.Namespace, predecessor.Name); err != nil {
		return nil, nil, err
	} else if named.Object().OriginUID() != predecessor.OriginUID() {
		return nil, nil, fmt.Errorf("a later run is named %s too, and only that one can be resumed", predecessor.Name)
	}
	old := &predecessor.Spec
	spec := v1.WorkflowRunSpec{
		TTLAfterFinished: old.TTLAfterFinished,
		Budget:           successorBudget(predecessor, old.Budget, options.Budget),
		ResumeFrom:       &v1.ResumeFrom{Run: predecessor.Name, Step: options.From, Models: options.Models, DryRun: dryRun},
	}
	var warnings diag.List
	if w := options.Workflow; w != nil {
		check := w.ClusterOptions()
		check.Cluster = false // Only the operator knows the workspace that is taken over.
		p, problems := w.Compile(check)
		if p == nil {
			return nil, nil, &InvalidError{problems}
		}
		warnings = slices.Concat(problems, w.InlineRoles(p))
		spec.Workflow = &w.Spec
	}
	successor, err := c.submit(ctx, predecessor.Namespace, predecessor.WorkflowName(), spec, inheritedLabels(predecessor.Labels))
	return successor, warnings, err
}

// successorBudget is the budget that a predecessor was given, as far as a person has raised it since,
// under the limits that are now asked for.
func successorBudget(predecessor *v1.WorkflowRun, given *v1.Budget, asked v1.Limit) *v1.Budget {
	inForce := predecessor.Status.Spend.Limit
	if given != nil && given.USD != nil {
		asked.USD = cmp.Or(asked.USD, inForce.USD)
	}
	if given != nil && given.Tokens != nil {
		asked.Tokens = cmp.Or(asked.Tokens, inForce.Tokens)
	}
	return WithLimit(given, asked)
}

// WithLimit lays the limits that are set over a budget, which may be nil.
func WithLimit(budget *v1.Budget, limit v1.Limit) *v1.Budget {
	if limit == (v1.Limit{}) {
		return budget
	}
	budget = cmp.Or(budget.DeepCopy(), &v1.Budget{})
	budget.Limit = limit.Over(budget.Limit)
	return budget
}
