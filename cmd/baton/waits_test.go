package main

import (
	"fmt"
	"strings"
	"testing"
)

var gated = flow(`
steps:
- {name: build, run: echo built >> log; echo v1}
- name: ship
  approval: {message: "Ship {{build}}", approvers: [release-team]}
  run: echo shipped >> log; echo done`)

func TestAnApprovalCanBeGivenLater(t *testing.T) {
	d := newDesk(t, "flow.yaml", gated)

	first := d.baton(3, "run", "flow.yaml", "--format", "jsonl")
	first.says("ship waits for approval", "│ Ship v1", "baton approve "+d.run(), "baton reject "+d.run())
	d.baton(0, "get", d.run()).prints("Waiting", "◆ ship", "│ Ship v1", "baton approve")
	d.baton(3, "resume", d.run())
	d.baton(1, "answer", d.run(), "yes").says("had no effect")
	second := d.baton(0, "approve", d.run(), "--format", "jsonl").says("approved", "╰ ✓ ship")

	d.equal(d.read("log"), "built\nshipped\n")
	d.baton(0, "logs", d.run(), "--format", "jsonl").printsExactly(first.stdout.String() + second.stdout.String())
	d.baton(1, "approve", d.run()).says("has already ended")
}

func TestYesApproves(t *testing.T) {
	newDesk(t, "flow.yaml", gated).baton(0, "run", "flow.yaml", "--yes", "--format", "text").printsExactly("done\n")
}

func TestARejectionFailsTheRun(t *testing.T) {
	d := newDesk(t, "flow.yaml", gated)
	d.baton(3, "run", "flow.yaml")
	d.baton(1, "reject", d.run(), "not", "today").says("was rejected by", "not today")
	d.equal(d.read("log"), "built\n")
}

func TestAWaitingRunCanBeCancelled(t *testing.T) {
	d := newDesk(t, "flow.yaml", gated)
	d.baton(3, "run", "flow.yaml")
	d.baton(0, "cancel", d.run())
	d.baton(0, "get").prints("Cancelled")
}

func TestAQuestionNeedsAnAnswerEvenWithYes(t *testing.T) {
	long := strings.Repeat("why ", 200)
	d := newDesk(t, "script.yaml", fmt.Sprintf("default: {text: 'ASK: %swhich one?'}", long), "flow.yaml", flow(`
steps:
- {name: plan, prompt: go, signals: {ask: "ASK:"}}
- {name: use, run: "echo {{plan}}"}`))

	d.baton(3, "run", "flow.yaml", "--script", "script.yaml", "--yes").says("plan has a question", "which one?", "baton answer")
	d.baton(2, "answer", d.run()).says("the answer is empty")
	d.baton(0, "answer", d.run(), "--format", "text", "the $(blue) one").printsExactly("the $(blue) one\n")
}

func TestOneOfSeveralWaitsMustBeChosen(t *testing.T) {
	d := newDesk(t, "flow.yaml", flow(`
steps:
- name: all
  parallel: {}
  steps:
  - {name: a, approval: {}, run: echo a >> log}
  - {name: b, approval: {}, run: echo b >> log}
  - {name: c, run: echo c >> log}`))

	d.baton(3, "run", "flow.yaml").says("╰ ✓ all/c", "--wait 1", "--wait 2")
	d.baton(2, "approve", d.run()).says("several waits")
	d.baton(3, "approve", d.run(), "--wait", "2")
	d.baton(1, "approve", d.run(), "--wait", "2").says("no open wait 2")
	d.baton(0, "approve", d.run())
	d.equal(d.read("log"), "c\nb\na\n")
}

func TestALowBudgetCanBeRaised(t *testing.T) {
	d := newDesk(t, "script.yaml", "default: {text: ok, usage: {input: 600, output: 10}}", "flow.yaml", flow(`
budget: {tokens: 50000, whenLow: {at: 1, action: Ask}}
steps: [{name: a, prompt: x}, {name: b, prompt: z}]`))

	d.baton(3, "run", "flow.yaml", "--script", "script.yaml").says("the budget is low", "--budget-usd")
	d.baton(1, "approve", d.run(), "--budget-tokens", "10").says("must be above")
	d.baton(0, "approve", d.run(), "--budget-tokens", "900000").says("budget raised", "╰ ✓ b")
	d.baton(0, "get", d.run()).prints("900000 tok")
}

func TestOneAnswerCanBeGivenToAllQuestions(t *testing.T) {
	d := newDesk(t, "script.yaml", "default: {text: 'ORG-ASK: which one?'}", "ask.md", "1.\n - a\n - b")

	d.baton(3, "run", "ask.md", "--script", "script.yaml", "go").says("baton answer " + d.run() + " --all ANSWER")
	d.baton(2, "answer", d.run(), "blue").says("several waits")
	d.baton(2, "answer", d.run(), "--all", "--wait", "1", "blue").says("either --all or --wait")
	d.baton(0, "answer", d.run(), "--all", "--format", "text", "blue").printsExactly("blue\n\nblue\n")
}
