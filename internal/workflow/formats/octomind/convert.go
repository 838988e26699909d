package octomind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"baton.dev/baton/internal/workflow/template"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// Convert reads an octomind workflow. The result is nil when there are errors.
func Convert(f *source.File, opts foreign.Options) (*foreign.Workflow, diag.List) {
	root, problems := source.ParseTOML(f)
	if root == nil {
		return nil, problems
	}
	report := &foreign.Report{}
	parsed := reader{report}.file(root)
	if report.Problems.HasErrors() {
		return nil, report.Problems
	}
	validate(parsed, report)
	w := &foreign.Workflow{Name: foreign.ObjectName(parsed.Name, f.Path), Origin: root}
	roles := newRoles(w, f.Path, opts, report)
	for _, s := range parsed.all() {
		if s.leaf != nil {
			roles.find(s.leaf.Role, s.node.Get("role"))
		}
	}
	if report.Problems.HasErrors() {
		return nil, report.Problems
	}
	report.Add(foreign.LackingInRoles(roles.lacking.at, roles.lacking.roles, roles.lacking.tools)...)
	roles.askForSecret()
	newConverter(parsed, roles).workflow(w)
	report.Add(w.AddSkills(slices.Concat(opts.SkillDirs(f.Path, ".agents/skills"), inTaps(opts, "skills")))...)
	return w, report.Problems
}

// converter turns a valid file into native steps.
type converter struct {
	file  *file
	roles *roles
	// names maps the written names to the native ones.
	names map[string]string
	fresh *foreign.StepNames
}

func newConverter(f *file, roles *roles) *converter {
	var written []string
	for _, s := range f.all() {
		written = append(written, s.name)
	}
	c := &converter{file: f, roles: roles, names: map[string]string{}, fresh: foreign.NewStepNames(written)}
	for _, name := range written {
		c.names[name] = c.fresh.Keep(name)
	}
	return c
}

func (c *converter) workflow(w *foreign.Workflow) {
	f := c.file
	w.Spec.Description, w.Spec.RequireInput, w.Spec.InputWhitespace = f.Description, true, v1.WhitespaceTrim
	if f.MaxCost != nil {
		w.Spec.Budget = &v1.Budget{Limit: v1.Limit{USD: new(v1.Dollars(*f.MaxCost))}}
	}
	if model := c.roles.config.defaultModel; model != "" {
		w.Spec.Defaults = &v1.Defaults{Model: model}
	}
	var steps []foreign.Step
	for i, s := range f.steps {
		switch {
		case s.parallel != nil && s.parallel.Match != nil:
			steps = append(steps, c.fanOut(s))
		case s.parallel != nil:
			steps = append(steps, c.parallel(s))
		case s.loop != nil:
			steps = append(steps, c.loop(s))
		case s.conditional != nil:
			steps = append(steps, c.conditional(s, f.steps[:i]))
		default:
			steps = append(steps, c.leaf(s, s))
		}
	}
	if f.isGraph() {
		steps, w.Spec.MaxTransitions = c.connect(steps), *f.MaxTransitions
	}
	w.SetSteps(steps)
	w.Origin = w.Origin.With("budget", f.node.Get("max_cost")).With("maxTransitions", f.node.Get("max_transitions"))
}

// leaf converts a plain step, which is within a top-level step or is one itself.
func (c *converter) leaf(s, within *step) foreign.Step {
	l := s.leaf
	native := v1.Step{Name: c.names[s.name], Skills: foreign.Distinct(l.Skills)}
	native.DisplayName = foreign.DisplayName(s.name, native.Name)
	native.Role, native.Model = c.roles.forStep(native.Name, s), c.roles.stepModel(l.Role)
	native.Prompt = toTemplate(l.Prompt, func(name string) string {
		if name == within.name && within.parallel != nil && within.parallel.Match != nil {
			return "item"
		}
		if isFact(name) && l.Workdir != nil {
			return cmp.Or(c.names[name], template.RootFacts+name)
		}
		return cmp.Or(c.names[name], name)
	})
	if l.Model != nil {
		native.Model = *l.Model
	}
	if l.Workdir != nil {
		native.Workdir = template.Escape(*l.Workdir)
	}
	if l.Timeout > 0 {
		native.Timeout = foreign.Duration(time.Duration(l.Timeout) * time.Second)
	}
	if l.Retries > 0 {
		native.Retries = &l.Retries
	}
	if l.ReadOnly {
		native.Isolation = v1.IsolationReadOnly
	}
	if l.Session != nil && *l.Session == "continue" && within.parallel == nil {
		native.Session = native.Name
		if within.loop != nil || c.file.isGraph() {
			native.FollowUp = "{{prev}}"
		}
	}
	return foreign.Step{Step: native, Origin: s.node}
}

func (c *converter) output(name string) string {
	if name == inputName {
		return inputName
	}
	return foreign.StepField(c.names[name], "output")
}

// test is a condition as CEL. Unless it names an output, it tests the implied one.
func (c *converter) test(cond *condition, implied string) string {
	if cond.Output != nil {
		implied = c.output(*cond.Output)
	}
	var tests []string
	if cond.Contains != nil {
		tests = append(tests, fmt.Sprintf("%s.contains(%s)", implied, foreign.Literal(*cond.Contains)))
	}
	if cond.Matches != nil {
		tests = append(tests, matches(implied, *cond.Matches))
	}
	return strings.Join(tests, " || ")
}
