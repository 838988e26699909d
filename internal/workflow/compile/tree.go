package compile

import (
	"cmp"
	"math"
	"slices"

	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"

	v1 "baton.dev/baton/api/v1alpha1"
)

// node is a step while it is compiled: what was written, where, and what is made of it.
type node struct {
	*program.Step
	spec v1.Step
	at   diag.Site
	// role is set on prompt steps.
	role v1.AgentRoleSpec
	// models are the names that a prompt step's model can have, which is written at modelAt.
	models  []string
	modelAt diag.Site

	// owner compiles the workflow in which the step is written.
	owner   *compiler
	parent  *node
	members []*node
	finally []*node
	// position is the step's place among its siblings.
	position int
}

// ValidStepName reports whether a step can have the name.
func ValidStepName(name string) bool {
	return len(name) <= maxNameLength && template.NamePattern.MatchString(name) && !template.Reserved(name)
}

func checkName(at diag.Site, name string) {
	switch {
	case len(name) > maxNameLength:
		at.Errorf("is longer than the limit of %d characters", maxNameLength)
	case !template.NamePattern.MatchString(name):
		at.Errorf("is not a valid name").Hint(`use letters, digits, "_" and "-", and start with a letter or "_"`)
	}
}

// checkSize refuses a workflow with too many steps or levels, before anything else is looked at.
func checkSize(top diag.Site, workflow v1.WorkflowSpec) bool {
	count := 0
	var fits func(at diag.Site, group v1.Step, level int) bool
	fits = func(groupAt diag.Site, group v1.Step, level int) bool {
		for i, step := range slices.Concat(group.Steps, group.Finally) {
			at := groupAt.Element("steps", i).About("step", step.Name)
			if i >= len(group.Steps) {
				at = groupAt.Element("finally", i-len(group.Steps)).About("step", step.Name)
				checkFinallyDepth(at, step)
			}
			count++
			if at.Exceeds(count, MaxSteps) {
				at.Errorf("is past the limit of %d steps in a workflow", MaxSteps).Hint("forEach repeats a step without declaring it again")
				return false
			}
			if at.Exceeds(level, MaxDepth) {
				at.Errorf("is nested deeper than the limit of %d levels", MaxDepth).Hint("a leaf can have its own loop and forEach, without a group around it")
				return false
			}
			if !fits(at, step, level+1) {
				return false
			}
		}
		return true
	}
	return fits(top, v1.Step{Steps: workflow.Steps, Finally: workflow.Finally}, 1)
}

// buildTree makes every step and links its jumps, so that all names and paths are known before
// any expression is read.
func (c *compiler) buildTree() {
	spec := c.spec
	c.root = &node{Step: &program.Step{Kind: program.KindGroup}, at: c.top, owner: c, spec: v1.Step{
		Steps: spec.Steps, Timeout: spec.Timeout, MaxTransitions: spec.MaxTransitions,
		Output: spec.Output, FailWhen: spec.FailWhen, Parallel: spec.Parallel, Finally: spec.Finally,
	}}
	c.program.Root = c.root.Step
	c.addMembers(c.root)

	var steps []string
	for _, step := range c.nodes {
		if c.byName[step.Name] == step {
			steps = append(steps, step.Name)
		}
	}
	inputs := map[string]v1.InputType{}
	for name, input := range c.program.Inputs {
		inputs[name] = input.Type
	}
	c.names = expr.NewEnv(steps, inputs)
	if c.call != nil {
		c.names.CountWith(c.call.step.owner.names)
	}
}

func (c *compiler) addMembers(group *node) {
	for i, spec := range group.spec.Steps {
		step := c.addStep(group, spec, "steps", i)
		step.KeepGoing = c.spec.KeepGoing && group == c.root
		group.members, group.Children = append(group.members, step), append(group.Children, step.Step)
	}
	linkJumps(group, c.opts.defaults().MaxTransitions)
	linkNeeds(group)
	for i, spec := range group.spec.Finally {
		step := c.addStep(group, spec, "finally", i)
		step.IsFinally = true
		group.finally, group.Finally = append(group.finally, step), append(group.Finally, step.Step)
	}
}

// addStep makes the step at a position in one of a group's lists, and all inside it.
func (c *compiler) addStep(group *node, spec v1.Step, list string, position int) *node {
	step := &node{
		Step: &program.Step{Name: spec.Name, Kind: kindOf(spec), Parent: group.Step},
		spec: spec, at: group.at.Element(list, position).About("step", spec.Name), owner: c, parent: group, position: position,
	}
	c.declare(step)
	c.nodes = append(c.nodes, step)
	c.addMembers(step)
	return step
}

func kindOf(spec v1.Step) program.Kind {
	switch {
	case spec.Steps != nil || spec.Uses != "":
		return program.KindGroup
	case spec.Push != nil:
		return program.KindPush
	case spec.Comment != nil:
		return program.KindComment
	case spec.Run != "":
		return program.KindRun
	case spec.Approval != nil && spec.Prompt == "":
		return program.KindApproval
	}
	return program.KindPrompt
}

func (c *compiler) declare(step *node) {
	at := step.at.In("name")
	switch first := c.byName[step.Name]; {
	case step.Name == "":
		at.WithSubject("a step").Errorf("is missing")
	case first != nil:
		at.Errorf("is taken by the step at %s", first.at.Field()).Hint("names are unique in the whole workflow")
	case template.Reserved(step.Name):
		at.Errorf("is reserved, since {{%s}} has a meaning of its own", step.Name).Hint("give the step another name")
	default:
		checkName(at, step.Name)
		c.byName[step.Name] = step
	}
}

func linkJumps(group *node, defaultMaxTransitions int32) {
	group.MaxTransitions = group.spec.MaxTransitions
	names := make([]string, 0, len(group.members)+1)
	for _, step := range group.members {
		names = append(names, step.Name)
	}
	names = append(names, v1.End)

	link := func(at diag.Site, target string) program.Jump {
		group.MaxTransitions = cmp.Or(group.MaxTransitions, defaultMaxTransitions)
		to := slices.Index(names, target)
		if to < 0 {
			at.In("goto").Near(target).Failf("names %q, which is not a step of the same list", diag.Brief(target)).
				Suggest(target, names).Hint("a jump goes to a sibling, or to " + v1.End)
		}
		return program.Jump{To: int32(to)}
	}

	for _, step := range group.members {
		switch at, approval := step.at.In("approval.onReject"), step.spec.Approval; {
		case approval == nil || approval.OnReject == nil:
		case group.spec.Parallel != nil:
			at.Errorf("cannot be used in a member of a parallel group").Hint("put this step and the one that it goes to into a group of their own")
		default:
			step.OnReject = new(link(at, approval.OnReject.Goto))
		}
		if len(step.spec.Next) > 0 && group.spec.Parallel != nil {
			step.at.In("next").Errorf("cannot be used in a member of a parallel group").Hint("put it on the group")
			continue
		}
		for i, jump := range step.spec.Next {
			step.Next = append(step.Next, link(step.at.Element("next", i), jump.Goto))
		}
	}
}

// addClone puts the clone before the first step, without changing what the jumps and needs mean.
func addClone(root *program.Step) {
	for _, step := range root.Children {
		for i := range step.Needs {
			step.Needs[i]++
		}
		if root.Parallel != nil && step.Needs == nil {
			step.Needs = []int32{0}
		}
		for i := range step.Next {
			step.Next[i].To++
		}
		if step.OnReject != nil {
			step.OnReject.To++
		}
	}
	if root.MaxTransitions > 0 && root.MaxTransitions < math.MaxInt32 {
		root.MaxTransitions++
	}
	root.Children = slices.Insert(root.Children, 0, &program.Step{Name: program.CloneStep, Kind: program.KindClone})
}

// outward yields the step and then the groups around it, up to the root.
func (n *node) outward(yield func(*node) bool) {
	for n != nil && yield(n) {
		n = n.parent
	}
}

// memberHolding returns the member of the group that is or contains the step, or nil.
func (n *node) memberHolding(step *node) *node {
	for member := range step.outward {
		if member.parent == n {
			return member
		}
	}
	return nil
}
