package compile_test

import (
	"encoding/json"
	"strconv"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/compile"
)

// setting is a run that sets the input v.
func setting(value string) *compile.RunRequest {
	raw, _ := json.Marshal(value)
	return &compile.RunRequest{Inputs: map[string]apiextensionsv1.JSON{"v": {Raw: raw}}}
}

func TestTheModelsThatATemplateCanName(t *testing.T) {
	for _, c := range []struct {
		step, problem string
		models        []string
	}{
		{step: `model: "{{inputs.v}}"`, models: []string{"small"}},
		{step: `model: '${{ inputs.v == "fast" ? "claude" : "free" }}'`, models: []string{"claude"}},
		{step: `model: '${{ prev == "" ? inputs.v : size(prev) > 9 ? "claude" : "" }}'`, models: []string{"big", "claude", "small"}},
		{step: `model: "${{ item.m }}", forEach: {items: "[{'m': inputs.v}, {'m': 'claude'}]"}`, models: []string{"claude", "small"}},
		{step: `model: "{{first}}"`, problem: "model reads steps.first.output, which can have any value"},
		{step: `model: "acme:{{input}}"`, problem: "model reads input, which can have any value"},
		{step: `model: '${{ prev == "" ? "fast" : prev }}'`, problem: "model reads prev"},
		{step: `model: "{{item}}", forEach: {items: steps.first.json}`, problem: "model reads steps.first.json"},
		{step: `model: '${{ prev == "" ? "fast" : "free" }}'`, problem: "home:llama, which has no price"},
		{step: `model: '${{ prev == "" ? "fast" : "other" }}'`, problem: `asks for "other"`},
		{step: `model: "m{{item}}", forEach: {items: "lists.range(33)"}`, problem: "limit of 32 models"},
		{step: `model: "m{{item}}", forEach: {items: "lists.range(30000)"}`, problem: "limit of 25000 evaluations"},
		{step: `model: "{{nothing}}"`, problem: "not a step or a known name"},
	} {
		t.Run(c.step, func(t *testing.T) {
			spec := `{budget: {usd: 1}, inputs: {v: {}}, steps: [{name: first, run: x}, {name: s, prompt: x, ` + c.step + `}]}`
			opts := compile.Options{Run: setting("fast"), Models: someModels}
			wantProblem(t, problemsOf(t, spec, opts), c.problem)
			if c.problem != "" {
				return
			}
			var models []string
			for _, option := range compileYAML(t, spec, opts).Step("s").Models() {
				models = append(models, option.Model.ID)
			}
			wantEqual(t, models, c.models)
			wantProblem(t, problemsOf(t, spec, compile.Options{Models: someModels}), "")
		})
	}
}

func TestInputsInTheRepositorysAddress(t *testing.T) {
	const secret = ", secretRef: {name: git}"
	for _, c := range []struct{ git, value, want, problem string }{
		{git: `url: "https://h/acme/{{inputs.v}}.git"` + secret, value: "app", want: "https://h/acme/app.git "},
		{git: `url: "git@h:{{inputs.v}}", ref: "v/{{inputs.v}}"` + secret, value: "a/b", want: "git@h:a/b v/a/b"},
		{git: `url: "{{inputs.v}}"`, value: "https://other/a", want: "https://other/a "},
		{git: `url: "{{inputs.v}}"` + secret, value: "https://h/a", problem: "choose the host"},
		{git: `url: "https://h{{inputs.v}}/a"` + secret, value: ".other", problem: "choose the host"},
		{git: `url: "https:{{inputs.v}}"` + secret, value: "//other/a", problem: "choose the host"},
		{git: `url: "https:/{{inputs.v}}"` + secret, value: "/other", problem: "has a path with"},
		{git: `url: "git@h:{{inputs.v}}"` + secret, value: "@[other]:a", problem: "has a path with"},
		{git: `url: "ssh://h/{{inputs.v}}"` + secret, value: "%40%5Bother%5D/a", problem: "has a path with"},
		{git: `url: "https://h/acme/{{inputs.v}}"` + secret, value: "../rival/a", problem: "has a path with"},
		{git: `url: "{{inputs.v}}"`, value: "--upload-pack=x", problem: "could be taken for an option"},
		{git: `url: "{{inputs.v}}"`, value: "ext::sh", problem: "not the address of a repository"},
		{git: `url: "h:a", ref: "{{inputs.v}}"`, value: "--all", problem: "not a branch, a tag or a commit"},
		{git: `url: "h:a", ref: "{{inputs.v}}"`, value: "{{inputs.v}}", problem: "cannot hold {{"},
		{git: `url: "h:a", ref: "{{input}}"`, problem: "can read only declared inputs"},
		{git: `url: "h:a", ref: "{{s}}"`, problem: "not a step or a known name"},
	} {
		t.Run(c.git+" "+c.value, func(t *testing.T) {
			spec := `{inputs: {v: {}}, workspace: {git: {` + c.git + `}}, steps: [{name: s, run: x}]}`
			opts := compile.Options{Run: setting(c.value)}
			wantProblem(t, problemsOf(t, spec, opts), c.problem)
			if c.problem == "" {
				git := compileYAML(t, spec, opts).Git()
				wantEqual(t, git.URL+" "+git.Ref, c.want)
				wantProblem(t, problemsOf(t, spec, compile.Options{}), "")
			}
		})
	}
}

func TestASuccessorKeepsTheInputsThatChoseAModelOrARepository(t *testing.T) {
	for _, spec := range []string{
		`{inputs: {v: {}}, steps: [{name: u, uses: w, with: {m: "{{inputs.v}}"}}], workflows: {w: {inputs: {m: {}}, steps: [{name: s, prompt: x, model: "{{inputs.m}}"}]}}}`,
		`{inputs: {v: {}}, steps: [{name: s, prompt: x, model: "{{item}}", forEach: {items: "[inputs.v].filter(m, false)"}}]}`,
		`{inputs: {v: {}}, workspace: {git: {url: "h:{{inputs.v}}"}}, steps: [{name: s, run: x}]}`,
	} {
		earlier := compileYAML(t, spec, compile.Options{Run: setting("fast"), Models: fastOnly})
		same, problems := compile.Unchanged(earlier, compile.Options{Run: &compile.RunRequest{Workspace: decode[v1.WorkflowSpec](t, spec).Workspace}, Models: fastOnly})
		wantProblem(t, problems, "")
		wantEqual(t, same.Git(), earlier.Git())
		_, problems = compile.Unchanged(earlier, compile.Options{Run: setting("other"), Models: fastOnly})
		wantProblem(t, problems, "input 'v' has chosen a model or the repository")
	}
}

var fastOnly = models{"fast": someModels["fast"], "acme:small": someModels["fast"]}

func TestAWorkdirWithAPlaceholderIsInsideTheWorkspace(t *testing.T) {
	for workdir, want := range map[string]string{"pkg/{{a}}": "", "../x": "", "../{{a}}": "inside the workspace", "/srv/{{a}}": "inside the workspace", "{{CWD}}": "cannot use {{CWD}}"} {
		wantProblem(t, stepProblems(t, v1.Step{Run: "x", Workdir: workdir}), want)
	}
}

func TestDefaultEnv(t *testing.T) {
	p := compileYAML(t, `
defaults: {env: {A: "for {{input}}", B: default, C: default, D: default}}
roles: {r: {secrets: {D: {}}}}
steps: [{name: s, run: x, role: r, env: {B: own}, secrets: {C: {}}}, {name: p, push: {branch: b, message: m}}]`, compile.Options{})
	assignment, err := p.Assignment(p.Step("s"), &scope{}, false)
	wantEqual(t, err, nil)
	wantEqual(t, []string{assignment.Env["A"].String(), assignment.Env["B"].String()}, []string{"for ", "own"})
	wantEqual(t, []int{len(assignment.Env), len(p.Step("p").Env)}, []int{2, 0})

	wantProblem(t, problemsOf(t, `{defaults: {env: {A: "{{s}}"}}, steps: [{name: s, run: x}, {name: t, run: x}]}`, compile.Options{}), "defaults.env.A reads step 's'")
}

func TestACommandInput(t *testing.T) {
	const command = `printf '%s' "$V" | tr a-z A-Z # a comment` + "\n"
	for script, c := range map[string]struct{ prints, problem string }{
		`V=a {{inputs.v}}`:                     {prints: "A"},
		`export V=b; {{inputs.v}} && printf c`: {prints: "Bc"},
		`printf %s "$(V=d {{inputs.v}})"`:      {prints: "D"},
		`env V=e sh -c {{inputs.v}}`:           {prints: "E"},
		`printf %s {{inputs.v}}`:               {prints: command},
		`{{inputs.v}} {{input}}`:               {problem: "must stand alone"},
		`timeout 1 {{inputs.v}}`:               {problem: "must stand alone"},
		`eval {{inputs.v}} {{input}}`:          {problem: "{{input}} in text that is run as code"},
		`{{inputs.text}}`:                      {problem: "type: command"},
		`${{ inputs.v + input }}`:              {problem: "as the name of a command"},
		`echo $(( {{inputs.v}} ))`:             {problem: "in arithmetic"},
	} {
		t.Run(script, func(t *testing.T) {
			spec := `{inputs: {v: {type: command}, text: {default: ls}}, steps: [{name: s, run: ` + strconv.Quote(script) + `}]}`
			opts := compile.Options{Run: setting(command)}
			wantProblem(t, problemsOf(t, spec, opts), c.problem)
			if c.problem != "" {
				return
			}
			p := compileYAML(t, spec, opts)
			assignment, err := p.Assignment(p.Step("s"), &scope{run: p.Run}, false)
			wantEqual(t, err, nil)
			printed, err := runScript(t, "bash", t.TempDir(), assignment.Command)
			wantEqual(t, err, nil)
			wantEqual(t, printed, c.prints)
		})
	}
}
