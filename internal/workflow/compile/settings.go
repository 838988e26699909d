package compile

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// compileSettings fills in what holds for the whole run.
func (c *compiler) compileSettings() {
	p, spec := c.program, c.spec
	p.Description, p.InputWhitespace, p.Notify, p.Skills = spec.Description, spec.InputWhitespace, spec.Notify, spec.Skills
	p.Budget, p.Workspace, p.Pod = ptr.Deref(spec.Budget, v1.Budget{}), spec.Workspace, ptr.Deref(c.defaults().Pod, v1.PodSettings{})
	p.FallbackModel, p.DefaultTools = c.defaults().FallbackModel, slices.Clone(c.opts.defaults().Tools)
	p.DefaultProjectInstructions = c.opts.defaults().ProjectInstructions
	run := cmp.Or(c.opts.Run, &RunRequest{})
	p.Run.Event, p.Fork = run.Event.DeepCopy(), run.Event != nil && run.Event.Fork
	override(p, run, c.opts.defaults().LowAt)
	if c.call != nil {
		c.shareSettings()
	}
}

// override applies a run's budget, workspace and Pod settings.
func override(p *program.Program, run *RunRequest, defaultLowAt int32) {
	if over := run.Budget.DeepCopy(); over != nil {
		base := p.Budget
		p.Budget = v1.Budget{
			Limit:      over.Over(base.Limit),
			Characters: cmp.Or(over.Characters, base.Characters),
			WhenLow:    cmp.Or(over.WhenLow, base.WhenLow),
		}
	}
	if low := p.Budget.WhenLow; low != nil {
		low.At = cmp.Or(low.At, defaultLowAt)
	}
	p.Workspace = cmp.Or(run.Workspace.DeepCopy(), p.Workspace)
	if run.Pod != nil {
		p.Pod = program.MergePod(p.Pod, *run.Pod)
	}
}

func (c *compiler) defaults() v1.Defaults { return ptr.Deref(c.spec.Defaults, v1.Defaults{}) }
