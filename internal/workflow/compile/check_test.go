package compile_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/compile"
)

func TestFaultsOfAStep(t *testing.T) {
	const members = "steps: [{name: b, prompt: x}, {name: c, prompt: x}]"
	const push = "push: {branch: b, message: m}"
	for fields, want := range map[string]string{
		"when: 'true'":                                     "steps[0]: step 'a' has nothing to do",
		"prompt: x, run: x":                                "step 'a' has prompt and run, and may have only one",
		"prompt: ' '":                                      "steps[0].prompt: step 'a': prompt must not be blank",
		"run: ' '":                                         "run must not be blank",
		"steps: []":                                        "steps must not be empty",
		"run: x, model: m":                                 "steps[0].model: step 'a': model is only for prompt steps",
		"run: x, role: developer":                          "",
		"run: x, isolation: ReadOnly":                      "allows no shell",
		"prompt: x, parallel: {}":                          "parallel is only for groups",
		"prompt: x, join: Plain":                           "join is only for steps with parallel or forEach",
		"retries: 1, " + members:                           "retries is only for prompt, run, push and comment steps",
		"env: {A: b}, " + push:                             "env is only for prompt and run steps",
		"pod: {image: mine}, " + push:                      "pod.image is only for prompt and run steps",
		"push: {branch: b}":                                "push.message must not be blank",
		"parallel: {}, maxTransitions: 3, " + members:      "maxTransitions is only for groups that are not parallel",
		"maxTransitions: -1, " + members:                   "maxTransitions is -1, and must be at least 1",
		"parallel: {minSuccess: 3}, " + members:            "parallel.minSuccess is 3, and must be from 0 to 2",
		"parallel: {concurrency: -1}, " + members:          "parallel.concurrency is -1",
		"parallel: {}, join: plain, " + members:            `did you mean "Plain"?`,
		"prompt: x, forEach: {items: ''}":                  "forEach.items must not be blank",
		"prompt: x, loop: {max: 0}":                        "loop.max is 0, and must be from 1 to 10000",
		"prompt: x, loop: {max: 10001}":                    "loop.max is 10001",
		"prompt: x, loop: {max: 1, onExhausted: Go}":       "not one of Fail, Continue",
		"prompt: x, retries: 101":                          "retries is 101, and must be from 0 to 100",
		"prompt: x, retryOn: always":                       "not one of Any, Transient",
		"prompt: x, isolation: scratch":                    `did you mean "Scratch"?`,
		"prompt: x, timeout: '30'":                         `timeout is "30", which is not a duration`,
		"prompt: x, timeout: -5s":                          "not a duration",
		"prompt: x, totalTimeout: 999999999h":              "totalTimeout is",
		"prompt: x, approval: {timeout: 1d}":               "approval.timeout is",
		"prompt: x, approval: {approvers: ['']}":           "approval.approvers[0] must not be blank",
		"prompt: x, budget: {tokens: -1}":                  "budget.tokens is -1",
		"prompt: x, followUp: more":                        "followUp needs a session",
		"prompt: x, signals: {ask: ' Q:'}":                 "signals.ask can never start a line",
		"prompt: x, signals: {ask: 'P: ask', patch: 'P:'}": `signals.patch would remove lines that start with "P: ask"`,
		"prompt: x, forEach: {items: '[1]', agreeOn: v}":   "not among the properties of the step's outputSchema",
		"prompt: x, forEach: {items: '[1]', agreeOn: vote}, outputSchema: {properties: {votes: {}}}": `did you mean "votes"?`,
		"prompt: x, maxIdleTurns: 5":                                              "is only for steps with isolation Merge and no harness",
		"prompt: x, maxIdleTurns: -1, isolation: Merge":                           "maxIdleTurns is -1",
		"run: x, maxIdleTurns: 5, isolation: Merge":                               "maxIdleTurns is only for prompt steps",
		`prompt: x, displayName: "a\nb"`:                                          "displayName must be one line",
		"prompt: x, skipWarning: gone":                                            "skipWarning needs a when",
		"prompt: x, reportAs: two words":                                          "reportAs must be one word",
		"reportAs: a, steps: [{name: b, run: x, reportAs: b}]":                    "is inside step 'a', which is reported as a whole",
		"prompt: x, role: develper":                                               `did you mean "developer"?`,
		"prompt: x, skills: [go]":                                                 `steps[0].skills[0]: warning: step 'a': skills[0] names "go"`,
		"run: x, env: {1A: b}":                                                    "env.1A is not a valid name",
		"run: x, env: {__baton_1: b}":                                             "is kept for the values of placeholders",
		"run: x, env: {BASH_ENV: '{{input}}'}":                                    "the shell evaluates this variable",
		"run: x, workdir: /srv/../elsewhere":                                      "",
		"run: x, workdir: ../up, isolation: Merge":                                "leads out of the step's copy",
		"run: x, pod: {nodeSelector: {'a b': c}}":                                 "which Kubernetes would refuse",
		"run: x, next: [{goto: $edn}]":                                            `did you mean "$end"?`,
		"run: x, pod: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}":        "requests 2 of cpu, which is more than its limit of 1",
		"push: {branch: b, message: m, pullRequest: {title: t, forge: Other}}":    "not one of GitHub, GitLab, Gitea",
		"parallel: {}, steps: [{name: b, run: x, next: [{goto: $end}]}]":          "next cannot be used in a member of a parallel group",
		"steps: [{name: b, run: x, next: [{goto: a}]}]":                           "steps[0].steps[0].next[0].goto: step 'b'",
		"prompt: x, outputSchema: {type: object, required: [a]}":                  "",
		"prompt: x, outputSchema: {type: text}":                                   "is not a valid JSON Schema: at '/type'",
		"prompt: x, outputSchema: true":                                           "must be a JSON Schema object",
		"prompt: x, outputSchema: {$ref: 'https://schemas.invalid/verdict.json'}": "which is outside the schema",
		"prompt: x, outputSchema: {$ref: 'file:///verdict.json'}":                 "which is outside the schema",
	} {
		t.Run(fields, func(t *testing.T) {
			wantProblem(t, problemsOf(t, "steps: [{name: a, "+fields+"}]", compile.Options{}), want)
		})
	}
}

func TestFaultsOfAWorkflow(t *testing.T) {
	const git = "workspace: {git: {url: 'https://h/r', secretRef: {name: git}}}\n"
	for fields, want := range map[string]string{
		"timeout: soon":                                                   `timeout: timeout is "soon"`,
		"defaults: {timeout: soon}":                                       "defaults.timeout is",
		"defaults: {retries: -1}":                                         "defaults.retries is -1",
		"defaults: {maxIdleTurns: -1}":                                    "defaults.maxIdleTurns is -1",
		"defaults: {role: nobody}":                                        `defaults.role names "nobody"`,
		"defaults: {pod: {labels: {baton.dev/run: x}}}":                   "the prefix baton.dev/ is Baton's own",
		"defaults: {pod: {envFrom: [{}]}}":                                "exactly one of secretRef and configMapRef",
		"budget: {whenLow: {action: Ask}}":                                "budget.whenLow has no limit to watch",
		"budget: {usd: 1, whenLow: {action: Stop}}":                       "not one of Downgrade, Skip, Ask",
		"budget: {usd: 1, whenLow: {action: Ask, at: 101}}":               "from 1 to 100",
		"budget: {characters: 0}":                                         "budget.characters is 0",
		"inputs: {size: {type: int}}":                                     "input 'size': type is",
		"inputs: {size: {type: integer, default: 1.5}}":                   "default must be a whole number, not 1.5",
		"inputs: {a.b: {}}":                                               "input 'a.b' is not a valid name",
		"skills: {../up: {instructions: x}}":                              "has no valid name",
		"skills: {s: {instructions: x, files: {../f: x}}}":                "not a relative path inside the skill",
		"roles: {r: {tools: [shell]}}":                                    "roles.r.tools[0]: role 'r': tools[0] is",
		"roles: {r: {harness: claude}}":                                   "not one of claude-code, codex",
		"roles: {r: {maxTurns: -1}}":                                      "maxTurns is -1",
		"roles: {r: {settings: {topP: 1.5}}}":                             "settings.topP is 1.5",
		"roles: {r: {settings: {temperature: -1}}}":                       "settings.temperature is -1",
		"roles: {r: {settings: {topK: 0}}}":                               "settings.topK is 0",
		"roles: {r: {settings: {maxOutputTokens: 15}}}":                   "must be at least 16",
		"roles: {r: {settings: {thinking: max}}}":                         "not one of low, medium, high",
		"roles: {r: {mcpServers: {m: {}}}}":                               "exactly one of command and url",
		"roles: {r: {mcpServers: {m: {url: h/p}}}}":                       "not an http or https address",
		"workspace: {type: none}":                                         `did you mean "None"?`,
		"workspace: {accessMode: ReadOnlyMany}":                           "not one of ReadWriteOnce, ReadWriteMany",
		"workspace: {claimName: c, size: 1Gi}":                            "size is only for a new volume",
		"workspace: {git: {url: h:r, ref: --force}}":                      "not a branch, a tag or a commit",
		"workspace: {type: None, git: {url: 'h:r'}}":                      "workspace.git needs a workspace of type Volume",
		"roles: {r: {mcpServers: {m: {command: [x], url: 'http://h'}}}}":  "exactly one of command and url",
		git + "defaults: {pod: {envFrom: [{secretRef: {name: git}}]}}":    "names the git Secret",
		git + "roles: {r: {pod: {envFrom: [{secretRef: {name: git}}]}}}":  "names the git Secret",
		git + "defaults: {pod: {envFrom: [{configMapRef: {name: git}}]}}": "",
	} {
		t.Run(fields, func(t *testing.T) {
			wantProblem(t, problemsOf(t, fields+"\nsteps: [{name: a, prompt: x}, {name: b, prompt: x}]", compile.Options{}), want)
		})
	}
}

func TestStepNames(t *testing.T) {
	for name, want := range map[string]string{
		"fix_it-2": "", "Date": "",
		"":                       "a step: name is missing",
		"2nd":                    "not a valid name",
		"$clone":                 "not a valid name",
		"a\x1b[31m":              "step 'a [31m'",
		"prev":                   "is reserved",
		"README":                 "is reserved",
		strings.Repeat("a", 129): "limit of 128 characters",
	} {
		_, problems := compile.Workflow("test", v1.WorkflowSpec{Steps: []v1.Step{{Name: name, Run: "true"}}}, compile.Options{})
		wantProblem(t, problems, want)
		wantEqual(t, compile.ValidStepName(name), want == "")
	}
	wantProblem(t, problemsOf(t, "steps: [{name: a, steps: [{name: a, run: x}]}]", compile.Options{}), "is taken by the step at steps[0]")
}

func TestGitAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"https://git.example/app.git":     "",
		"ssh://git@git.example:22/app":    "",
		"git@git.example:team/app.git":    "",
		"/srv/git/app.git":                "",
		"https://me:hunter2@git.example/": "holds a password",
		"me:hunter2@git.example:app":      "holds a password",
		"https://me:hunter2%@git.example": "not the address of a repository",
		"--upload-pack=x":                 "taken for an option",
		"ssh://-oProxyCommand=x/app":      "taken for an option",
		"git@-oProxyCommand=x:app":        "taken for an option",
		"ext::sh -c x":                    "not the address of a repository",
	} {
		problems := problemsOf(t, fmt.Sprintf("workspace: {git: {url: %q}}\nsteps: [{name: a, run: x}]", address), compile.Options{})
		wantProblem(t, problems, want)
		if strings.Contains(problems.String(), "hunter2") {
			t.Errorf("the password is repeated: %s", problems)
		}
	}
}

func TestPushNeedsAPlace(t *testing.T) {
	const steps = "steps: [{name: a, push: {branch: b, message: m}}]\n"
	wantProblem(t, problemsOf(t, steps, compile.Options{}), "")
	wantProblem(t, problemsOf(t, steps, compile.Options{Cluster: true}), "push needs workspace.git on a cluster")
	wantProblem(t, problemsOf(t, steps+"workspace: {type: None}", compile.Options{}), "push needs a workspace of type Volume")
	run := &compile.RunRequest{Workspace: &v1.Workspace{Git: &v1.GitSource{URL: "https://h/r"}}}
	wantProblem(t, problemsOf(t, steps, compile.Options{Cluster: true, Run: run}), "")
}

func TestAllErrorsAtOnce(t *testing.T) {
	wantEqual(t, problemsOf(t, `
steps:
- {name: refine, prompt: x, retries: -1}
- name: group
  steps:
  - {name: fix, prompt: "Do this:\n{{refin}}", when: steps.refine.outpt != ""}
`, compile.Options{}), diag.List{
		{Field: "steps[0].retries", Message: "step 'refine': retries is -1, and must be from 0 to 100"},
		{
			Field: "steps[1].steps[0].when", Near: "refine", Hint: `did you mean "output"?`,
			Message: "step 'fix': when reads steps.refine.outpt, which is not a field of a step",
		},
		{
			Field: "steps[1].steps[0].prompt", Near: "{{refin}}", Hint: `did you mean "refine"?`,
			Message: "step 'fix': prompt has {{refin}}, which is not a step or a known name",
		},
	})
}

// chain is a workflow in which each step reads the one before, and may jump back to the first.
func chain(length int) v1.WorkflowSpec {
	spec := v1.WorkflowSpec{Steps: []v1.Step{{Name: "s0", Prompt: "{{input}}"}}}
	for i := 1; i < length; i++ {
		spec.Steps = append(spec.Steps, v1.Step{
			Name: fmt.Sprint("s", i), Prompt: fmt.Sprintf("Go on from {{s%d}}", i-1), Role: "developer", Session: "one",
			Next: []v1.Jump{{When: fmt.Sprintf(`steps.s%d.output.matches("^AGAIN")`, i), Goto: "s0"}},
		})
	}
	return spec
}

func nested(levels int, loop *v1.Loop) v1.WorkflowSpec {
	step := v1.Step{Name: "leaf", Run: "true", Loop: loop}
	for i := 1; i < levels; i++ {
		step = v1.Step{Name: fmt.Sprint("g", i), Steps: []v1.Step{step}, Loop: loop}
	}
	return v1.WorkflowSpec{Steps: []v1.Step{step}}
}

func TestLimits(t *testing.T) {
	one := func(step v1.Step) v1.WorkflowSpec {
		step.Name = "a"
		return v1.WorkflowSpec{Steps: []v1.Step{step}}
	}
	for _, test := range []struct {
		spec v1.WorkflowSpec
		want string
	}{
		{v1.WorkflowSpec{}, "steps must not be empty"},
		{chain(compile.MaxSteps), ""},
		{chain(compile.MaxSteps + 1), "step 's500' is past the limit of 500 steps"},
		{nested(compile.MaxDepth, nil), ""},
		{nested(compile.MaxDepth+1, nil), "step 'leaf' is nested deeper than the limit of 4 levels"},
		{nested(10_000, nil), "limit of 4 levels"},
		{nested(2, &v1.Loop{Max: 316}), ""},
		{nested(2, &v1.Loop{Max: 317}), "limit of 100000 attempts"},
		{nested(4, &v1.Loop{Max: compile.MaxPasses, Until: "true"}), ""},
		{one(v1.Step{Run: strings.Repeat("(", 65<<10)}), "limit of 64 KiB"},
		{one(v1.Step{Run: strings.Repeat("$(", 32<<10)}), "not a valid shell script"},
		{one(v1.Step{Prompt: strings.Repeat("${{1}}", 6000)}), "limit of 5000 expressions"},
		{one(v1.Step{Run: "x", When: strings.Repeat("!", 20_001)}), "limit of 20000 bytes"},
	} {
		_, problems := compile.Workflow("test", test.spec, compile.Options{})
		wantProblem(t, problems, test.want)
	}

	_, problems := compile.Workflow("test", one(v1.Step{Prompt: strings.Repeat("{{x}}", 100_000)}), compile.Options{})
	wantProblem(t, problems[200:], "99800 more problems are not shown")
}

func BenchmarkCompile(b *testing.B) {
	for _, length := range []int{5, 50, compile.MaxSteps} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			spec := chain(length)
			for b.Loop() {
				compileSpec(b, spec, compile.Options{Models: someModels})
			}
		})
	}
}
