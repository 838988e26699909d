// Package compile validates a workflow and makes its program. It is the only validator.
package compile

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
)

// Workflow validates a workflow and makes its program. The list holds every error and warning, and
// the program is nil if there is any error. The spec is neither changed nor kept.
func Workflow(name string, spec v1.WorkflowSpec, opts Options) (*program.Program, diag.List) {
	report := &diag.Report{Lenient: opts.Lenient}
	if !checkSize(report.Site(), spec) {
		return nil, report.Problems()
	}
	c := newCompiler(name, spec, opts, report.Site())
	c.compile()
	c.link()
	if report.HasErrors() {
		return nil, distinct(report.Problems())
	}
	c.finish()
	return c.program, distinct(report.Problems())
}

func newCompiler(name string, spec v1.WorkflowSpec, opts Options, top diag.Site) *compiler {
	return &compiler{
		spec: *spec.DeepCopy(), opts: opts, top: top, expansion: &expansion{},
		program: &program.Program{Name: name, Cluster: opts.Cluster, Roles: map[string]*program.Role{}},
		byName:  map[string]*node{}, roleSites: map[string]diag.Site{},
	}
}

// compiler holds what is known while one workflow is compiled.
type compiler struct {
	// spec is a copy, into which each role that a step names is put.
	spec    v1.WorkflowSpec
	opts    Options
	program *program.Program

	// call is nil unless a step uses this workflow.
	call      *call
	expansion *expansion
	// inputValues lists the values that an input can have, once that has been asked.
	inputValues map[string]func() ([]any, error)

	// top is the site of the spec, and roleSites has those of its roles.
	top       diag.Site
	roleSites map[string]diag.Site

	root *node
	// nodes holds every step but the root, each group before its members. In the end, those of
	// the used workflows are among them.
	nodes  []*node
	byName map[string]*node
	names  *expr.Env
	flow   flow
}

func (c *compiler) compile() {
	c.compileSettings()
	c.checkWorkflow()
	c.compileInputs()
	c.checkClusterFields()
	if c.call == nil && c.program.Git() != nil && !c.opts.Lenient {
		fillGit(c.top.In("workspace.git"), c.program)
	}
	if c.opts.Run != nil && c.opts.Forges != nil {
		c.expansion.anonymous = chooseRepository(c.top, c.program, c.opts.Run, c.opts.Forges)
	}

	c.buildTree()
	c.flow = newFlow(c.program.Budget)
	for _, step := range c.nodes {
		c.checkStep(step)
		c.compileControls(step)
		if step.IsLeaf() {
			c.compileLeaf(step)
		}
		if step.IsFinally {
			compileFinally(step)
		}
	}
	c.compileControls(c.root)
	c.compileCaches()

	c.compileRoles()
	c.addDefaultEnv()
	c.checkSessions()
	c.compileUses()
}

// link does what concerns the steps of all the workflows in a program together.
func (c *compiler) link() {
	c.linkApprovals()
	c.checkAttempts()
	c.resolveModels()
	c.checkServerTargets()
	c.settlePayload()
}

// finish adds to the program of a valid workflow what nobody wrote.
func (c *compiler) finish() {
	p := c.program
	if c.opts.Cluster && p.Git() != nil {
		addClone(p.Root)
	}
	if p.Fork {
		restrictSteps(p, c.nodes)
	}
	p.Link()
	p.UsesEvent = c.expansion.usesEvent || p.Has(program.KindComment)
	for _, step := range p.Steps {
		step.Observed = step.Observed || p.ReadsJournal && step.InJournal()
	}
}
