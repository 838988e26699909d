package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesExitWithTwoAndRunNothing(t *testing.T) {
	f := newFixture(t, "good.yaml", flow(`
steps: [{name: a, prompt: x}]`), "bad.yaml", flow(`
steps:
- {name: refine, run: touch ran, retrys: 1}
- {name: b, prompt: "{{refin}}"}`), "script.yaml", "default: {txt: x}")

	for _, command := range []string{"run", "validate", "convert", "submit"} {
		f.baton(2, command, "bad.yaml").printsExactly("").says("bad.yaml:6:", `did you mean "retries"?`, "bad.yaml:7:", "refine")
	}
	f.baton(2, "validate", "bad.yaml", "missing.yaml", "good.yaml").says("bad.yaml:6", "missing.yaml").prints("✓ good.yaml")
	f.baton(2, "run", "good.yaml").says("good.yaml:", "API_KEY")
	f.baton(2, "run", "good.yaml", "--script", "script.yaml").says("script.yaml:1:", "txt")
	f.baton(2, "run", "good.yaml", "--format", "xml").says("plain, jsonl, text", "baton run --help")
	f.baton(2, "run", "good.yaml", "--budget-usd", "-1").says("not a number of dollars")
	f.baton(2, "run")
	f.baton(2, "rnu").says("run")
	f.baton(2, "get", "--local", "-n", "team")
	f.baton(0, "get").says("No runs")
}

func TestADryRunNeedsNoKeyAndReadsNoInput(t *testing.T) {
	f := newFixture(t, "config.yaml", fmt.Sprintf(pricedConfig, "http://127.0.0.1:1"), "flow.yaml", flow(`
requireInput: true
inputs: {files: {type: list}}
steps:
- name: repair
  loop: {max: 5, until: steps.tests.succeeded}
  steps:
  - {name: fix, prompt: "{{input}}", retries: 2, budget: {usd: 0.5}}
  - {name: tests, run: go test ./...}`))
	never, keepOpen, err := os.Pipe()
	f.must(err)
	defer keepOpen.Close()

	dry := f.command("run", "flow.yaml", "--dry-run", "--config", "config.yaml", "--budget-usd", "3")
	dry.Stdin = never
	dry.exits(0).says("ACME_KEY is not set").prints(
		"repair", "up to 5 passes, until steps.tests.succeeded",
		"fix acme:big · $1000.00 in, $2000.00 out", "retries 2 · budget $0.50",
		"tests $ go test ./...", "budget $3.00 and 50 million tok (default)")
	f.baton(0, "validate", "flow.yaml", "--config", "config.yaml")
}

func TestModelsThatNeedNoConfigAreValidAndPriced(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: a, prompt: x, model: "ollama:qwen3:8b"}
- {name: b, prompt: x, model: "deepseek:default"}`))
	f.baton(0, "validate", "flow.yaml")
	f.baton(0, "run", "flow.yaml", "--dry-run").prints("ollama:qwen3:8b · $0", "deepseek:deepseek-v4-pro · built in, from 2026-10-17", "days old")
}

const octomind = `name = "dev"
[[steps]]
name = "refine"
role = "developer:general"
prompt = "Refine: {{input}}"
`

func TestAConvertedFileRunsLikeTheOriginal(t *testing.T) {
	f := newFixture(t, "dev.toml", octomind, "script.yaml", echo)

	converted := f.baton(0, "convert", "dev.toml", "--repo", "https://git.example/a.git", "--ref", "v1", "--image", "golang", "--run", "fix it")
	converted.prints("kind: Workflow\n", "url: https://git.example/a.git", "ref: v1", "image: golang", "kind: WorkflowRun", "input: fix it")
	f.write("dev.yaml", converted.stdout.String())
	original := f.baton(0, "run", "dev.toml", "--script", "script.yaml", "--format", "jsonl", "fix it").prints("Refine: fix it")
	f.baton(0, "run", "dev.yaml", "--script", "script.yaml", "--format", "jsonl").printsExactly(original.stdout.String())

	f.baton(2, "convert", "dev.toml", "--ref", "v1").says("need --repo")
	f.baton(2, "convert", "dev.toml", "an input").says("--run")
}

func TestConvertRefusesWhatAClusterWouldFindTooLarge(t *testing.T) {
	// JSON has six bytes for each of these characters.
	large := strings.Repeat("<", 300_000)
	f := newFixture(t, "large.yaml", flow("\ndescription: "+large+"\nsteps: [{name: a, run: one}]"),
		"run.yaml", "apiVersion: baton.dev/v1alpha1\nkind: WorkflowRun\nmetadata: {name: large}\n"+
			"spec: {workflow: {steps: [{name: a, run: one}]}, input: "+large+"}")

	f.baton(1, "convert", "large.yaml").printsExactly("").says("the Workflow is too large", "the limit is 1500000")
	f.baton(1, "convert", "run.yaml").printsExactly("").says("the WorkflowRun is too large", "the limit is 1500000")
	f.baton(1, "convert", "run.yaml", "--run").printsExactly("").says("the WorkflowRun is too large")
}

func TestConvertTakesRolesFromTheConfigAndLeavesOthersToTheCluster(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: a, role: mine, prompt: x}, {name: b, role: theirs, prompt: z}]`),
		"config.yaml", "apiVersion: baton.dev/v1alpha1\nkind: AgentRole\nmetadata: {name: mine}\nspec: {system: Be brief.}")

	f.baton(0, "convert", "flow.yaml", "--config", "config.yaml").prints("roles:", "mine:", "Be brief.").says(`"theirs"`, "AgentRole")
	f.baton(2, "validate", "flow.yaml", "--config", "config.yaml").says("theirs")
}

func TestAListedWorkflowRunsByName(t *testing.T) {
	f := newFixture(t, ".baton/workflows/dev.toml", octomind, "script.yaml", echo)
	f.baton(0, "list").prints("dev octomind")
	f.baton(0, "run", "dev", "--script", "script.yaml", "--format", "text", "x").printsExactly("Refine: x\n")
}

func TestWithoutAClusterOneSentenceSaysWhatToDo(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: a, run: "true"}]`))
	f.baton(1, "submit", "flow.yaml").says("no cluster is configured: set KUBECONFIG")
	f.baton(0, "run", "flow.yaml")
	f.baton(1, "get", f.run()+"x").says("no local run", `did you mean "`+f.run(), "no cluster is configured")
	f.baton(1, "get", f.run(), "-n", "team").says("no cluster is configured")
	f.baton(1, "get", "../runs/"+f.run(), "--local").says("no local run")
	f.baton(0, "__complete", "logs", "").prints(f.run())

	plugin := f.command("get", "--help")
	plugin.Args[0] = "/usr/local/bin/kubectl-baton"
	plugin.exits(0).prints("kubectl baton get")
}

func TestTestShowsWhatDiffers(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- name: both
  parallel: {}
  steps:
  - {name: slow, loop: {max: 2}, run: sleep 0.1}
  - {name: say, prompt: "Say {{input}}"}
- {name: ship, approval: {}, run: cat given > made; cat made}`), "flow.test.yaml", `
script: {default: {echo: true, usage: {input: 9, output: 1}}}
cases:
- name: passes
  input: hi
  files: {given: shipped}
  decisions: [{step: ship, action: Approve}]
  expect:
    path: [slow, slow, say, ship]
    steps: {say: {prompt: Say hi, output: {matches: ^Say}}}
    files: {made: shipped}
    output: shipped
    cost: {atLeast: {tokens: 10}, atMost: {tokens: 10}}
- name: fails
  input: hi
  decisions: [{step: other, action: Reject}]
  expect:
    path: [slow, say, ship]
    steps:
      say: {prompt: {lacks: hi}}
      ship: {output: x}
    files: {made: x}
    cost: {atMost: {tokens: 9}}
`)

	f.baton(0, "test", "--run", "passes").prints("✓ passes", "1 passed, 0 failed")
	f.baton(1, "test").prints("✓ passes", "✗ fails",
		"the phase is Waiting, not Succeeded",
		"flow.test.yaml:18: the path differs", "+slow\n", "-ship\n",
		`flow.test.yaml:20: the prompt of say contains "hi"`, "flow.test.yaml:21: step ship did not run",
		"the file made cannot be checked", "used 10 tokens, above 9", "flow.test.yaml:16: no wait came", "1 passed, 1 failed")
	f.baton(2, "test", "--run", "nothing").says("no cases")

	f.write("flow.test.yaml", "cases:\n- expect: {pth: [a], output: {has: x}}\n  files: {../out: x}\n  decisions: [{action: Yes!}]")
	f.baton(2, "test").says(`did you mean "path"?`, "contains, lacks or matches", "the action must be", "outside the workspace")
}

// shareGoCache spares a workflow that runs go from compiling the standard library.
func (f *fixture) shareGoCache() {
	cache, err := exec.CommandContext(f.Context(), "go", "env", "GOCACHE").Output()
	f.must(err)
	f.env = append(f.env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOTOOLCHAIN=local", "GOTELEMETRY=off")
}

func TestTheExamples(t *testing.T) {
	f := newFixture(t)
	examples, err := filepath.Abs("../../examples")
	f.must(err)
	f.shareGoCache()

	f.baton(0, "test", examples).prints("fix-bug.test.yaml", "fix-check.test.yaml", "triage.test.yaml", "issue-to-pr.test.yaml",
		"migration.test.yaml", "research.test.yaml", "review.test.yaml", "review-pr.test.yaml", " 0 failed")
	demo := f.command()
	demo.Path, demo.Args = filepath.Join(examples, "fix-bug", "demo.sh"), []string{"demo.sh", demo.Path}
	demo.exits(0).says("✗ repair#1/tests", "✓ repair#2/tests").prints("scripted", "+\t\t\tshares[i]++")
}
