package draft_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft"
	"baton.dev/baton/internal/workflow/formats"
)

// check imports a file, sends it through JSON as the page does, with replacements, and checks it.
func check(t *testing.T, name, text string, edits ...string) *draft.Verdict {
	t.Helper()
	imported, problems := draft.Editor{}.Import(name, []byte(text))
	if imported == nil {
		t.Fatal(problems)
	}
	data, _ := json.Marshal(imported)
	var edited draft.Draft
	if err := json.Unmarshal([]byte(strings.NewReplacer(edits...).Replace(string(data))), &edited); err != nil {
		t.Fatal(err)
	}
	verdict, err := draft.Editor{}.Check(edited)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func converted(t *testing.T, name, text string) string {
	t.Helper()
	f, _ := source.FromBytes(name, []byte(text))
	document, problems := formats.LoadText(f, formats.Options{})
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	manifest, _ := document.Manifest()
	return string(manifest)
}

const native = `apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: flow, labels: {team: a}}
spec:
  budget: {usd: 2}
  inputs: {size: {type: integer, default: 3}}
  steps:
  - {name: first, prompt: Begin., outputSchema: {type: object}, next: [{goto: both}]}
  - name: both
    parallel: {}
    steps: [{name: a, run: ls, env: {A: b}}, {name: b, prompt: "Go on: {{first}}", retries: 7}]
---
apiVersion: baton.dev/v1alpha1
kind: WorkflowRun
metadata: {name: once}
spec: {workflowRef: {name: flow}, input: hello}
`

const graph = `apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: flow}
spec:
  parallel: {}
  steps: [{name: a, run: ls}, {name: b, needs: [a], steps: [{name: c, run: ls}], finally: [{name: d, run: ls}]}]
  finally: [{name: e, run: "echo ${{ run.phase }}"}, {name: f, comment: {body: "${{ event.title }}", lines: steps.a.json}}]
  triggers: [{forge: git, repository: acme/*, event: Comment, command: /go, when: event.fork}]
`

const arcturn = "---\nname: flow\ncolour: blue\nmaxStepRetries: 7\n---\nProse.\n\n```contract verdict\ndecision: yes | no\n```\n\n" +
	"1. [contract:verdict] [judges:2] @architect Begin: {{input}}\n2. Both:\n   - [race:a/b|c/d] Go on: {{contract.decision}}\n   - @qa Test.\n"

const reusing = `apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: flow}
spec:
  inputs: {test: {type: command}}
  workspace: {git: {url: "https://git.example/app.git", ref: "{{inputs.test}}"}}
  defaults: {env: {CI: "1"}}
  workflows: {held: {inputs: {sizes: {type: list}}, steps: [{name: a, run: ls}]}}
  steps:
  - {name: file, uses: ./review.yaml, with: {input: "{{input}}", strict: true}}
  - {name: inline, uses: held, with: {sizes: [1, "{{file}}"]}}
  - {name: test, run: "{{inputs.test}}", workdir: "{{inline}}"}
`

func TestEveryFormatKeepsItsMeaning(t *testing.T) {
	files := append(draft.Examples(),
		draft.Example{Name: "reusing.yaml", Text: reusing},
		draft.Example{Name: "flow.yaml", Text: native},
		draft.Example{Name: "flow.yaml", Text: graph},
		draft.Example{Name: "pasted", Text: "\ufeff" + strings.ReplaceAll(arcturn, "\n", "\r\n")},
		draft.Example{Name: "pasted", Text: "name = \"flow\"\n[[steps]]\nname = \"a\"\nrole = \"developer:general\"\nprompt = \"Do {{input}}\"\n"},
		draft.Example{Name: "pikit.yaml", Text: "name: flow\nsteps:\n- id: a\n  prompt: Do it.\n"},
	)
	for _, file := range files {
		verdict := check(t, file.Name, file.Text)
		if want := converted(t, file.Name, file.Text); !verdict.Valid || verdict.YAML.Text != want {
			t.Errorf("%s: %v\n%s\nwant\n%s", file.Name, verdict.Problems, verdict.YAML.Text, want)
		}
	}
}

func TestWhatCannotBeEditedIsKept(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret # for the key\nmetadata: {name: key}\n"
	got := check(t, "flow.yaml", secret+"---\n"+native, `"metadata":{"name":"flow"`, `"metadata":{"name":"New Name"`).YAML.Text
	if want := converted(t, "flow.yaml", strings.ReplaceAll(native, "name: flow", "name: new-name")) + "---\n" + secret; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got, want := check(t, "flow.md", arcturn).Markdown.Text, strings.Replace(arcturn, "colour: blue\nmaxStepRetries: 7", "maxStepRetries: 7\ncolour: blue", 1); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAConvertedFileKeepsTheFieldsThatHaveNoInput(t *testing.T) {
	manifest := converted(t, "flow.md", strings.Replace(arcturn, "colour: blue", "continueOnError: true", 1))
	got := check(t, "flow.yaml", manifest, "Test.", "Test well.").YAML.Text
	if want := converted(t, "flow.yaml", strings.Replace(manifest, "Test.", "Test well.", 1)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	for _, field := range []string{"keepGoing:", "maxIdleTurns:", "patch:", "reportAs:", "agreeOn:"} {
		if !strings.Contains(got, field) {
			t.Errorf("%s is missing", field)
		}
	}
}

func TestAProblemIsAtItsField(t *testing.T) {
	for _, c := range []struct{ text, old, new, field, message string }{
		{native, "{{first}}", "{{frist}}", "steps[1].steps[1].prompt", "frist"},
		{native, `"retries":7`, `"retries":"many"`, "steps[1].steps[1].retries", "many"},
		{native, `"usd":2`, `"usd":"x"`, "budget.usd", "x"},
		{native, `"name":"flow"`, `"name":"My Flow"`, "metadata.name", `"my-flow"`},
		{arcturn, `"name":"flow"`, `"name":"My Flow"`, "frontmatter.name", `"myflow"`},
		{arcturn, `"7"`, `"-1"`, "frontmatter.maxStepRetries", "whole number"},
		{arcturn, "Test.", "{{nope}}", "steps[1].steps[1]", "not a placeholder"},
		{arcturn, `"qa"`, `"nobody"`, "steps[1].steps[1]", "nobody"},
		{arcturn, "Prose.", `Prose.\n- a bullet`, "preamble", "bullet"},
	} {
		problems := check(t, "pasted", c.text, c.old, c.new).Problems
		if !slices.ContainsFunc(problems, func(p draft.Problem) bool { return p.Field == c.field && strings.Contains(p.Message, c.message) }) {
			t.Errorf("%s: got %+v, want %q at %s", c.new, problems, c.message, c.field)
		}
	}
}

func TestAFileThatCannotBeReadIsRejected(t *testing.T) {
	for text, want := range map[string]string{
		"1. One\n3. Three\n":                            "pasted:2:",
		strings.Replace(native, "retries", "retrys", 1): "pasted:11:",
		"\xff\xfd":                            "UTF-8",
		"":                                    "no workflow",
		strings.Repeat("a", source.MaxSize+1): "1 MiB",
	} {
		if imported, problems := (draft.Editor{}).Import("pasted", []byte(text)); imported != nil || !strings.Contains(problems.String(), want) {
			t.Errorf("%.20q: got %v and %s, want %q", text, imported, problems, want)
		}
	}
}
