package arcturn

import (
	"fmt"
	"strconv"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/diag"
	"baton.dev/baton/internal/formats/foreign"
	"baton.dev/baton/internal/formats/source"
)

// Annotations that keep the prose of a file, which no model is sent, for the way back.
const (
	preambleAnnotation = "baton.dev/preamble"
	labelAnnotation    = "baton.dev/stage-label-"
	// largestPreamble leaves room within the 256 KiB that an object's annotations may have.
	largestPreamble = 64 << 10
)

func signals() *v1.Signals { return &v1.Signals{Ask: "ORG-ASK:", Halt: "ORG-HALT:"} }

// Convert reads an arcturn workflow. The result is nil when there are errors.
func Convert(text *source.File, opts foreign.Options) (*foreign.Workflow, diag.List) {
	report := &foreign.Report{}
	f, header := parse(text, report)
	w := &foreign.Workflow{Name: foreign.ObjectName(f.name, text.Path), Origin: header}
	roles := newRoles(w, text.Path, opts, report)
	for _, s := range f.stages {
		for _, st := range s.steps {
			roles.find(st)
			if st.judges > 0 && st.role != "" && lane(roles.found[st.role]) == v1.IsolationMerge {
				report.Errorf(st.node, "judges need a role that cannot write, and %q can", st.role)
			}
		}
	}
	if report.Problems.HasErrors() {
		return nil, report.Problems
	}
	c := converter{file: f, routes: roles.routes, lane: func(s *step) v1.Isolation {
		if s.role == "" {
			return v1.IsolationReadOnly
		}
		return lane(roles.found[s.role])
	}}
	c.workflow(w)
	w.Origin = w.Origin.With("budget", header.Get("budgetUsd"))
	if len(f.preamble) > largestPreamble {
		delete(w.Annotations, preambleAnnotation)
		report.Warnf(header, "the preamble is larger than 64 KiB, and is not kept")
	}
	return w, report.Problems
}

// converter turns a valid file into native steps.
type converter struct {
	*file
	routes routes
	lane   func(*step) v1.Isolation
}

func (c converter) workflow(w *foreign.Workflow) {
	w.Spec.Description, w.Spec.Budget = c.description, c.budget()
	w.Spec.Defaults = &v1.Defaults{
		Model:        c.routes.fallback(),
		TotalTimeout: foreign.Duration(c.stepTimeout),
		Retries:      &c.retries, RetryOn: v1.RetryTransient, RetryEmpty: true,
		Signals: signals(),
	}
	w.Annotations = map[string]string{}
	if c.preamble != "" {
		w.Annotations[preambleAnnotation] = c.preamble
	}
	var steps []foreign.Step
	var failures []string
	for _, s := range c.stages {
		steps = append(steps, c.stage(s))
		if s.label != "" {
			w.Annotations[labelAnnotation+strconv.Itoa(s.number)] = s.label
		}
		for _, st := range s.steps {
			failures = append(failures, foreign.StepField(st.name(), "failed"))
		}
	}
	if w.SetSteps(steps); c.continueOnError {
		w.Spec.FailWhen = strings.Join(failures, " || ")
	}
}

func (c converter) budget() *v1.Budget {
	if c.usd == 0 && c.tokens == 0 {
		return nil
	}
	budget := &v1.Budget{WhenLow: &v1.WhenLow{Action: v1.LowAsk}}
	if c.usd > 0 {
		budget.USD = &c.usd
	}
	if c.tokens > 0 {
		budget.Tokens = &c.tokens
	}
	return budget
}

func (c converter) stage(s *stage) foreign.Step {
	var branches []foreign.Step
	for _, st := range s.steps {
		branches = append(branches, c.step(st, s))
	}
	if !s.parallel {
		return branches[0]
	}
	group := foreign.Step{Step: v1.Step{Name: s.name(), Parallel: &v1.Concurrency{}, Join: v1.JoinPlain}, Origin: s.node}
	group.SetSteps(branches...)
	return group
}

func (c converter) step(s *step, in *stage) foreign.Step {
	native := foreign.Step{Origin: s.node, Step: v1.Step{
		Name: s.name(), Role: s.role, Model: c.routes.resolve(s.model), Isolation: c.lane(s),
		Prompt: c.prompt(s, in, "{{prev}}"),
	}}
	if s.contract != "" {
		native.OutputSchema = c.contracts[s.contract].schema()
	}
	answer := foreign.StepField(s.name(), "output")
	switch {
	case s.judges > 0:
		native, answer = c.judged(s, in, native)
	case s.race != nil:
		native = c.raced(s, native)
	}
	native.Output, native.ContinueOnError = c.output(s, answer), c.continueOnError
	return native
}

// output is a step's text as later stages see it: without any patch line that the model wrote,
// and with the true one if the step worked in a copy.
func (c converter) output(s *step, answer string) string {
	text := fmt.Sprintf(`regex.replace(%s, r"(?m)^[ \t]*ARCTURN-PATCH:.*\n?", "").trim()`, answer)
	patch := foreign.StepField(s.name(), "patch")
	trailer := func(status, files string) string {
		return fmt.Sprintf(`"\n\nARCTURN-PATCH: status=%s role=%s step=%s files=%s patch=(none)"`, status, s.role, s.id, files)
	}
	switch c.lane(s) {
	case v1.IsolationScratch:
		return fmt.Sprintf("${{ (%s +\n  %s).trim() }}", text, trailer("discarded", "0"))
	case v1.IsolationMerge:
		return fmt.Sprintf("${{ (%s +\n  %s.format([\n    %s == \"\" ? \"empty\" : \"applied\",\n    size(regex.extractAll(%[3]s, \"(?m)^diff --git \"))])).trim() }}",
			text, trailer("%s", "%d"), patch)
	default:
		return "${{ " + text + " }}"
	}
}

// prompt is a step's prompt as a native template, in which prev stands for the stage before.
func (c converter) prompt(s *step, in *stage, prev string) string {
	return foreign.Template(s.prompt, placeholder, func(name string) (string, bool) {
		switch name = strings.TrimSpace(name); name {
		case "input", "journal":
			return "{{" + name + "}}", true
		case "prev":
			return prev, true
		}
		return c.contractValue(name, c.stages[in.number-2]), true
	})
}
