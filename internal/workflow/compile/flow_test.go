package compile_test

import (
	"strings"
	"testing"

	"baton.dev/baton/internal/workflow/compile"
)

func TestWhatAStepCanRead(t *testing.T) {
	const never, hidden, sibling = "which no path runs earlier", "only visible inside the copies", "runs at the same time"
	// The cases name these steps and controls in capitals.
	expand := strings.NewReplacer(
		"TARGET", "name: t, run: x", "READER", "name: r, prompt: '{{t}}'", "SELF", "name: t, prompt: '{{t}}'",
		"LOOP", "loop: {max: 2}", "EACH", "forEach: {items: '[1]'}", "MAYBE", "when: input == ''",
	)
	for steps, want := range map[string]string{
		"{TARGET}, {READER}":                              "",
		"{READER}, {TARGET}":                              never,
		"{name: g, steps: [{TARGET}]}, {READER}":          "",
		"{name: g, LOOP, steps: [{READER}, {TARGET}]}":    "",
		"{name: g, LOOP, steps: [{READER}]}, {TARGET}":    never,
		"{READER}, {TARGET, next: [{MAYBE, goto: r}]}":    "",
		"{READER}, {TARGET, next: [{MAYBE, goto: t}]}":    never,
		"{TARGET, next: [{MAYBE, goto: $end}]}, {READER}": "",
		"{name: a, run: x, next: [{goto: t}]}, {READER, next: [{goto: $end}]}, {TARGET, next: [{goto: r}]}": "",
		"{name: a, run: x, next: [{MAYBE, goto: r}]}, {TARGET, next: [{goto: $end}]}, {READER}":             never,
		"{name: a, run: x, next: [{MAYBE, goto: r}]}, {TARGET, MAYBE, next: [{goto: $end}]}, {READER}":      "",
		"{name: g, steps: [{READER}, {TARGET}], next: [{MAYBE, goto: g}]}":                                  "",
		"{TARGET, next: [{goto: $end}]}, {name: z, run: x}":                                                 "warning: step 'z' never runs",

		"{name: g, parallel: {}, steps: [{TARGET}, {READER}]}":                     sibling,
		"{name: g, parallel: {}, LOOP, steps: [{TARGET}, {READER}]}":               "",
		"{name: g, parallel: {}, steps: [{TARGET}]}, {READER}":                     "",
		"{name: g, parallel: {}, steps: [{name: h, steps: [{TARGET}, {READER}]}]}": "",

		"{name: g, EACH, steps: [{TARGET}, {READER}]}":                               "",
		"{name: g, EACH, steps: [{TARGET}]}, {READER}":                               hidden,
		"{TARGET, EACH}, {READER}":                                                   "",
		"{name: g, EACH, steps: [{TARGET}], output: '{{t}}'}":                        hidden,
		"{name: g, EACH, steps: [{TARGET}], loop: {max: 2, until: steps.t.skipped}}": "",
		"{name: g, EACH, LOOP, steps: [{READER}, {TARGET}]}":                         "",
		"{name: o, LOOP, steps: [{name: g, EACH, steps: [{READER}, {TARGET}]}]}":     never,
		"{name: o, LOOP, steps: [{name: g, EACH, steps: [{READER}]}, {TARGET}]}":     "",

		"{SELF}":                                             never,
		"{SELF, LOOP}":                                       "",
		"{SELF, EACH}":                                       never,
		"{SELF, next: [{MAYBE, goto: t}]}":                   "",
		"{TARGET, LOOP, when: steps.t.failed}":               never,
		"{TARGET, failWhen: steps.t.skipped}":                "",
		"{name: t, steps: [{READER}]}":                       never,
		"{name: t, LOOP, steps: [{READER}]}":                 "",
		"{name: g, steps: [{TARGET}], output: '{{t}}'}":      "",
		"{name: g, steps: [{TARGET}], when: steps.t.failed}": never,

		"{name: a, prompt: '{{item}}'}":                            "reads item outside a forEach",
		"{name: a, prompt: '{{item}} {{index}}', EACH}":            "",
		"{TARGET, EACH, when: index > 0}":                          "reads index outside a forEach",
		"{TARGET, EACH, output: '{{item}}'}":                       "reads item outside a forEach",
		"{TARGET, EACH, loop: {max: 2, until: iteration > index}}": "",
		"{name: g, EACH, steps: [{TARGET, when: index > 0}]}":      "",
		"{TARGET, LOOP, failWhen: iteration > 1}":                  "reads iteration outside a loop",
		"{TARGET, when: '[1].all(item, item > 0)'}":                "",
		"{TARGET, when: 'item.all(item, item > 0)'}":               "reads item outside a forEach",
	} {
		t.Run(steps, func(t *testing.T) {
			wantProblem(t, problemsOf(t, "steps: ["+expand.Replace(steps)+"]", compile.Options{}), want)
		})
	}
}

func TestSessions(t *testing.T) {
	for workflow, want := range map[string]string{
		"steps: [{name: a, prompt: x, session: s}, {name: b, prompt: x, session: s, model: other}]":                  "",
		"steps: [{name: g, parallel: {}, steps: [{name: a, prompt: x, session: s}, {name: b, prompt: x}]}]":          "",
		"defaults: {session: s}\nsteps: [{name: g, parallel: {}, steps: [{name: a, prompt: x}, {name: b, run: x}]}]": "",

		"defaults: {session: s}\nsteps: [{name: g, parallel: {}, steps: [{name: a, prompt: x}, {name: h, steps: [{name: b, prompt: x}]}]}]": `step 'b': session "s" is shared with step 'a', which runs at the same time`,
		"defaults: {session: s}\nroles: {r: {harness: codex}}\nsteps: [{name: a, prompt: x}, {name: b, prompt: x, role: r}]":                "which has another harness",
	} {
		wantProblem(t, problemsOf(t, workflow, compile.Options{}), want)
	}
}

func TestObserved(t *testing.T) {
	observed := func(workflow string) (names []string) {
		for _, step := range compileYAML(t, workflow, compile.Options{}).Steps {
			if step.Observed {
				names = append(names, step.Name)
			}
		}
		return names
	}
	wantEqual(t, observed(`
output: '{{result}}'
steps:
- {name: unread, run: x}
- {name: templated, prompt: '{{prev}} \{{unread}}'}
- {name: tested, run: 'echo {{templated}}'}
- {name: followed, prompt: x, session: s, followUp: more, when: 'steps["tested"].failed'}
- {name: result, run: x, when: '[{"unread": true}].all(steps, steps.unread)'}
`), []string{"templated", "tested", "followed", "result"})

	wantEqual(t, observed(`
steps:
- {name: plain, steps: [{name: a, run: x}]}
- {name: each, forEach: {items: '[1]'}, steps: [{name: b, prompt: '{{journal}}'}]}
`), []string{"a", "each", "b"})
}
