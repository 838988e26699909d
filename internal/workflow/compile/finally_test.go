package compile_test

import (
	"strings"
	"testing"
	"time"

	"baton.dev/baton/internal/workflow/compile"
)

func TestFinally(t *testing.T) {
	const never = "which no path runs earlier"
	expand := strings.NewReplacer("TARGET", "name: t, run: x", "READER", "name: r, prompt: '{{t}}'", "WORK", "steps: [{name: w, run: x}]")
	for workflow, want := range map[string]string{
		"steps: [{TARGET}], finally: [{READER}]":                                                               "",
		"parallel: {}, steps: [{TARGET}], finally: [{READER}]":                                                 "",
		"WORK, finally: [{TARGET}, {READER}]":                                                                  "",
		"steps: [{name: t, WORK, finally: [{READER}]}]":                                                        "",
		"steps: [{name: g, forEach: {items: '[1]'}, WORK, finally: [{TARGET}]}, {READER}]":                     "",
		"WORK, finally: [{name: g, steps: [{name: a, run: 'echo ${{ run.message }}'}]}]":                       "",
		"defaults: {session: s}, parallel: {}, steps: [{name: a, prompt: x}], finally: [{name: b, prompt: x}]": "",

		"WORK, finally: [{READER}, {TARGET}]":                                                         never,
		"steps: [{READER}], finally: [{TARGET}]":                                                      never,
		"output: '{{t}}', WORK, finally: [{TARGET}]":                                                  never,
		"steps: [{name: g, loop: {max: 2}, steps: [{READER}], finally: [{TARGET}]}]":                  never,
		"steps: [{name: g, forEach: {items: '[1]'}, steps: [{TARGET}], finally: [{READER}]}]":         "only visible inside the copies",
		"steps: [{name: g, forEach: {items: '[1]'}, WORK, finally: [{name: a, prompt: '{{item}}'}]}]": "reads item outside a forEach",
		"steps: [{TARGET, when: \"run.phase == 'Failed'\"}]":                                          "reads run.phase outside a finally step",
		"steps: [{TARGET, finally: [{name: a, run: x}]}]":                                             "finally is only for groups",
		"WORK, finally: [{name: w, run: x}]":                                                          "is taken by the step at steps[0]",
		"WORK, finally: [{TARGET, next: [{goto: $end}]}]":                                             "next cannot be used in a finally step",
		"WORK, finally: [{TARGET, approval: {onReject: {goto: t}}}]":                                  "onReject cannot be used in a finally step",
		"parallel: {}, WORK, finally: [{TARGET, needs: [w]}]":                                         "needs cannot be used in a finally step",
		"steps: [{TARGET}], finally: [{name: g, WORK, finally: [{name: a, run: x}]}]":                 "finally cannot be used in a finally step",
		"steps: [{TARGET}], finally: [{name: g, steps: [{name: h, WORK}]}]":                           "whose members must be leaves",
	} {
		t.Run(workflow, func(t *testing.T) {
			wantProblem(t, problemsOf(t, "{"+expand.Replace(workflow)+"}", compile.Options{}), want)
		})
	}
}

func TestAFinallyStepHasFiveMinutesUnlessItSetsATimeout(t *testing.T) {
	p := compileYAML(t, `
defaults: {totalTimeout: 1h}
steps: [{name: work, run: x}]
finally:
- {name: leaf, run: x}
- {name: group, steps: [{name: member, run: x}]}
- {name: each, run: x, timeout: 10m}
- {name: all, run: x, totalTimeout: 20m}`, compile.Options{})
	got := map[string]time.Duration{}
	for _, step := range p.Root.Finally {
		got[step.Name] = step.VisitTimeout
	}
	wantEqual(t, got, map[string]time.Duration{"leaf": 5 * time.Minute, "group": 5 * time.Minute, "each": time.Hour, "all": 20 * time.Minute})
}
