package compile

import (
	"cmp"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// Corrected compiles the workflow of a run that resumes an earlier one. It keeps run.name, the event, the
// built-in roles, the defaults of a role and each input that opts.Run does not give anew, so that a step
// which has not been changed renders as it did.
func Corrected(earlier *program.Program, name string, spec v1.WorkflowSpec, opts Options) (*program.Program, diag.List) {
	report := &diag.Report{}
	run := keepEvent(report.Site(), earlier, *opts.Run)
	if report.HasErrors() {
		return nil, report.Problems()
	}
	run.Name, run.Input = earlier.Run.Name, cmp.Or(run.Input, earlier.Run.Input)
	run.Inputs = map[string]apiextensionsv1.JSON{}
	for name, input := range earlier.Inputs {
		if _, declared := spec.Inputs[name]; declared {
			run.Inputs[name] = apiextensionsv1.JSON{Raw: input.Value}
		}
	}
	maps.Copy(run.Inputs, opts.Run.Inputs)
	defaults := opts.defaults()
	defaults.Tools, defaults.ProjectInstructions = earlier.DefaultTools, earlier.DefaultProjectInstructions
	opts.Run, opts.Builtins, opts.Defaults = run, earlier.Builtins, &defaults
	p, problems := Workflow(name, spec, opts)
	if p != nil {
		p.JournalOfLatestVisits, p.IgnoresFailedBranches = earlier.JournalOfLatestVisits, earlier.IgnoresFailedBranches
		p.Site = earlier.Site
	}
	if p == nil || opts.Replacement == nil {
		return p, problems
	}
	opts.Replacement.apply(report.Site(), p)
	if problems = append(problems, report.Problems()...); report.HasErrors() {
		return nil, problems
	}
	return p, problems
}

// Unchanged is the program of a run that resumes an earlier one with the same workflow. Nothing is
// compiled again: only what opts.Run changes is checked, and that the models are still offered.
func Unchanged(earlier *program.Program, opts Options) (*program.Program, diag.List) {
	report := &diag.Report{}
	top := report.Site()
	run := keepEvent(top, earlier, *opts.Run)
	p, err := earlier.Clone()
	if err != nil {
		top.Failf("cannot be copied: %v", err)
		return nil, report.Problems()
	}
	override(p, run, opts.defaults().LowAt)
	bindInputs(top, p, run)
	if p.Git() != nil && !reflect.DeepEqual(p.Git(), earlier.Git()) {
		fillGit(top.In("workspace.git"), p)
	}
	if opts.Forges != nil {
		if anonymous := chooseRepository(top, p, run, opts.Forges); anonymous != nil && (earlier.Repository != nil || earlier.Has(program.KindPush)) {
			refuseAnonymous(top.In("workspace.git"), anonymous)
		}
	}
	checkChanges(top, earlier, p)
	if replacement := opts.Replacement; replacement != nil {
		replacement.apply(top, p)
		opts.Models = replacement.Models
	}
	refreshModels(top, p, opts.Models)
	if report.HasErrors() {
		return nil, report.Problems()
	}
	p.Link()
	return p, report.Problems()
}

func checkChanges(top diag.Site, earlier, p *program.Program) {
	if !reflect.DeepEqual(p.Budget, earlier.Budget) {
		checkBudget(top.In("budget"), p.Budget)
	}
	for _, name := range earlier.FixedInputs {
		if value, _ := p.Inputs[name].Decode(); !reflect.DeepEqual(value, earlier.Run.Inputs[name]) {
			inputSite(top, name).Errorf("has chosen a model or the repository, and cannot be changed without the workflow").Hint("give the run a workflow")
		}
	}
	checkSameKeys(top, earlier, p)
	sameGit := reflect.DeepEqual(p.Git(), earlier.Git())
	if (p.Git() == nil) != (earlier.Git() == nil) {
		top.In("workspace.git").Errorf("cannot be added or removed without the workflow").Hint("give the run a workflow, or start a new one")
	}
	if workspace := p.Workspace.DeepCopy(); workspace != nil && !equality.Semantic.DeepEqual(workspace, earlier.Workspace) {
		if sameGit {
			workspace.Git = nil
		}
		checkWorkspace(top.In("workspace"), workspace)
	}
	for _, step := range earlier.Steps {
		checkGitSecretUnused(top.About("step", step.Name).In("secrets"), step.Shape.Secrets, p.Git())
		for i, service := range step.Services {
			checkGitSecretUnused(top.About("step", step.Name).Element("services", i).In("secrets"), service.Secrets, p.Git())
		}
	}
	if !sameGit || !equality.Semantic.DeepEqual(p.Pod, earlier.Pod) {
		checkPod(top.In("pod"), &p.Pod, p)
		for _, name := range sortedKeys(p.Roles) {
			checkSecrets(top.About("role", name).Outside().In("pod"), p.Roles[name].Pod, p.Git())
		}
		for _, step := range earlier.Steps {
			if step.Caller() != nil {
				checkSecrets(top.About("step", step.Name).Outside().In("pod"), step.Shape.Pod, p.Git())
			}
		}
	}
}

// refreshModels looks each model up by its full name. Its price and limits may have been corrected,
// but a name that now means another model changes nothing. One that is gone gives way to the fallback.
func refreshModels(top diag.Site, p *program.Program, resolver ModelResolver) {
	m := newModelChecker(resolver)
	m.hint = "offer that model again, or resume with a workflow that names another: baton resume RUN --file FILE"
	refresh := func(at diag.Site, model *protocol.Model, needs modelNeeds) {
		if found := m.use(at, model.String(), needs); found.String() == model.String() || found.ID != "" && m.resolve(model.String()).err != nil {
			*model = found
		}
	}
	for _, step := range p.Steps {
		if step.Model.ID == "" { // A prompt has none if its models are the items of an empty list.
			continue
		}
		needs := needsOf(p, step)
		options := step.Models()
		for i := range options {
			refresh(top.About("step", step.Name), &options[i].Model, needs)
			options[i].Fallback = m.fallbackFor(top.About("step", step.Name), options[i].Model, needs)
		}
		setModels(step, options)
		switch at := top.In("budget.whenLow"); {
		case lowAction(p.Budget) != v1.LowDowngrade:
		case p.Fast.ID == "":
			p.Fast = m.use(at, FastModel, needs)
		default:
			refresh(at, &p.Fast, needs)
		}
	}
}
