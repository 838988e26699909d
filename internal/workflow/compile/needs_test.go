package compile_test

import (
	"testing"

	"baton.dev/baton/internal/workflow/compile"
)

func TestNeeds(t *testing.T) {
	const a, push = "{name: a, run: x}, ", "push: {branch: b, message: m}"
	for steps, want := range map[string]string{
		a + "{name: c, needs: [b], prompt: '{{a}}'}, {name: b, needs: [a], run: x}":                         "",
		"{name: g, steps: [{name: a, run: x}]}, {name: h, needs: [g], steps: [{name: b, prompt: '{{a}}'}]}": "",
		"{name: a, prompt: x, session: s}, {name: b, needs: [a], prompt: x, session: s}":                    "",

		a + "{name: b, prompt: '{{a}}'}":                                                                 "add a to the needs of 'b'",
		"{name: a, prompt: '{{b}}'}, {name: b, needs: [a], run: x}":                                      "which no path runs earlier",
		a + "{name: b, needs: [aa], run: x}":                                                             `names "aa", which is not a member of the same group`,
		a + "{name: g, parallel: {}, steps: [{name: b, needs: [a], run: x}]}":                            "not a member of the same group",
		a + "{name: b, needs: [a, a], run: x}":                                                           `names "a" twice`,
		"{name: a, needs: [a], run: x}":                                                                  "needs make a cycle: a → a",
		"{name: g, steps: [" + a + "{name: b, needs: [a], run: x}]}":                                     "is only for members of a parallel group",
		"{name: a, needs: [c], run: x}, {name: b, needs: [a], run: x}, {name: c, needs: [b], run: x}":    "step 'b': needs make a cycle: b → a → c → b",
		a + "{name: b, needs: [a], prompt: x, session: s}, {name: c, needs: [a], prompt: x, session: s}": "which runs at the same time",

		"{name: p, needs: [ok], " + push + "}, {name: ok, needs: [a], approval: {}, prompt: x, isolation: ReadOnly}, " + a: "",
		a + "{name: ok, approval: {}, prompt: x, isolation: ReadOnly}, {name: p, needs: [ok, a], " + push + "}":            "if step 'a' changes any after the approval of 'ok'",
	} {
		t.Run(steps, func(t *testing.T) {
			workflow := "{parallel: {}, workspace: {git: {url: 'https://example.com/a.git'}}, steps: [" + steps + "]}"
			wantProblem(t, problemsOf(t, workflow, compile.Options{}), want)
		})
	}
}

func TestAParallelWorkflowIsCheckedAsAGroup(t *testing.T) {
	for fields, want := range map[string]string{
		"parallel: {minSuccess: 2}":       "parallel.minSuccess",
		"parallel: {}, keepGoing: true":   "keepGoing is only for workflows that are not parallel",
		"parallel: {}, maxTransitions: 3": "maxTransitions is only for workflows that are not parallel",
	} {
		wantProblem(t, problemsOf(t, "{"+fields+", steps: [{name: a, run: x}]}", compile.Options{}), want)
	}
}
