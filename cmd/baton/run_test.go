package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"baton.dev/baton/internal/spend/scripted"
)

const echo = "default: {echo: true, usage: {input: 100, output: 10}}"

const pricedConfig = `
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: acme}
spec:
  protocol: OpenAI
  baseURL: %s/v1
  apiKey: {env: ACME_KEY}
  aliases: {default: big, fast: small}
  models:
  - {id: big, price: {input: 1000, output: 2000}}
  - {id: small}
`

// serveModel writes config.yaml, for a provider on loopback that wants the key "s3cret".
func (f *fixture) serveModel() {
	f.Helper()
	model, problems := scripted.Parse([]byte(echo))
	if model == nil {
		f.Fatal(problems)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret" {
			http.Error(w, "wrong key", http.StatusUnauthorized)
			return
		}
		model.ServeHTTP(w, r)
	}))
	f.Cleanup(server.Close)
	f.write("config.yaml", fmt.Sprintf(pricedConfig, server.URL))
}

func TestRunShowsEachAttemptAndKeepsStdoutEmpty(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: ask, prompt: "Say {{input}}"}
- {name: never, when: "false", run: "true"}
- name: again
  loop: {max: 2, until: "false", onExhausted: Continue}
  run: cat made`),
		"script.yaml", `
default:
  turns:
  - {tools: [{name: bash, args: {command: echo hi > made}}], usage: {input: 10, output: 1}}
  - {text: It is made., usage: {input: 20, output: 2}}`)

	f.baton(0, "run", "flow.yaml", "--script", "script.yaml", "hi").printsExactly("").says(
		"workflow · flow", "scripted",
		"╭ ask", "│ ▸ bash · echo hi > made\n", "│ It is made.\n", "╰ ✓ ask", "· $0.0001 · 33 tok · ⚒1\n",
		"╭ again#1\n│ hi\n╰ ✓ again#1", "╰ ✓ again#2", "⚠ again:", "all 2 passes",
		"total ·", "33 tok · ⚒1 · scripted\n",
	).says("○ never skipped")
	f.baton(0, "get", f.run()).prints("Succeeded", "✓ ask", "33 tok", "○ never skipped", "✓ again 2 passes, 2 attempts")
	f.baton(0, "logs", f.run()).prints("│ ▸ bash · echo hi > made\n", "╰ ✓ again#2", "total ·")
	f.baton(0, "get").prints("NAMESPACE", "(local) "+f.run()+" Succeeded 3/3")
	f.baton(0, "get", f.run(), "-o", "yaml").prints("kind: WorkflowRun", "phase: Succeeded")
}

func TestInputComesFromArgumentsOrStdin(t *testing.T) {
	f := newFixture(t, "script.yaml", echo, "flow.yaml", flow(`
requireInput: true
inputs: {count: {type: integer}}
steps: [{name: a, prompt: "<{{input}}> ${{ inputs.count + 1 }}"}]`))
	args := []string{"run", "flow.yaml", "--script", "script.yaml", "--format", "text", "--set", "count=2"}

	f.baton(0, append(args, "two", "words")...).printsExactly("<two words> 3\n")
	piped := f.command(args...)
	piped.Stdin = strings.NewReader("\ufeffпривет\r\nмир\r\n\r\n")
	piped.exits(0).printsExactly("<привет\nмир> 3\n")
	f.baton(2, args...).says("needs an input")
	f.baton(2, append(args, "--set", "count=many", "x")...).says("--set", "count")
}

func TestEventsFollowTheFileAndNotTheClock(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: first, prompt: "<b>&"}
- name: group
  parallel: {minSuccess: 3}
  steps:
  - {name: slow, run: cat gate; echo slow}
  - {name: broken, run: echo oops; exit 1}
  - name: copies
    forEach: {items: "['x', 'y']"}
    run: echo {{item}}
  - {name: quick, run: "echo quick; : > gate"}
- {name: last, loop: {max: 2}, run: "printf %s ${{ iteration }}"}`))
	f.serveModel()
	f.env = append(f.env, "ACME_KEY=s3cret")
	f.pipe("gate")

	const want = `{"type":"assistant","content":"<b>&","session_id":"","step":"first"}
{"type":"assistant","content":"slow\n","session_id":"","step":"slow"}
{"type":"assistant","content":"","session_id":"","step":"broken"}
{"type":"assistant","content":"── copies #1 ──\nx\n\n── copies #2 ──\ny","session_id":"","step":"copies"}
{"type":"assistant","content":"quick\n","session_id":"","step":"quick"}
{"type":"assistant","content":"1","session_id":"","step":"last"}
{"type":"assistant","content":"2","session_id":"","step":"last"}
{"type":"cost","session_tokens":110,"session_cost":0.12,"input_tokens":100,"output_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0,"session_id":""}
`
	f.baton(0, "run", "flow.yaml", "--config", "config.yaml", "--format", "jsonl").printsExactly(want)
	f.baton(0, "logs", f.run(), "--format", "jsonl").printsExactly(want)
	f.baton(0, "output", f.run(), "group/copies[1]").printsExactly("y\n")
	f.baton(0, "output", f.run(), "copies").printsExactly("── copies #1 ──\nx\n\n── copies #2 ──\ny")
	f.baton(1, "output", f.run(), "frist").says(`did you mean "first"?`)
}

func TestAFailedRunSaysWhyAndGivesNoEvent(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- name: group
  parallel: {}
  steps:
  - {name: fine, run: "true"}
  - {name: bad, run: echo broke >&2; exit 7, retries: 1}`))

	f.baton(1, "run", "flow.yaml", "--format", "jsonl").printsExactly("").
		says("│ broke", "╰ ✗ group/bad", "attempt 2", "total ·", "failed after 2 attempts")
	f.baton(1, "cancel", f.run()).says("has already ended")
}

func TestKeysReachTheProviderAndNothingElse(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: ask, prompt: hello}
- {name: look, run: env}
- {name: later, approval: {}, prompt: again}`))
	f.serveModel()
	withoutKey := f.env
	f.env = append(f.env, "ACME_KEY=s3cret", "OPENAI_API_KEY=s3cret", "MINE=kept")

	f.baton(3, "run", "flow.yaml", "--config", "config.yaml")
	if env := f.baton(0, "output", f.run(), "look").prints("MINE=kept").stdout.String(); strings.Contains(env, "s3cret") {
		t.Errorf("a step saw a key:\n%s", env)
	}
	f.must(filepath.WalkDir(filepath.Join(f.state, "baton"), func(path string, entry fs.DirEntry, err error) error {
		info, _ := entry.Info()
		// Snapshots and checkpoints have the modes of a shared volume, inside a private folder.
		open := info.Mode().Perm()&0o077 != 0 && !strings.Contains(path, "/snapshots") && !strings.Contains(path, "/checkpoints")
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "s3cret") || open {
			t.Errorf("%s (%s) holds the key, or is not private", path, info.Mode())
		}
		return err
	}))

	keyless := f.command("approve", f.run())
	keyless.Env = withoutKey
	keyless.exits(1).says("ACME_KEY is not set")
	elsewhere := f.command("approve", f.run(), "--format", "text")
	elsewhere.Dir = t.TempDir()
	elsewhere.exits(0).printsExactly("again\n")
}

func TestCostIsGroupedAndScriptedSpendIsKeptApart(t *testing.T) {
	f := newFixture(t, "script.yaml", echo, "flow.yaml", flow(`
steps:
- {name: costly, prompt: a, loop: {max: 2}}
- {name: free, prompt: b, model: fast}`))
	f.serveModel()
	f.env = append(f.env, "ACME_KEY=s3cret")

	f.baton(0, "run", "flow.yaml", "--config", "config.yaml").says("╰ ✓ free", "cost unknown", "total ·", "$0.24 + unknown")
	f.baton(0, "cost", f.run()).prints("costly acme:big 2 220 $0.24\n", "free acme:small 1 110 cost unknown\n", "total 3 330 $0.24 + unknown")
	f.baton(0, "run", "flow.yaml", "--config", "config.yaml", "--script", "script.yaml", "--model", "fast=default")
	f.baton(0, "cost").prints("(local) flow 3 330 $0.36 scripted", "(local) flow 3 330 $0.24 + unknown", "total 3 330 $0.24")
	f.baton(0, "cost", "--by", "model", "-o", "json").prints(`"model": "acme:big"`, `"scripted": true`, `"usd": 0.36`, `"total"`, `"usd": 0.24`)
	f.baton(1, "run", "flow.yaml", "--config", "config.yaml", "--model", "default", "--budget-usd", "0.01").says("budget")
}

func TestOutputPrintsAPatchThatApplies(t *testing.T) {
	f := newFixture(t, "note.txt", "old\n", "flow.yaml", flow(`
steps: [{name: edit, isolation: Scratch, run: echo new > note.txt}]`))

	f.baton(0, "run", "flow.yaml").says("1 file changed")
	f.equal(f.read("note.txt"), "old\n")
	f.baton(0, "output", f.run(), "edit", "--patch").prints("--- a/note.txt", "-old\n+new\n")
}

func TestALargeFanOutGetsALineForEachLaterCopy(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: each, forEach: {items: "lists.range(30)"}, run: "echo {{item}}"}]`))

	shown := f.baton(0, "run", "flow.yaml").stderr.String()
	if boxes, all := strings.Count(shown, "╭"), strings.Count(shown, "✓ each["); boxes != 20 || all != 30 {
		t.Errorf("got %d boxes and %d outcomes, want 20 and 30:\n%s", boxes, all, shown)
	}
}

func TestAModelThatIsReplacedMustBeInTheWorkflow(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow("\nsteps: [{name: a, model: smart, prompt: hi}, {name: b, prompt: hi}]"), "script.yaml", "default: {text: OK}")
	run := func(status int, remap string) *process {
		return f.baton(status, "run", "flow.yaml", "--script", "script.yaml", "--model", remap)
	}
	run(2, "smrat=fast").says(`no model "smrat"`, `did you mean "smart"?`)
	run(2, "opus=fast").says("it uses default, smart")
	run(0, "default=fast").says("scripted:smart", "scripted:fast")
}

func TestStandardInputIsReadOnlyIfTheWorkflowUsesIt(t *testing.T) {
	f := newFixture(t, "deaf.yaml", flow("\nsteps: [{name: a, run: echo ran >> log}]"),
		"reads.yaml", flow("\n"+`steps: [{name: a, when: 'input != ""', run: echo read >> log}]`))
	self, err := os.Executable()
	f.must(err)
	f.sh(`for flow in deaf reads; do seq 3 | while read -r line; do "` + self + `" run $flow.yaml 2>/dev/null; done; done`)
	f.equal(f.read("log"), "ran\nran\nran\nread\n")
}

func TestTheResultThatFailsARunIsPrinted(t *testing.T) {
	const review = `{name: review, run: echo two faults, failWhen: 'steps.review.output.contains("fault")'}`
	for name, c := range map[string]struct{ steps, want, hint string }{
		"last":            {"[{name: a, run: echo fine}, " + review + "]", "two faults\n", "--from review"},
		"in parallel":     {"[{name: all, parallel: {}, steps: [" + review + ", {name: b, run: echo fine}]}]", "── review ──\ntwo faults\n\n── b ──\nfine\n", "--from all"},
		"keepGoing":       {"[" + review + ", {name: b, run: echo fine}]\nkeepGoing: true", "two faults\n", "--from review"},
		"another failure": {"[{name: a, run: echo fine}, {name: b, run: 'echo half; false'}]", "", "without repeating"},
	} {
		t.Run(name, func(t *testing.T) {
			newFixture(t, "flow.yaml", flow("\nsteps: "+c.steps)).baton(1, "run", "flow.yaml", "--format", "text").printsExactly(c.want).says(c.hint)
		})
	}
}
