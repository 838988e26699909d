package compile_test

import (
	"testing"

	"baton.dev/baton/internal/workflow/compile"
)

func TestAPushThatItsApprovalMayNotBind(t *testing.T) {
	const (
		gate   = "{name: gate, approval: {}, prompt: x, isolation: ReadOnly}"
		push   = "{name: p, push: {branch: b, message: m}}"
		unseen = "warning: step 'p': push publishes files that nobody has approved if step 'w' changes any after the approval of '"
	)
	for steps, want := range map[string]string{
		"{name: w, run: x}, " + gate + ", " + push:                                           "",
		gate + ", {name: w, run: x}, " + push:                                                unseen + "gate'",
		gate + ", {name: w, run: x, isolation: Scratch}, " + push:                            "",
		gate + ", {name: w, prompt: x, role: architect}, " + push:                            "",
		"{name: w, approval: {}, prompt: x}, " + push:                                        unseen + "w'",
		"{name: g, approval: {}, steps: [{name: w, run: x}, " + push + "]}":                  unseen + "g'",
		gate + ", {name: w, run: x}, {name: p, approval: {}, push: {branch: b, message: m}}": "",
		gate + ", {name: first, push: {branch: a, message: m}}, " + push:                     "warning: step 'p': push goes to a branch that nobody has approved, since the approval of 'gate' shows only step 'first'",
		"{name: w, run: x}, " + push:                                                         "",
	} {
		wantProblem(t, problemsOf(t, "steps: ["+steps+"]", compile.Options{}), want)
	}
}

func TestThePushThatFollowsAnApproval(t *testing.T) {
	compiled := compileYAML(t, `
steps:
- {name: first, approval: {}, run: x}
- name: again
  loop: {max: 2}
  steps:
  - {name: p, approval: {}, push: {branch: b, message: m}}
  - {name: inside, approval: {}, run: x}
- {name: last, approval: {}, run: x}`, compile.Options{})
	for step, push := range map[string]string{"first": "p", "p": "p", "inside": "p", "last": ""} {
		wantEqual(t, compiled.Step(step).Approval.Push, push)
	}
}

func TestApprovalsThatOnlyAskOrJump(t *testing.T) {
	const (
		fix  = "{name: fix, session: s, prompt: x, followUp: '${{ steps.gate.decision.comment }}'}, "
		gate = "{name: gate, approval: {onReject: {goto: fix}}}"
		push = "{name: p, push: {branch: b, message: m}}"
	)
	for steps, want := range map[string]string{
		fix + gate + ", " + push: "",
		"{name: a, approval: {}, prompt: '${{ steps.a.decision.user }}'}":                      "",
		fix + "{name: gate, approval: {}}":                                                     "reads step 'gate', which no path runs earlier",
		fix + push + ", " + gate:                                                               "warning: step 'gate': approval.onReject leads to step 'p', which is refused",
		"{name: fix, run: x}, {name: gate, approval: {onReject: {goto: fxi}}}":                 `did you mean "fix"?`,
		"{name: g, parallel: {}, steps: [{name: fix, run: x}, " + gate + "]}":                  "cannot be used in a member of a parallel group",
		"{name: a, approval: {}, loop: {max: 2}}":                                              "loop is only for steps that do more than ask",
		"{name: a, approval: {}, timeout: 1h}":                                                 "move it under approval",
		"{name: a, approval: {}, role: qa}":                                                    "role is only for prompt and run steps",
		"{name: a, run: x, output: '${{ steps.a.decision.user }}'}":                            "which has no approval",
		"{name: a, approval: {}, output: '${{ steps.a.decision.coment }}'}":                    "undefined field 'coment'",
		"{name: a, run: x, output: '${{ steps.a.results }}'}":                                  "which has neither forEach nor parallel",
		"{name: a, run: x, forEach: {items: '[1]'}, failWhen: 'steps.a.results.all(r, r.ok)'}": "undefined field 'ok'",
	} {
		t.Run(steps, func(t *testing.T) { wantProblem(t, problemsOf(t, "steps: ["+steps+"]", compile.Options{}), want) })
	}
}

func TestARejectionJumpsToTheSameStepAfterAClone(t *testing.T) {
	p := compileYAML(t, `{workspace: {git: {url: "https://git.example/a.git"}}, steps: [{name: fix, run: x}, {name: gate, approval: {onReject: {goto: fix}}}]}`,
		compile.Options{Cluster: true})
	wantEqual(t, p.Step("gate").Target(*p.Step("gate").OnReject), "fix")
}
