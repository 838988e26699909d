package formats_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats"
)

// nativeHeader is four lines long.
const nativeHeader = "apiVersion: baton.dev/v1alpha1\nkind: Workflow\nmetadata: {name: w}\nspec:\n"

func object(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: baton.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
}

const oneStep = "{steps: [{name: a, prompt: x}]}"

func TestNativeFaults(t *testing.T) {
	step := func(lines ...string) string {
		return nativeHeader + "  steps:\n  - name: a\n    prompt: x\n    " + strings.Join(lines, "\n    ") + "\n"
	}
	checkFaults(t, "w.yaml", nil, map[string]fault{
		"all at once": bad(step("retires: 1", "allowEmpty: maybe", "prompt: y", "timeout: 30", "model: [a]", "when: nope"),
			":8: unknown field \"retires\"\n  hint: did you mean \"retries\"?", ":9: allowEmpty must be true or false", `:10: "prompt" is set twice, first on line 7`,
			":11: timeout must be a length of time, not the number 30\n  hint: add a unit, as in 30s", ":12: model must be text, not a list", "w.yaml:13: "),
		"inside a long prompt": bad(nativeHeader+"  steps:\n  - name: refine\n    prompt: x\n  - name: b\n    prompt: |\n      One\n\n      {{refine}}\n      and {{refin}}\n", "w.yaml:13: "),
		"inside a role":        bad(object("Workflow", "w", "{steps: [{name: a, role: r, prompt: x}]}")+object("AgentRole", "r", "\n  model: m\n  tools: [reed]"), "w.yaml:12: "),
		"no echo of a fault":   bad(step("loop: {max: '3'}"), `:8: max must be a whole number, not the text "3"`),
		"a role's Pod field":   bad(step("pod: {volumes: []}", "runAsUser: 0"), ":8: unknown field \"volumes\"\n  hint: a step cannot set volumes: put it under pod in the step's role", "a step cannot set runAsUser"),
		"services in defaults": bad(step()+"  defaults: {services: []}", "services belong on each step"),
		"ports of a service":   bad(step("services: [{name: db, image: db, ports: [5432]}]"), "a step reaches every port"),
		"beside pod":           bad(step("image: go", "pod: {env: {}}"), "image belongs under pod", "env belongs on a step, beside pod"),
		"no header":            bad("steps:\n- {name: a, prompt: x}", ":1: the document needs an apiVersion and a kind"),
		"empty":                bad("# nothing\n", "holds no workflow"),
		"version":              bad("apiVersion: baton.dev/v1\nkind: Workflow", ":1: unknown apiVersion"),
		"kind":                 bad("apiVersion: baton.dev/v1alpha1\nkind: Workflw", `did you mean "Workflow"?`),
		"name":                 bad(object("Workflow", "Fix_Bug", oneStep), "try fix-bug"),
		"two workflows":        bad(object("Workflow", "a", oneStep)+object("Workflow", "b", oneStep), ":10: the file has more than one workflow"),
		"two roles":            bad(object("Workflow", "a", oneStep)+object("AgentRole", "r", "{}")+object("AgentRole", "r", "{}"), ":14: there is already"),
		"run of nothing":       bad(object("WorkflowRun", "r", "{}"), "exactly one of"),
		"run of another":       bad(object("WorkflowRun", "r", "{workflowRef: {name: w}}"), `the Workflow "w" is not in this file`),
	})
}

func TestManifestKeepsWhatWasWritten(t *testing.T) {
	const want = `apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: w
  namespace: team
  labels:
    app: web
spec:
  steps:
  - name: both
    parallel: {}
    steps:
    - name: a
      role: r
      skills: [tidy]
      retries: 0
      prompt: |
        Ship it 🚀 
        {{input}}
  roles:
    r:
      tools: []
  skills:
    tidy:
      instructions: Tidy up.
---
apiVersion: baton.dev/v1alpha1
kind: WorkflowRun
metadata:
  name: once
spec:
  workflowRef:
    name: w
  input: 'no'
`
	text := `apiVersion: v1
kind: Secret
stringData: {key: value}
---
kind: Workflow
apiVersion: baton.dev/v1alpha1
metadata: {name: w, namespace: team, labels: {app: web}, uid: u, creationTimestamp: "2030-01-01T00:00:00Z"}
status: {observedGeneration: 1}
spec:
  steps:
  - {steps: [{prompt: "Ship it 🚀 \n{{input}}\n", retries: 0, skills: [tidy], role: r, name: a}], name: both, parallel: {}, when: ""}
` + object("AgentRole", "r", "{tools: []}") + object("WorkflowRun", "once", "{input: 'no', workflowRef: {name: w}}")
	document, _ := mustCompile(t, "w.yaml", project(t, files{"w.yaml": text, "tidy/SKILL.md": "Tidy up.\n"}))
	manifest, err := document.Manifest()
	must(t, err)
	equal(t, "manifest", string(manifest), "apiVersion: v1\nkind: Secret\nstringData: {key: value}\n---\n"+want)
	expectProblems(t, document.Notes, `warning: the AgentRole "r" becomes a role of the workflow`)
}

func TestNoDocumentIsLostSilently(t *testing.T) {
	const namespace, settings = "# Ours.\napiVersion: v1\nkind: Namespace\nmetadata: {name: team}\n", " {apiVersion: v1, kind: ConfigMap, data: {80: .inf}}"
	text := "---\n" + namespace + "...\n" + object("Workflow", "w", "{roles: {r: {}}, steps: [{name: a, prompt: x}]}") + object("AgentRole", "r", "{}") +
		object("WorkflowRun", "once", "{workflowRef: {name: w}}") + "---" + settings
	document, _, problems := compileFile("w.yaml", project(t, files{"w.yaml": text}))
	expectProblems(t, problems, `warning: the AgentRole "r" is left out`)
	manifest, err := document.Manifest()
	must(t, err)
	others, _, _ := strings.Cut(string(manifest), "apiVersion: baton.dev")
	equal(t, "other documents", others, namespace+"---\n"+settings+"\n---\n")

	_, problems = formats.ToArcturn(document)
	expectProblems(t, problems[len(problems)-3:], `the Namespace "team" is left out`, "the ConfigMap is left out", `the WorkflowRun "once" is left out`)
}

func TestRunWithInlineWorkflow(t *testing.T) {
	text := `{"apiVersion": "baton.dev/v1alpha1", "kind": "WorkflowRun", "metadata": {"generateName": "try-"},
	"spec": {"input": "\ud83d\ude80", "workflow": {"steps": [{"name": "a", "prompt": "x"}]}}}`
	document, _ := mustCompile(t, "w.json", project(t, files{"w.json": text}))
	equal(t, "document", fmt.Sprint(document.Format, " ", document.Name, " ", document.Run.Spec.Input), "native try 🚀")
}

func TestConfigSuppliesRolesAndCapabilities(t *testing.T) {
	opts := project(t, files{
		"config.yaml": object("ModelProvider", "acme", "{baseURL: 'https://llm.example'}") + object("AgentRole", "my-own", "{system: configured, tools: []}") +
			object("AgentRole", "capabilities", "{mcpServers: {websearch: {command: [search]}}}"),
		"w.toml":            toml("{name='a', role='my:own', prompt='x', capabilities=['websearch']}", "{name='b', role='plain', prompt='x'}"),
		"w.md":              "1. @surfer a",
		"extra/plain.toml":  "[[roles]]\nsystem = 'supplied'",
		"extra/agents/s.md": "---\nname: surfer\ntools: read, websearch\n---\nSurf.",
		"bad.yaml":          object("ModelProvider", "acme", "{baseUrl: x}") + object("Workflow", "w", oneStep),
	})
	config, problems := formats.LoadConfig("config.yaml")
	expectProblems(t, problems)
	equal(t, "provider", config.Providers[0].Spec.BaseURL, "https://llm.example")
	expectProblems(t, config.LocateProvider(0, diag.List{{Field: "baseURL", Message: "unreachable"}}), "config.yaml:5: unreachable")
	opts.Roles, opts.RoleDirs = config.Role, []string{"extra"}

	for path, want := range map[string]string{"w.toml": "configured", "w.md": "Surf."} {
		_, p, problems := compileFile(path, opts)
		expectProblems(t, problems)
		first := start(t, p, nil).Calls[0].Prompt
		equal(t, "system prompt", first.System.String(), want)
		equalLists(t, "server", first.MCPServers["websearch"].Command, []string{"search"})
	}
	_, problems = formats.LoadConfig("bad.yaml")
	expectProblems(t, problems, `did you mean "baseURL"?`, `bad.yaml:8: unexpected kind "Workflow"`)
}

func TestListAndFind(t *testing.T) {
	const tap = "home/.local/share/octomind/taps/me/octomind-x/workflows/"
	opts := project(t, files{
		".baton/workflows/ship.yaml":     object("Workflow", "w", "{description: Ships}"),
		".pi/workflows/fix.yml":          "name: Bug Fix\ndescription: Fixes\nsteps: []",
		".pi/workflows/broken.yml":       "[",
		".arcturn/workflows/file.md":     "---\nname: Review\ndescription: Ours\n---\n1. a",
		".arcturn/workflows/README.md":   "Not a workflow.",
		"home/.arcturn/workflows/rev.md": "---\nname: review\ndescription: Mine\n---\n1. a",
		tap + "seo.toml":                 "description = 'Ranks'",
	})
	var got []string
	for _, entry := range formats.List(".", opts) {
		got = append(got, fmt.Sprint(entry.Name, " ", entry.Format, " ", entry.Description))
	}
	equalLists(t, "entries", got, []string{"broken pikit ", "fix pikit Fixes", "review arcturn Ours", "seo octomind Ranks", "ship native Ships"})

	for argument, want := range map[string]string{"review": ".arcturn/workflows/file.md", "Re_View": ".arcturn/workflows/file.md", "seo": tap + "seo.toml", tap + "seo.toml": tap + "seo.toml"} {
		path, err := formats.Find(argument, opts)
		must(t, err)
		equal(t, "path", path, want)
	}
	_, err := formats.Find("./review", opts)
	equal(t, "a missing path", errors.Is(err, formats.ErrNotFound), true)
	_, err = formats.Find("reviw", opts)
	equal(t, fmt.Sprint(err), errors.Is(err, formats.ErrNotFound) && strings.Contains(err.Error(), `did you mean "review"?`), true)
}

func TestForgeIsLeftForKubectl(t *testing.T) {
	text := object("Forge", "git", "{type: Gitea}") + object("Workflow", "w", "{steps: [{name: a, run: x}]}")
	document, _ := mustCompile(t, "w.yaml", project(t, files{"w.yaml": text}))
	equal(t, "others", strings.Join(document.Others(), ", "), `Forge "git"`)
}
