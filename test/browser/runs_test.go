//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func step(name, phase string) string {
	return fmt.Sprintf("[data-step=%s][data-phase=%s]", name, phase)
}

func TestARunIsFollowedThroughItsApproval(t *testing.T) {
	f := newFixture(t)
	f.repository(map[string]string{
		"split.sh": "total=$1 people=$2\nfor i in $(seq \"$people\"); do\n  echo $((total / people))\ndone\n",
		"test.sh":  "sum=0\nfor share in $(sh split.sh 10000 3); do sum=$((sum + share)); done\necho \"the sum is $sum\"\n[ $sum = 10000 ]\n",
	})
	p := f.open()
	p.see(".empty", "No runs yet")

	f.start("run", f.testdata("fix-bug.yaml"), "--script", f.testdata("replies.yaml"), "Splitting $100 among three people loses a cent.")
	p.click(".run-list a", "fix-bug")
	p.see(".wait", "Publish the fix?")
	p.see(".wait .added .changed", "%")
	p.see(step("repair", "Succeeded"), "pass 2 of 4")
	p.see(step("review", "Succeeded"), "6 of 6 succeeded")
	p.see(".stat", "Spend (scripted)$0.4375of $2.00")

	p.click("[data-step=review] .node-head", "")
	p.click(".tabs button", "Step's output")
	p.see(".verbatim", "── review #6 ──")
	p.click("[data-step=fix] .node-head", "")
	p.see(".markdown h2", "The shares add up again")
	p.look("run")
	p.click(".tabs button", "Prompt")
	p.see(".verbatim", "the sum is 10002")
	p.click(".tabs button", "Activity")
	p.see(".activity li", "sh test.sh")
	p.see(".activity .failed-call", "no such file")
	p.click(".tabs button", "Transcript")
	p.see(".transcript li", "sh test.sh")
	p.see(".transcript .failed-call", "no such file")
	p.look("transcript")
	p.click(".tabs button", "Diff")
	p.see(".inspector .added", "total % people")
	p.click(".tabs button", "Step's diff")
	p.see(".inspector .removed", "echo $((total / people))")
	p.see(".inspector .diff-head", "1 file changed+1−1")
	p.click(".canvas button", "All changes")
	p.see(".inspector .diff-head", "1 file changed+1−1")
	p.look("changes")
	p.click(".choices button", "Timeline")
	p.look("timeline")
	p.click(".row", "repair#1/tests")
	p.see(".inspector .notice", "CommandFailed")
	p.do(chromedp.KeyEvent(kb.ArrowDown))
	p.see(".inspector h2", "repair#2/fix")

	p.click(".wait button", "Approve")
	p.see(".heading .badge", "Succeeded")
	name := p.see("h1", "fix-bug")
	if got := f.baton(0, "output", name); got != "published\n" {
		t.Errorf("the run's output is %q", got)
	}

	f.baton(1, "run", f.flow("release-notes", "\nsteps: [{name: draft, run: 'echo no tag >&2; exit 1'}]"))
	f.baton(3, "run", f.flow("migrate-schema", "\nsteps: [{name: plan, run: 'true'}, {name: apply, approval: {message: 'Drop two columns?'}, run: 'true'}]"))
	p.click("nav a", "Runs")
	p.see(".run-list a", "migrate-schema")
	p.look("list")
	p.click(".choices button", "Failed")
	if rows := p.see(".run-list tbody", "release-notes"); strings.Contains(rows, "fix-bug") {
		t.Errorf("the failed runs are %s", rows)
	}
	p.fill(".search", "fix")
	p.see(".empty", "No run matches")

	p.click("nav a", "Spend")
	p.see(".notice", "No money was spent")
	if row := p.see(".ranking tr", "claude-sonnet-4-6"); !strings.Contains(row, "97K$0.339") {
		t.Errorf("the model's row is %q", row)
	}
	p.look("spend")
}

func TestARunIsSteered(t *testing.T) {
	f := newFixture(t)
	script := f.write("script.yaml", `
replies:
- {step: ask, turns: [{tools: [{name: bash, args: {command: "until [ -e ~/go ]; do sleep 0.05; done"}}]}, {text: "ASK: Which database?"}]}`)
	f.start("run", "--script", script, f.flow("steer", `
steps:
- {name: ask, prompt: Choose., signals: {ask: "ASK:"}}
- {name: gate, approval: {message: "Use {{ask}}?"}, run: "true"}
- {name: hang, run: "echo '<b>building</b>' >&2; sleep 600"}`))
	p := f.open()
	p.click(".run-list a", "steer")
	p.see(step("ask", "Running"), "")
	p.see(".activity li", "until [ -e ~/go ]")
	p.look("running")
	p.click(".heading button", "Suspend")
	p.click(".heading button", "Resume")
	p.see(".heading button", "Suspend")
	f.write("go", "")

	p.see(".wait", "Which database?")
	p.fill(".wait textarea", "PostgreSQL")
	p.click(".wait button", "Answer")
	p.see(".wait", "Use PostgreSQL?")
	p.fill(".wait input", "not today")
	p.click(".wait button", "Reject")
	p.see(".notices .notice", "not today")
	failed := p.see("h1", "steer")

	p.click(".heading button", "Resume")
	p.choose("dialog select", "ask")
	p.look("resume")
	p.click("dialog button", "Start the new run")
	await[bool](p, `document.querySelector("h1") && document.querySelector("h1").textContent != %q`, failed)
	p.fill(".wait textarea", "SQLite")
	p.click(".wait button", "Answer")
	p.see(".wait", "Use SQLite?")
	p.click(".wait button", "Approve")
	p.see(step("hang", "Running"), "")
	p.see(".printed", "<b>building</b>")
	p.look("printing")
	p.click(".heading button", "Cancel run")
	p.click("dialog button", "Cancel the run")
	p.see(".heading .badge", "Cancelled")
}

func TestAModelsTextLoadsAndRunsNothing(t *testing.T) {
	remote := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page fetched %s", r.URL) }))
	defer remote.Close()
	f := newFixture(t)
	text := fmt.Sprintf("**bold** ![chart](%s/a.png) <img src=%[1]s/b.png onerror=alert(1)> [link](javascript:alert(1))\n\n<script>alert(1)</script>", remote.URL)
	f.baton(0, "run", f.flow("markup", "\nsteps: [{name: say, prompt: Go.}]"), "--script", f.write("script.yaml", fmt.Sprintf("default: {text: %q}", text)))
	p := f.open()
	p.click(".run-list a", "markup")
	p.see(".markdown strong", "bold")
	p.see(".markdown", "<script>alert(1)</script>")
	if n := p.count(".markdown :is(img, script, a:not([href^=http]))"); n > 0 {
		t.Errorf("the output made %d elements that load or run something", n)
	}
}

func TestABudgetIsRaisedAndAQuotaShowsItsHeadroom(t *testing.T) {
	f := newFixture(t)
	config := f.write("config.yaml", `apiVersion: baton.dev/v1alpha1
kind: SpendQuota
metadata: {name: laptop}
spec: {usd: 25, period: Month, concurrentRuns: 4}
---
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: scripted}
spec: {aliases: {default: small}, script: "default: {text: OK, usage: {input: 100000, output: 0}}"}
`)
	f.baton(3, "run", "--config", config, f.flow("thrifty", `
budget: {usd: 2, whenLow: {at: 10, action: Ask}}
steps: [{name: one, prompt: Go.}, {name: two, prompt: Go on.}]`))
	p := f.open("--config", config)
	p.click("nav a", "Spend")
	p.see(".quota", "$24.70 left of $25.00 a month")
	p.look("quota")

	p.click("nav a", "Runs")
	p.click(".run-list a", "thrifty")
	p.fill(".wait input", "12.5")
	p.click(".wait button", "Go on")
	p.see(".heading .badge", "Succeeded")
	p.see(".stat", "$0.60of $12.50")
}

func TestAFallbackAndAFailedToolCallAreShown(t *testing.T) {
	f := newFixture(t)
	f.baton(0, "run", f.flow("outage", `
steps: [{name: work, model: "lab:big", fallbackModel: "lab:small", prompt: Look.}]`), "--config", f.write("config.yaml", `
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: lab}
spec:
  script: |
    replies: [{model: big, errors: [{status: 529, retryAfter: 60s, times: always}]}]
    default: {turns: [{tools: [{name: read, args: {path: missing}}]}, {text: Done.}]}
`))
	p := f.open()
	p.click(".run-list a", "outage")
	p.see(".notices .notice", "Step 'work': fell back to lab:small")
	p.click(".canvas button", "work")
	p.click(".inspector button", "Activity")
	p.see(".activity li", "✗ read")
	p.look("fallback")
}
