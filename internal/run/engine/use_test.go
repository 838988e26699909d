package engine_test

import (
	"cmp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
)

func TestUsedWorkflows(t *testing.T) {
	for name, c := range map[string]struct {
		spec    string
		replies script
		want    []string
		// result is the run's output, or a part of its message if it fails.
		result string
		fails  bool
	}{
		"names, prev and inputs are its own": {spec: `
inputs: {k: {default: outer}}
workflows: {w: {inputs: {k: {default: inner}}, steps: [{name: a, prompt: "a({{prev}}{{input}}{{inputs.k}})"}, {name: g, steps: [{name: b, prompt: "b({{a}})"}]}]}}
steps: [{name: a, prompt: x}, {name: u, uses: w}, {name: b, prompt: "{{a}} {{u}} {{inputs.k}}"}]`,
			want: []string{"a: x", "u.a: a(inner)", "u.g/b: b(A(INNER))", "b: X B(A(INNER)) outer"}, result: "X B(A(INNER)) OUTER"},
		"values keep their types, and are not parsed again": {spec: `
workflows: {w: {inputs: {c: {type: integer}, r: {type: number}, l: {type: list}, s: {}}, steps: [{name: a, prompt: "${{ inputs.c + 1 }} ${{ inputs.r / 4.0 }} {{inputs.l}} {{inputs.s}}"}]}}
steps: [{name: t, prompt: x}, {name: u, uses: w, with: {c: "${{ 20 + 1 }}", r: 2, l: ["{{t}}", 9007199254740993, {k: []}], s: "{{t}}"}}]`,
			replies: script{"t": {says(`"{{input}}`)}, "u.a": {says("ok")}},
			want:    []string{"t: x", `u.a: 22 0.5 ["\"{{input}}",9007199254740993,{"k":[]}] "{{input}}`}, result: "ok"},
		"each copy and pass starts afresh": {spec: `
workflows: {w: {output: "<{{a}}>", steps: [{name: a, prompt: "{{input}}", followUp: never, session: s}]}}
steps: [{name: u, uses: w, with: {input: "{{item}}{{iteration}}{{u}}"}, forEach: {items: "['p', 'q']", concurrency: 1}, loop: {max: 2}, join: Plain}]`,
			want: []string{"u[0]#1.a: p1", "u[0]#2.a: p2<P1>", "u[1]#1.a: q1", "u[1]#2.a: q2<Q1>"}, result: "<P2<P1>>\n\n<Q2<Q1>>"},
		"headings do not name the caller": {spec: `
workflows: {w: {steps: [{name: v, uses: x}]}, x: {steps: [{name: g, parallel: {}, steps: [{name: a, prompt: a}]}]}}
steps: [{name: u, uses: w}]`,
			want: []string{"u.v.g/a: a"}, result: "── a ──\nA"},
		"its failWhen fails the step, which may be tolerated": {spec: `
workflows: {w: {failWhen: steps.a.output == "A", steps: [{name: a, prompt: a}]}}
steps: [{name: u, uses: w, continueOnError: true}, {name: b, prompt: "${{ steps.u.failed }} {{u}}"}]`,
			want: []string{"u.a: a", "b: true A"}, result: "TRUE A"},
		"its steps retry": {spec: `
workflows: {w: {defaults: {retries: 1}, steps: [{name: a, prompt: a}]}}
steps: [{name: u, uses: w}]`,
			replies: script{"u.a": {boom}}, want: []string{"u.a: a", "u.a: a"}, fails: true, result: "step 'u.a' failed after 2 attempts"},
		"a value of the wrong type": {spec: `
workflows: {w: {inputs: {c: {type: integer}}, steps: [{name: a, prompt: a}]}}
steps: [{name: u, uses: w, with: {c: "{{input}}"}}]`,
			want: []string{}, fails: true, result: "step 'u': with: c: the value must be a whole number, not hi"},
		"a blank input that it requires": {spec: `
workflows: {w: {requireInput: true, steps: [{name: a, prompt: a}]}}
steps: [{name: u, uses: w, with: {input: "{{prev}} "}}]`,
			want: []string{}, fails: true, result: "input is blank, and w needs one"},
	} {
		t.Run(name, func(t *testing.T) {
			g, run := NewWithT(t), start(t, c.spec, c.replies)
			g.Expect(transcript(run)).To(Equal(c.want))
			if c.fails {
				g.Expect(run.Status.Phase).To(Equal(v1.PhaseFailed))
				g.Expect(run.Status.Message).To(ContainSubstring(c.result))
			} else {
				g.Expect(run.Output("")).To(Equal(c.result))
			}
		})
	}
}

func TestAUsedWorkflowHasItsOwnBudgetAndPodInsideTheCallers(t *testing.T) {
	g := NewWithT(t)
	p := enginetest.Compile(t, `
defaults: {pod: {image: outer, serviceAccountName: team}}
workflows: {w: {budget: {usd: 1}, defaults: {pod: {image: inner}}, steps: [{name: a, prompt: a}]}}
steps: [{name: first, run: x}, {name: u, uses: w, budget: {usd: 2}}]`)
	run := enginetest.New(p, script{}.answerer())
	var ahead engine.Demand
	var task engine.Task
	for event := engine.Event(engine.Started{}); task.Path != "u.a"; event, _ = run.Next() {
		g.Expect(run.Apply(event)).To(Succeed())
		if desired := run.Engine.Desired(&run.Status); len(desired.Ready) > 0 {
			task = desired.Ready[0]
		} else {
			ahead = run.Engine.Ahead(&run.Status, engine.Horizon{})
		}
	}

	g.Expect(ahead).To(HaveKey(task.Step.Shape.Key))
	g.Expect(task.Step.Shape.Pod).To(And(HaveField("Image", "inner"), HaveField("ServiceAccountName", "team")))
	g.Expect(task.Budgets).To(HaveExactElements(HaveField("Limit.USD", HaveValue(Equal(v1.Dollar))), HaveField("Limit.USD", HaveValue(Equal(2*v1.Dollar)))))
}

func TestAChangeInAUsedWorkflowRepeatsOnlyWhatFollowsIt(t *testing.T) {
	const spec = `
workflows: {w: {steps: [{name: a, prompt: a, isolation: ReadOnly}, {name: b, prompt: old, isolation: ReadOnly}]}}
steps: [{name: u, uses: w}, {name: c, prompt: c, isolation: ReadOnly}]`
	for _, c := range []struct{ prompt, redo string }{{"new", ""}, {"old", "u.b"}} {
		g := NewWithT(t)
		next, err := start(t, spec, nil).Resume(enginetest.Compile(t, strings.Replace(spec, "old", c.prompt, 1)), c.redo, script{}.answerer())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(transcript(next)).To(Equal([]string{"u.b: " + c.prompt, "c: c"}))
	}
}

func TestAnApproverSeesTheBranchOfAPushInAnotherWorkflow(t *testing.T) {
	const first = `
inputs: {branch: {default: outer}}
workflows:
  ship: {inputs: {branch: {default: inner}, note: {default: ""}}, steps: [{name: p, push: {branch: "{{inputs.branch}}", message: "m{{inputs.note}}"}}]}
  relay: {requireInput: true, steps: [{name: v, uses: ship, with: {branch: "via/{{input}}"}}]}
  named: {steps: [{name: a, prompt: later}, {name: p, push: {branch: "{{a}}", message: m}}]}
  ask: {inputs: {branch: {default: asking}}, steps: [{name: a, prompt: inside}, {name: gate, approval: {}}]}
steps:
- {name: a, prompt: first}
`
	for _, c := range []struct{ steps, shown, pushed string }{
		{steps: "- {name: u, approval: {}, uses: ship}", shown: "inner"},
		{steps: "- {name: u, approval: {}, uses: ship, with: {branch: '{{prev}}/${{ run.name }}'}}", shown: "FIRST/test-1"},
		{steps: "- {name: g, approval: {}, prompt: x}\n- {name: u, uses: ship, with: {branch: '{{a}}', note: '{{g}}'}}", shown: "FIRST"},
		{steps: "- {name: u, approval: {}, uses: relay, with: {input: '{{inputs.branch}}'}}", shown: "via/outer"},
		{steps: "- {name: q, uses: ask}\n- {name: p, push: {branch: '{{a}}/{{inputs.branch}}', message: m}}", shown: "FIRST/outer"},
		{steps: "- {name: q, uses: ask}\n- {name: u, uses: ship, with: {branch: '{{inputs.branch}}'}}", shown: "outer"},
		{"- {name: g, approval: {}, prompt: x}\n- {name: u, uses: ship, with: {branch: '{{g}}'}}", "{{inputs.branch}}", "X"},
		{"- {name: u, approval: {}, uses: ship, forEach: {items: '[7]'}, with: {branch: 'n{{item}}'}}", "{{inputs.branch}}", "n7"},
		{"- {name: u, approval: {}, uses: named}", "{{a}}", "LATER"},
		{"- {name: q, uses: ask}\n- {name: p, push: {branch: '{{q}}', message: m}}", "{{q}}", "INSIDE"},
		{"- {name: g, approval: {}}\nfinally: [{name: p, push: {branch: 'x/${{ run.phase }}', message: m}}]", "x/${{ run.phase }}", "x/Succeeded"},
	} {
		g, run := NewWithT(t), startEditing(t, first+c.steps, nil)
		review := run.Calls[len(run.Calls)-1].Review
		g.Expect(review.Push.Branch.String()).To(Equal(c.shown), c.steps)
		g.Expect(review.BranchIsTemplate).To(Equal(c.pushed != ""), c.steps)

		g.Expect(run.Decide(v1.ActionApprove, "")).To(Succeed())
		g.Expect(run.Calls[len(run.Calls)-1].Push.Branch.String()).To(Equal(cmp.Or(c.pushed, c.shown)), c.steps)
	}
}

func TestAStepsModelIsChosenAsItBegins(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `
workflows: {w: {inputs: {m: {}}, defaults: {model: "{{inputs.m}}"}, steps: [{name: a, prompt: a}]}}
steps:
- {name: harder, prompt: x, loop: {max: 2}, retries: 1, model: '${{ iteration > 1 ? "smart" : "fast" }}'}
- {name: u, uses: w, forEach: {items: "['z', 'a']"}, with: {m: "{{item}}"}}`, script{"harder": {says("1"), boom, says("2")}})

	var models []string
	for _, c := range run.Calls {
		models = append(models, c.Prompt.Model.ID)
	}
	g.Expect(models).To(Equal([]string{"fast", "smart", "smart", "z", "a"}))
}

func TestAValueCannotLeadAWorkdirOutOfTheWorkspace(t *testing.T) {
	for answer, want := range map[string]string{"api/../web\n": "web", "..": "", "a/../../b": "", "/etc": "", "": "", "a\x00": ""} {
		g := NewWithT(t)
		run := start(t, `steps: [{name: a, prompt: x, allowEmpty: true}, {name: b, run: ls, workdir: "{{a}}"}]`, script{"a": {says(answer)}})
		if want == "" {
			g.Expect(run.Calls).To(HaveLen(1), answer)
			g.Expect(run.Status.Message).To(ContainSubstring("workdir: "))
		} else {
			g.Expect(run.Calls[1].Workdir).To(Equal(want))
		}
	}
}
