package compile_test

import (
	"maps"
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// byFullName also resolves what a stored program calls its models.
func byFullName(aliases models) models {
	all := maps.Clone(aliases)
	for _, model := range someModels {
		all[model.String()] = model
	}
	return all
}

func request(t *testing.T, run string) *compile.RunRequest {
	return compile.RequestOf("run-2", decode[v1.WorkflowRunSpec](t, run))
}

func TestASuccessorKeepsTheBuiltInPromptsOfItsPredecessor(t *testing.T) {
	const workflow = "steps: [{name: a, prompt: x}, {name: b, prompt: x, role: developer}, {name: c, prompt: x, role: qa}]"
	opts := compile.Options{Run: &compile.RunRequest{Name: "run-1"}, Models: byFullName(someModels)}
	opts.Builtins = map[string]v1.AgentRoleSpec{"": {System: "The old default."}, "developer": {System: "The old developer."}}
	earlier := compileYAML(t, workflow, opts)
	wantEqual(t, earlier.Step("b").Role.System.String(), "The old developer.")
	earlier.IgnoresFailedBranches = true

	opts.Run, opts.Builtins = request(t, "{}"), nil
	unchanged, _ := compile.Unchanged(earlier, opts)
	corrected, _ := compile.Corrected(earlier, "test", decode[v1.WorkflowSpec](t, workflow), opts)
	for _, successor := range []*program.Program{unchanged, corrected} {
		wantEqual(t, assignments(t, successor, false), assignments(t, earlier, false))
		wantEqual(t, successor.Run.Name, "run-1")
		wantEqual(t, successor.IgnoresFailedBranches, true)
	}
}

func TestAnUnchangedSuccessorIsNotValidatedAgain(t *testing.T) {
	const refused = `
workspace: {git: {url: "-odd"}}
defaults: {pod: {labels: {baton.dev/x: y}}}
steps: [{name: a, run: "eval {{input}}", retries: 999}]`
	opts := compile.Options{Run: &compile.RunRequest{Input: "x"}, Models: someModels, Cluster: true}
	wantEqual(t, len(problemsOf(t, refused, opts)), 4)
	opts.Lenient = true
	earlier := compileYAML(t, refused, opts)

	run := request(t, "{budget: {usd: 3}, workspace: {claimName: kept, git: {url: '-odd'}}}")
	successor, problems := compile.Unchanged(earlier, compile.Options{Run: run, Models: someModels})
	wantProblem(t, problems, "")
	wantEqual(t, []any{*successor.Budget.USD, successor.Workspace.ClaimName, successor.Run.Input}, []any{3 * v1.Dollar, "kept", "x"})
}

func TestWhatAnUnchangedSuccessorMayChange(t *testing.T) {
	earlier := compileYAML(t, `
inputs: {size: {type: integer, default: 1}, ratio: {type: number, default: 2}}
inputWhitespace: Trim
workspace: {git: {url: "https://git.example/a.git", secretRef: {name: git}}}
roles: {r: {pod: {envFrom: [{secretRef: {name: npm}}]}}}
steps: [{name: a, prompt: x, role: r}, {name: b, prompt: x, model: free}]`, compile.Options{Run: &compile.RunRequest{}, Models: someModels})
	before, _ := earlier.Encode()

	// The alias now means another model, and the window of the one that was used has been corrected.
	now := byFullName(models{"default": someModels["claude"], "fast": someModels["fast"]})
	now["acme:big"] = protocol.Model{Provider: "acme", ID: "big", ContextWindow: 9}
	run := request(t, "{input: ' new ', inputs: {size: 5}, pod: {image: larger}, budget: {tokens: 9, whenLow: {action: Downgrade}}}")
	successor, problems := compile.Unchanged(earlier, compile.Options{Run: run, Models: now})
	wantProblem(t, problems, "")
	wantEqual(t, successor.Run.Input, "new")
	wantEqual(t, successor.Run.Inputs, map[string]any{"size": int64(5), "ratio": 2.0})
	wantEqual(t, successor.Step("a").Shape.Pod.Image, "larger")
	wantEqual(t, []protocol.Model{successor.Step("a").Model, successor.Fast}, []protocol.Model{now["acme:big"], someModels["fast"]})
	after, _ := earlier.Encode()
	wantEqual(t, string(after), string(before))

	for run, want := range map[string]string{
		"inputs: {size: x}":                     "input 'size' must be a whole number",
		"inputs: {sise: 1}":                     `did you mean "size"?`,
		"budget: {usd: 1}":                      "step 'b' uses home:llama, which has no price",
		"pod: {labels: {baton.dev/x: y}}":       "is Baton's own",
		"workspace: {}":                         "workspace.git cannot be added or removed",
		"workspace: {git: {url: 'ext::sh -c'}}": "is not the address of a repository",
		"workspace: {git: {url: 'https://git.example/a.git', secretRef: {name: npm}}}": `names the git Secret "npm"`,
	} {
		_, problems := compile.Unchanged(earlier, compile.Options{Run: request(t, run), Models: now})
		wantProblem(t, problems, want)
	}
	delete(now, "home:llama")
	_, problems = compile.Unchanged(earlier, compile.Options{Run: request(t, "{}"), Models: now})
	wantProblem(t, problems, `step 'b' asks for "home:llama"`)
	wantProblem(t, problems, "--file")
}

func TestAnUnchangedSuccessorUsesTheFallbackForAModelThatIsGone(t *testing.T) {
	opts := compile.Options{Run: &compile.RunRequest{}, Models: someModels}
	earlier, err := compileYAML(t, "{defaults: {fallbackModel: fast}, steps: [{name: a, prompt: x}, {name: b, prompt: x, model: free}]}", opts).Clone()
	wantEqual(t, err, nil)

	now := byFullName(someModels)
	delete(now, "home:llama")
	successor, problems := compile.Unchanged(earlier, compile.Options{Run: request(t, "{}"), Models: now})
	wantProblem(t, problems, `it asks for "home:llama"`)
	wantEqual(t, []protocol.Model{successor.Step("a").Model, successor.Step("b").Model}, []protocol.Model{someModels["default"], someModels["fast"]})
}

func TestACorrectedSuccessorKeepsTheDefaultToolsOfItsPredecessor(t *testing.T) {
	const workflow = `{roles: {r: {tools: [bash]}}, steps: [{name: a, prompt: x}, {name: b, prompt: x, role: developer}, {name: c, prompt: x, role: r}]}`
	fewer := []v1.Tool{v1.ToolRead, v1.ToolEdit}
	earlier := compileYAML(t, workflow, compile.Options{Run: &compile.RunRequest{}, Models: someModels, Defaults: &compile.Defaults{Tools: fewer}})

	successor, _ := compile.Corrected(earlier, "test", decode[v1.WorkflowSpec](t, workflow), compile.Options{Run: request(t, "{}"), Models: someModels})
	for name, want := range map[string][]v1.Tool{"a": fewer, "b": fewer, "c": {v1.ToolBash}} {
		wantEqual(t, successor.Step(name).Role.Tools, want)
	}
}

func TestProjectInstructionsAreTheRolesChoiceThenTheWorkflowsThenThePredecessors(t *testing.T) {
	const steps = `roles: {"on": {projectInstructions: true}, "off": {projectInstructions: false}},
  steps: [{name: a, prompt: x}, {name: b, prompt: x, role: developer}, {name: c, prompt: x, role: "on"}, {name: d, prompt: x, role: "off"}]}`
	sent := func(p *program.Program) (names string) {
		for _, name := range []string{"a", "b", "c", "d"} {
			if p.Step(name).Role.ProjectInstructions {
				names += name
			}
		}
		return names
	}
	opts := compile.Options{Run: request(t, "{}"), Models: someModels}
	wantEqual(t, sent(compileYAML(t, "{"+steps, opts)), "abc")
	wantEqual(t, sent(compileYAML(t, "{defaults: {projectInstructions: false}, "+steps, opts)), "c")

	earlier := compileYAML(t, "{"+steps, compile.Options{Run: opts.Run, Models: someModels, Defaults: &compile.Defaults{}})
	successor, _ := compile.Corrected(earlier, "test", decode[v1.WorkflowSpec](t, "{"+steps), opts)
	wantEqual(t, sent(successor), "c")
}
