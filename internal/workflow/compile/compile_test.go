package compile_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
)

const fullWorkflow = `
inputs:
  size: {type: integer}
  ratio: {type: number, default: 1}
budget: {usd: 2, tokens: 1000, whenLow: {action: Downgrade}}
timeout: 1h
workspace: {git: {url: "https://git.example/app.git", ref: main, secretRef: {name: git}}}
defaults:
  role: developer
  timeout: 5m
  retries: 2
  signals: {halt: "HALT:"}
  pod: {image: golang, envFrom: [{secretRef: {name: npm}}], nodeSelector: {pool: ci}, annotations: {inject: proxy}}
skills:
  go: {instructions: Use gofmt.}
roles:
  mute: {tools: [], system: Think.}
  tooled: {model: claude, maxTurns: 7, budget: {usd: 1}, skills: [go], mcpServers: {fs: {command: [serve]}}, pod: {image: node}}
steps:
- {name: fix, prompt: "Fix {{inputs.size}}", session: fix, followUp: Again, retries: 0, next: [{when: steps.fix.failed, goto: publish}]}
- {name: think, prompt: x, role: mute, model: fast, timeout: 0s}
- {name: build, prompt: x, role: tooled, totalTimeout: 20m, outputSchema: {type: object}}
- {name: look, prompt: x, role: tooled, isolation: ReadOnly}
- {name: test, run: make, role: tooled, workdir: src, env: {NAME: "${{ run.name }}"}}
- {name: shared, prompt: x, role: from-cluster}
- name: publish
  push: {branch: "fix/${{ run.name }}", message: "{{input}}", pullRequest: {title: T, forge: GitLab}}
  next: [{goto: $end}]
`

func fullOptions(t *testing.T) compile.Options {
	return compile.Options{
		Cluster: true, Models: someModels,
		Run: compile.RequestOf("run-1", decode[v1.WorkflowRunSpec](t, "{input: the bug, inputs: {size: 3}, budget: {usd: 5}, pod: {nodeSelector: {zone: a}}}")),
		Roles: func(name string) (v1.AgentRoleSpec, bool) {
			return v1.AgentRoleSpec{System: "Shared."}, name == "from-cluster"
		},
	}
}

func assignments(t *testing.T, compiled *program.Program, followUp bool) map[string]protocol.Assignment {
	t.Helper()
	all := map[string]protocol.Assignment{}
	for _, step := range compiled.Steps {
		assignment, err := compiled.Assignment(step, &scope{run: compiled.Run}, followUp)
		if err != nil {
			t.Fatal(err)
		}
		all[step.Name] = assignment
	}
	return all
}

func text(literal string) protocol.Text { return protocol.Text{{Literal: literal}} }

func TestDefaultsAndOverrides(t *testing.T) {
	spec := decode[v1.WorkflowSpec](t, fullWorkflow)
	compiled := compileSpec(t, spec, fullOptions(t))
	wantEqual(t, spec, decode[v1.WorkflowSpec](t, fullWorkflow))

	wantEqual(t, compiled.Budget, decode[v1.Budget](t, "{usd: 5, tokens: 1000, whenLow: {at: 80, action: Downgrade}}"))
	wantEqual(t, compiled.Run, expr.Run{Name: "run-1", Input: "the bug", Inputs: map[string]any{"size": int64(3), "ratio": 1.0}})
	wantEqual(t, compiled.Fast, someModels["fast"])
	wantEqual(t, compiled.Root.VisitTimeout, time.Hour)

	fix, think, build, test := compiled.Step("fix"), compiled.Step("think"), compiled.Step("build"), compiled.Step("test")
	wantEqual(t, []int32{fix.Retries, test.Retries}, []int32{0, 2})
	wantEqual(t, []time.Duration{fix.AttemptTimeout, think.AttemptTimeout, build.VisitTimeout}, []time.Duration{5 * time.Minute, 0, 20 * time.Minute})
	wantEqual(t, []string{fix.Model.ID, think.Model.ID, build.Model.ID, test.Model.ID}, []string{"big", "small", "claude", ""})
	wantEqual(t, []any{*test.Role.Budget.USD, test.Shape.Pod.Image, len(test.Servers())}, []any{v1.Dollar, "node", 0})
}

func TestTheCloneComesFirstAndKeepsJumpsRight(t *testing.T) {
	root := compileYAML(t, fullWorkflow, fullOptions(t)).Root
	wantEqual(t, root.Children[0].Kind, program.KindClone)
	wantEqual(t, root.Children[root.Children[1].Next[0].To].Name, "publish")
	wantEqual(t, int(root.Children[7].Next[0].To), len(root.Children))
	wantEqual(t, root.MaxTransitions, 101)

	local := fullOptions(t)
	local.Cluster = false
	root = compileYAML(t, fullWorkflow, local).Root
	wantEqual(t, root.Children[0].Name, "fix")
	wantEqual(t, root.MaxTransitions, 100)
}

func TestShapes(t *testing.T) {
	compiled := compileYAML(t, fullWorkflow, fullOptions(t))
	shape := func(name string) program.Shape { return compiled.Step(name).Shape }
	wantEqual(t, shape("build").Pod, decode[v1.PodSettings](t,
		"{image: node, envFrom: [{secretRef: {name: npm}}], nodeSelector: {pool: ci, zone: a}, annotations: {inject: proxy}}"))
	wantEqual(t, shape("test"), shape("build"))
	wantEqual(t, shape("publish"), program.Shape{Key: shape(program.CloneStep).Key, Trusted: true, Git: true, Pod: decode[v1.PodSettings](t, "nodeSelector: {pool: ci, zone: a}")})
	wantEqual(t, shape(program.ReviewStep), shape("publish"))
	wantEqual(t, []bool{shape(program.RestoreStep).Trusted, shape(program.RestoreStep).Git}, []bool{true, false})

	bare := compileYAML(t, "steps: [{name: a, run: x}, {name: b, push: {branch: b, message: m}}]", compile.Options{})
	if shape("fix").Key == shape("build").Key || bare.Step("a").Shape.Key == bare.Step("b").Shape.Key {
		t.Error("Pods that differ have the same key")
	}
}

func TestMergePod(t *testing.T) {
	for _, test := range [][3]string{
		{"{image: a, labels: {k: a, l: a}, tolerations: [{key: a}]}", "{labels: {k: b}, tolerations: [{key: b}]}", "{image: a, labels: {k: b, l: a}, tolerations: [{key: b}]}"},
		{"resources: {requests: {cpu: 1, memory: 1Gi}}", "resources: {limits: {memory: 64Mi}}", "resources: {requests: {cpu: 1, memory: 64Mi}, limits: {memory: 64Mi}}"},
		{"resources: {limits: {memory: 1Gi}}", "resources: {requests: {memory: 2Gi}}", "resources: {requests: {memory: 2Gi}, limits: {memory: 2Gi}}"},
	} {
		wantEqual(t, program.MergePod(decode[v1.PodSettings](t, test[0]), decode[v1.PodSettings](t, test[1])), decode[v1.PodSettings](t, test[2]))
	}
}

func TestAssignments(t *testing.T) {
	compiled := compileYAML(t, fullWorkflow, fullOptions(t))
	all := assignments(t, compiled, false)

	wantEqual(t, all[program.CloneStep], protocol.Assignment{Clone: &protocol.Clone{URL: "https://git.example/app.git", Ref: "main", ForPush: true}})
	wantEqual(t, all["think"].Prompt, &protocol.Prompt{
		Role: "mute", System: text("Think."), Text: text("x"), Model: someModels["fast"], MaxTurns: 200, Signals: v1.Signals{Halt: "HALT:"},
		ProjectInstructions: true,
	})
	wantEqual(t, all["test"], protocol.Assignment{
		Workdir: "src", Env: map[string]protocol.Text{"NAME": text("run-1")}, Command: &protocol.Command{Script: "make"},
	})
	wantEqual(t, all["publish"].Push, &protocol.Push{
		URL: "https://git.example/app.git", Base: "main", Branch: text("fix/run-1"), Message: text("the bug"),
		PullRequest: &protocol.PullRequest{Title: text("T"), Forge: "GitLab"},
	})

	build, look := all["build"].Prompt, all["look"].Prompt
	wantEqual(t, build.Tools, []v1.Tool{"read", "write", "edit", "bash", "grep", "glob"})
	wantEqual(t, look.Tools, []v1.Tool{"read", "grep", "glob"})
	wantEqual(t, []int{len(build.MCPServers), len(look.MCPServers)}, []int{1, 0})
	wantEqual(t, build.Skills, map[string]v1.Skill{"go": {Instructions: "Use gofmt."}})
	wantEqual(t, string(build.OutputSchema), `{"type":"object"}`)
	wantEqual(t, strings.HasPrefix(build.System.String(), "You are a careful"), true)

	again := assignments(t, compiled, true)
	wantEqual(t, []protocol.Text{all["fix"].Prompt.Text, again["fix"].Prompt.Text, again["think"].Prompt.Text}, []protocol.Text{text("Fix 3"), text("Again"), text("x")})
	wantEqual(t, all["fix"].Prompt.KeepConversation, true)
}

func TestAStoredProgramIsTheSame(t *testing.T) {
	compiled, _ := compile.Workflow("test", decode[v1.WorkflowSpec](t, fullWorkflow), fullOptions(t))
	data, err := compiled.Encode()
	wantEqual(t, err, nil)
	stored, err := program.Decode(data)
	wantEqual(t, err, nil)
	wantEqual(t, assignments(t, stored, false), assignments(t, compiled, false))
	wantEqual(t, stored.Run, compiled.Run)
	wantEqual(t, stored.Fast, compiled.Fast)
	for i, step := range compiled.Steps {
		wantEqual(t, stored.Steps[i].Shape, step.Shape)
	}
	again, err := stored.Encode()
	wantEqual(t, err, nil)
	wantEqual(t, string(again), string(data))

	if _, err := program.Decode(json.RawMessage(`{"root": "another layout", "version": 3}`)); !errors.Is(err, v1.ErrNewer) {
		t.Errorf("a newer program gives %v", err)
	}
	for _, broken := range []json.RawMessage{data[:len(data)/2], []byte("{}"), nil} {
		if _, err := program.Decode(broken); !errors.Is(err, program.ErrUnreadable) {
			t.Errorf("%.20q gives %v", broken, err)
		}
	}
}

func TestRoleLookup(t *testing.T) {
	opts := compile.Options{Roles: func(name string) (v1.AgentRoleSpec, bool) {
		role, found := map[string]v1.AgentRoleSpec{"qa": {System: "shared"}, "architect": {System: "shared"}, "broken": {MaxTurns: -1}}[name]
		return role, found
	}}
	compiled := compileYAML(t, `
roles: {qa: {system: inline}}
steps: [{name: a, prompt: x, role: qa}, {name: b, prompt: x, role: architect}, {name: c, prompt: x, role: developer}]`, opts)
	developer, _ := compile.BuiltinRole("developer")
	for step, system := range map[string]string{"a": "inline", "b": "shared", "c": developer.System} {
		wantEqual(t, compiled.Step(step).Role.System.String(), system)
	}

	wantProblem(t, problemsOf(t, "steps: [{name: a, prompt: x, role: broken}, {name: b, prompt: x, role: broken}]", opts), "steps[0].role: role 'broken': maxTurns is -1")

	wantEqual(t, compile.BuiltinRoles(), []string{"architect", "developer", "developer:brief", "developer:general", "qa", "qa-adversarial", "researcher:general"})
	for _, name := range compile.BuiltinRoles() {
		wantProblem(t, problemsOf(t, "steps: [{name: a, prompt: x, role: '"+name+"'}]", compile.Options{}), "")
	}
}

func TestModels(t *testing.T) {
	const two = "\nsteps: [{name: a, prompt: x}, {name: b, prompt: x}]"
	const unpriced = "uses home:llama, which has no price, under a limit in dollars"
	for workflow, want := range map[string]string{
		"defaults: {model: gone}" + two:                                                                                                `defaults.model asks for "gone", but no provider has it`,
		"defaults: {role: r}\nroles: {r: {model: gone}}" + two:                                                                         "roles.r.model: role 'r': model asks for",
		"defaults: {model: gone}\nsteps: [{name: a, run: x}]":                                                                          "",
		"defaults: {model: 'tier:odd'}" + two:                                                                                          "warning: defaults.model uses acme:big: the tier is unknown",
		"defaults: {model: free}\nbudget: {tokens: 9}" + two:                                                                           "",
		"defaults: {model: free}\nbudget: {usd: 9}" + two:                                                                              unpriced,
		"defaults: {role: r}\nroles: {r: {model: free, budget: {usd: 1}}}" + two:                                                       unpriced,
		"steps: [{name: g, budget: {usd: 1}, steps: [{name: a, prompt: x, model: free}]}]":                                             unpriced,
		"defaults: {role: r}\nroles: {r: {harness: claude-code, model: claude}}" + two:                                                 "",
		"defaults: {role: r}\nroles: {r: {harness: codex}}" + two:                                                                      "speaks OpenAI, with the harness codex, which needs OpenAIResponses",
		"budget: {usd: 1, whenLow: {action: Downgrade}}\ndefaults: {role: r}\nroles: {r: {harness: claude-code, model: claude}}" + two: "budget.whenLow uses acme:small",
	} {
		wantProblem(t, problemsOf(t, workflow, compile.Options{Models: someModels}), want)
	}
	wantProblem(t, problemsOf(t, "budget: {usd: 1, whenLow: {action: Downgrade}}"+two, compile.Options{Models: models{"default": {}}}), `asks for "fast"`)
}

func TestInputsOfARun(t *testing.T) {
	const workflow = "requireInput: true\ninputs: {size: {type: integer}}\nsteps: [{name: a, run: x}]"
	wantProblem(t, problemsOf(t, workflow, compile.Options{}), "")
	for run, want := range map[string]string{
		"{input: x, inputs: {size: 3}}":          "",
		"{input: ' ', inputs: {size: 3}}":        "the run has no input, and this workflow needs one",
		"{input: x}":                             "input 'size' has no value and no default",
		"{input: x, inputs: {size: '3'}}":        `input 'size' must be a whole number, not "3"`,
		"{input: x, inputs: {size: null}}":       "must be a whole number, not null",
		"{input: x, inputs: {size: 3, sise: 4}}": `did you mean "size"?`,
	} {
		wantProblem(t, problemsOf(t, workflow, compile.Options{Run: compile.RequestOf("r", decode[v1.WorkflowRunSpec](t, run))}), want)
	}
}

func TestParseInput(t *testing.T) {
	declared := decode[map[string]v1.Input](t, "{text: {}, size: {type: integer}, dry: {type: boolean}, files: {type: list}}")
	for assignment, want := range map[string]string{"text=a=[1]": `"a=[1]"`, "text=": `""`, "size=-3": "-3", "dry=true": "true", `files=["a"]`: `["a"]`} {
		name, value, err := compile.ParseInput(declared, assignment)
		if err != nil || !strings.HasPrefix(assignment, name+"=") {
			t.Errorf("%s gives %q and %v", assignment, name, err)
		}
		wantEqual(t, value, apiextensionsv1.JSON{Raw: []byte(want)})
	}
	for assignment, want := range map[string]string{
		"text": "is not NAME=VALUE", "txet=a": `did you mean "text"?`, "size=1.5": "must be a whole number", "dry=yes": "true or false", "files=a,b": `such as ["a", "b"]`,
	} {
		if _, _, err := compile.ParseInput(declared, assignment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", assignment, err, want)
		}
	}
}
