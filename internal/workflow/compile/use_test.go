package compile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/compile"
)

// stored finds the given specs by name.
func stored(t tester, specs map[string]string) func(string) (v1.WorkflowSpec, error) {
	return func(name string) (v1.WorkflowSpec, error) {
		if spec, found := specs[name]; found {
			return decode[v1.WorkflowSpec](t, spec), nil
		}
		return v1.WorkflowSpec{}, errors.New("there is none")
	}
}

func TestProblemsOfUses(t *testing.T) {
	long := strings.Repeat("n", 128)
	specs := map[string]string{
		"plain":   `{schedule: {cron: bad}, workspace: {type: None}, steps: [{name: a, steps: [{name: b, steps: [{name: c, steps: [{name: d, prompt: x}]}]}]}]}`,
		"typed":   `{inputs: {count: {type: integer}, test: {type: command, default: make}}, steps: [{name: a, run: "{{inputs.test}}"}]}`,
		"text":    `{requireInput: true, steps: [{name: a, prompt: "{{input}}"}]}`,
		"reads":   `steps: [{name: a, prompt: "{{input}}"}]`,
		"long":    `steps: [{name: ` + long + `, run: x}]`,
		"curious": `steps: [{name: a, prompt: "{{first}}"}]`,
		"item":    `steps: [{name: a, prompt: "{{item}}"}]`,
		"free":    `steps: [{name: a, prompt: x, model: free}]`,
		"role":    `steps: [{name: a, prompt: x, role: mine}]`,
		"secret":  `steps: [{name: a, run: x, secrets: {T: {secretRef: {name: git, key: password}}}}]`,
		"pushes":  `steps: [{name: w, run: x}, {name: p, push: {branch: b, message: m}}]`,
		"passes":  `steps: [{name: a, run: x, loop: {max: 10000}}]`,
		"ping":    `steps: [{name: a, uses: pong}]`,
		"pong":    `steps: [{name: a, uses: ping}]`,
	}
	for i := range 20 {
		specs[fmt.Sprint("deep", i)] = fmt.Sprintf(`steps: [{name: a, uses: deep%d}]`, i+1)
		specs[fmt.Sprint("wide", i)] = fmt.Sprintf(`steps: [{name: a, uses: wide%[1]d}, {name: b, uses: wide%[1]d}, {name: c, uses: wide%[1]d}]`, i+1)
	}
	specs["wide7"] = specs["plain"]
	specs["large"] = `steps: [{name: a, prompt: ` + strings.Repeat("x", 1500<<10) + `}]`
	for steps, want := range map[string]string{
		`{name: a, steps: [{name: b, uses: plain}]}`:                             "",
		`{name: u, uses: typed, with: {count: 1}}`:                               "",
		`{name: u, uses: missing}`:                                               `steps[1].uses: step 'u': uses names "missing", but there is none`,
		`{name: u, uses: /etc/w.yaml}`:                                           "neither a relative path nor the name",
		`{name: u, uses: plain.yaml}`:                                            "the path of a file must start with ./ or ../",
		`{name: u, uses: plain, prompt: x}`:                                      "has prompt and uses",
		`{name: u, uses: plain, parallel: {}}`:                                   "parallel is only for groups",
		`{name: u, prompt: x, with: {a: b}}`:                                     "with needs a uses",
		`{name: u, uses: typed}`:                                                 "needs a value for the input 'count'",
		`{name: u, uses: typed, with: {count: many}}`:                            "must be a whole number, not many",
		`{name: u, uses: typed, with: {count: 1, tset: x}}`:                      "with.tset is not an input of typed",
		`{name: u, uses: reads}`:                                                 "warning: step 'u': uses names a workflow that reads an input",
		`{name: u, uses: text, with: {input: "<context>{{first}}</context>"}}`:   "no agent reads the workspace",
		`{name: ` + long + `, uses: long}`:                                       "makes a name longer than the limit of 256",
		`{name: u, uses: text}`:                                                  "needs an input",
		`{name: u, uses: text, with: {input: 3}}`:                                "put it in quotes",
		`{name: u, uses: text, with: {input: "{{DATE}}"}}`:                       "cannot use {{DATE}}",
		`{name: u, uses: curious}, {name: v, uses: curious}`:                     "Workflow/curious.steps[0].prompt: step 'a': prompt has {{first}}",
		`{name: u, uses: item, forEach: {items: "[1]"}}`:                         "reads item outside a forEach",
		`{name: u, uses: plain}, {name: v, prompt: "{{d}}"}`:                     "{{d}}, which is not a step",
		`{name: u, uses: free, budget: {usd: 1}}`:                                "which has no price",
		`{name: u, uses: role}`:                                                  `names "mine", which is not an inline role`,
		`{name: u, uses: secret}`:                                                "names the git Secret",
		`{name: u, uses: pushes, approval: {}}`:                                  "if step 'u.w' changes any after the approval of 'u'",
		`{name: u, uses: passes, loop: {max: 11}}`:                               "limit of 100000 attempts",
		`{name: u, uses: ping}`:                                                  "Workflow/pong.steps[0].uses: step 'a': uses makes a cycle: ping uses pong uses ping",
		`{name: u, uses: deep0}`:                                                 "Workflow/deep7.steps[0].uses: step 'a': uses is past the limit of 8 workflows",
		`{name: u, uses: wide0}`:                                                 "past the limit of 500 steps",
		`{name: u, uses: large}, {name: v, uses: large}, {name: w, uses: large}`: "step 'w': uses leads past the limit of 4 MiB",

		`{name: u, uses: typed, with: {count: 1, test: "cd a && {{inputs.check}}"}}`: "",
		`{name: u, uses: typed, with: {count: 1, test: "make {{first}}"}}`:           "is a command, and can hold no placeholder",
		`{name: u, uses: typed, with: {count: 1, test: "{{input}}"}}`:                "is a command, and can hold no placeholder",
	} {
		t.Run(steps, func(t *testing.T) {
			wantProblem(t, problemsOf(t, `
inputs: {check: {type: command}}
roles: {mine: {}}
workspace: {git: {url: "https://git.example/a.git", secretRef: {name: git}}}
steps: [{name: first, prompt: x}, `+steps+`]`, compile.Options{Workflows: stored(t, specs), Models: someModels}), want)
		})
	}
}

func TestFilesAreFoundFromTheFileThatNamesThem(t *testing.T) {
	p := compileYAML(t, `
steps: [{name: u, uses: ./lib/../lib/a.yaml}]
workflows:
  ./lib/a.yaml: {steps: [{name: beside, uses: ./b.yaml}, {name: above, uses: ../b.yaml}]}
  ./lib/b.yaml: {steps: [{name: s, run: lib}]}
  ./b.yaml: {steps: [{name: s, run: top}]}`, compile.Options{})

	wantEqual(t, []string{p.Step("u.beside.s").Script.Source, p.Step("u.above.s").Script.Source}, []string{"lib", "top"})
}

func TestAHeldWorkflowIsDecodedStrictly(t *testing.T) {
	wantProblem(t, problemsOf(t, `{steps: [{name: u, uses: w}], workflows: {w: {steps: [{name: a, promt: x}]}}}`, compile.Options{}),
		`workflows.w is not the spec of a workflow: unknown field "steps[0].promt"`)
}
