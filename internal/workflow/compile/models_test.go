package compile_test

import (
	"testing"

	"baton.dev/baton/internal/workflow/compile"
)

func TestFallbackModel(t *testing.T) {
	opts := compile.Options{Models: someModels}
	for name, test := range map[string]struct{ workflow, model, fallback, problem string }{
		"none by default": {workflow: "steps: [{name: a, prompt: x}]", model: "big"},
		"of the defaults": {
			workflow: "{defaults: {fallbackModel: fast}, steps: [{name: a, prompt: x}]}", model: "big", fallback: "small",
		},
		"the role's comes before that": {
			workflow: "{defaults: {fallbackModel: fast}, roles: {r: {fallbackModel: claude}}, steps: [{name: a, role: r, prompt: x}]}",
			model:    "big", fallback: "claude",
		},
		"the step's comes first": {
			workflow: "{roles: {r: {fallbackModel: claude}}, steps: [{name: a, role: r, fallbackModel: fast, prompt: x}]}",
			model:    "big", fallback: "small",
		},
		"the model itself is none": {workflow: "steps: [{name: a, fallbackModel: default, prompt: x}]", model: "big"},
		"in the place of a model that is not offered": {
			workflow: "steps: [{name: a, model: gone, fallbackModel: fast, prompt: x}]",
			model:    "small", problem: `warning: step 'a': model uses acme:small: it asks for "gone"`,
		},
		"not offered": {
			workflow: "steps: [{name: a, fallbackModel: lost, prompt: x}, {name: b, fallbackModel: lost, prompt: x}]",
			model:    "big", problem: `cannot fall back to "lost"`,
		},
		"without a price, under a limit in dollars": {
			workflow: "{budget: {usd: 1}, steps: [{name: a, fallbackModel: free, prompt: x}]}",
			model:    "big", problem: "cannot fall back to home:llama, which has no price",
		},
		"with the warning about its name": {
			workflow: `steps: [{name: a, model: fast, fallbackModel: "tier:odd", prompt: x}]`,
			model:    "small", fallback: "big", problem: "falls back to acme:big: the tier is unknown",
		},
		"in a protocol that the harness does not speak": {
			workflow: "{roles: {r: {harness: claude-code}}, steps: [{name: a, role: r, model: claude, fallbackModel: fast, prompt: x}]}",
			model:    "claude", problem: "cannot fall back to acme:small, which speaks OpenAI",
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantProblem(t, problemsOf(t, test.workflow, opts), test.problem)
			step := compileYAML(t, test.workflow, opts).Step("a")
			wantEqual(t, [2]string{step.Model.ID, step.Fallback.ID}, [2]string{test.model, test.fallback})
		})
	}
}

func TestAFallbackServesOnlyItsOwnSteps(t *testing.T) {
	opts := compile.Options{Models: someModels}
	wantProblem(t, problemsOf(t, "steps: [{name: a, model: gone, fallbackModel: lost, prompt: x}]", opts), `asks for "gone"`)
	wantProblem(t, problemsOf(t, "steps: [{name: a, run: x, fallbackModel: fast}]", opts), "is only for prompt steps")

	problems := problemsOf(t, "steps: [{name: a, model: gone, fallbackModel: fast, prompt: x}, {name: b, model: gone, prompt: x}]", opts)
	if len(problems) != 2 {
		t.Fatalf("want a warning and an error, got:\n%s", problems)
	}
	wantProblem(t, problems[1:], `step 'b': model asks for "gone"`)
}
