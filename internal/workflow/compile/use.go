package compile

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
)

// A used workflow is compiled on its own, so it has its own names, inputs, roles and depth. Its
// steps then join the caller's tree, where approvals, attempts and models are checked for all.

// call is how a compiler came to compile a used workflow.
type call struct {
	step *node
	used usedWorkflow
}

// expansion is shared by the compilers of one program. It counts a workflow as often as it is used.
type expansion struct {
	steps, bytes int
	// evaluations counts those of templates whose values are found ahead of the run.
	evaluations int
	allowance   expr.Allowance
	refused     bool
	// anonymous is why the run's repository is not reached through its Forge.
	anonymous error
	// usesEvent and readsPayload are true if they are of any of the workflows.
	usesEvent, readsPayload bool
}

// compileUses compiles the workflows that steps use, and puts their steps among the nodes.
func (c *compiler) compileUses() {
	c.expansion.steps += len(c.nodes)
	var nodes []*node
	for _, step := range c.nodes {
		nodes = append(nodes, step)
		if step.spec.Uses != "" {
			step.Use = &program.Use{Source: step.spec.Uses}
			nodes = append(nodes, c.compileUse(step)...)
		} else if len(step.spec.With) > 0 {
			step.at.In("with").Errorf("needs a uses").Hint("it gives values to the workflow that a step uses")
		}
	}
	c.nodes = nodes
}

func (c *compiler) compileUse(step *node) []*node {
	if c.expansion.refused {
		return nil
	}
	at := step.at.In("uses")
	used, found := c.findWorkflow(at, step.spec.Uses)
	if !found || !c.admit(at, used) {
		c.compileWith(step, nil)
		return nil
	}
	opts := c.opts
	opts.Run = nil
	inner := newCompiler(c.program.Name, AsUsed(used.spec), opts, used.top)
	inner.call, inner.expansion = &call{step, used}, c.expansion
	c.compileWith(step, &inner.spec)
	inner.compile()
	if c.expansion.steps > MaxSteps {
		c.refuse(at, "leads past the limit of %d steps, in which a workflow counts each time that it is used", MaxSteps)
	}
	if _, given := step.spec.With[expr.VarInput]; !given {
		checkInputUnneeded(at, inner)
	}
	inner.joinCaller()
	return inner.nodes
}

// AsUsed is a workflow without the fields that count only where it is the run's own.
func AsUsed(spec v1.WorkflowSpec) v1.WorkflowSpec {
	spec.Workspace, spec.Schedule, spec.Triggers, spec.Notify = nil, nil, nil, nil
	return spec
}

// admit refuses a cycle, and what would make the program too large.
func (c *compiler) admit(at diag.Site, used usedWorkflow) bool {
	chain, cycle := used.name, false
	levels := 1
	for around := c; around.call != nil && !cycle; around = around.call.step.owner {
		chain, cycle = around.call.used.name+" uses "+chain, around.call.used.top.Field() == used.top.Field()
		levels++
	}
	c.expansion.bytes += used.size
	switch {
	case cycle:
		c.refuse(at, "makes a cycle: %s", chain)
	case levels > MaxUseDepth:
		c.refuse(at, "is past the limit of %d workflows inside each other", MaxUseDepth)
	case c.expansion.bytes > maxUsedBytes:
		c.refuse(at, "leads past the limit of %d MiB of used workflows, in which each counts as often as it is used", maxUsedBytes>>20)
	}
	return !c.expansion.refused && checkSize(used.top, used.spec)
}

// refuse reports the first cycle, or the first limit that is passed. No more workflows are compiled after it.
func (c *compiler) refuse(at diag.Site, format string, args ...any) {
	if !c.expansion.refused {
		at.Errorf(format, args...)
	}
	c.expansion.refused = true
}

// shareSettings gives a used workflow the event, the workspace and the budget of the run. Its own limits on
// dollars and tokens hold for each call, like those of a step.
func (c *compiler) shareSettings() {
	p, caller := c.program, c.call.step.owner.program
	checkLimit(c.top.In("budget"), &p.Budget.Limit)
	p.Run.Event = caller.Run.Event
	p.Budget, p.Workspace, p.Pod = caller.Budget, caller.Workspace, program.MergePod(caller.Pod, p.Pod)
}

// joinCaller makes a used workflow the only member of the step that uses it.
func (c *compiler) joinCaller() {
	step, p := c.call.step, c.program
	use, caller := step.Use, step.owner.program
	use.Inputs, use.InputWhitespace, use.RequireInput = p.Inputs, p.InputWhitespace, c.spec.RequireInput
	use.Roles, use.Skills, use.Pod = p.Roles, p.Skills, ptr.Deref(c.defaults().Pod, v1.PodSettings{})
	if limit := ptr.Deref(c.spec.Budget, v1.Budget{}).Limit; limit != (v1.Limit{}) {
		c.root.Budget = &limit
	}
	caller.ReadsJournal = caller.ReadsJournal || p.ReadsJournal
	for name, role := range p.Builtins {
		put(&caller.Builtins, name, role)
	}

	c.root.parent, c.root.Parent = step, step.Step
	step.members, step.Children = []*node{c.root}, []*program.Step{c.root.Step}
	c.root.Name = step.Name
	for _, inner := range c.nodes {
		inner.Name = step.Name + "." + inner.Name
		inner.Body().Name = inner.Name
		if len(inner.Name) > maxFullNameLength {
			step.owner.refuse(step.at.In("uses"), "makes a name longer than the limit of %d characters: %s", maxFullNameLength, diag.Brief(inner.Name))
		}
	}
}

// distinct drops what is reported again of a text that several steps share: a used workflow, a role or defaults.
func distinct(problems diag.List) diag.List {
	seen := map[diag.Problem]bool{}
	return slices.DeleteFunc(problems, func(p diag.Problem) bool {
		repeated := seen[p] && !strings.HasPrefix(p.Field, "steps[")
		seen[p] = true
		return repeated
	})
}
