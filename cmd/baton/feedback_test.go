package main

import "testing"

func TestARejectionSendsWorkBackAndTheApprovedPassIsPushed(t *testing.T) {
	f := newFixture(t, "review.yaml", flow(`
inputs: {base: {}}
steps: [{name: look, run: "git status --short"}]`), "flow.yaml", flow(`
parallel: {}
steps:
- {name: plan, prompt: "Plan: {{input}}"}
- {name: build, run: "true"}
- {name: test, needs: [build], run: "true"}
- name: change
  needs: [plan, test]
  steps:
  - {name: fix, session: fix, prompt: "{{plan}}", followUp: "${{ steps.gate.decision.comment }}"}
  - {name: review, uses: ./review.yaml, with: {base: main}}
  - {name: gate, approval: {message: "{{review}}", onReject: {goto: fix}}}
  - {name: publish, push: {branch: out, message: "{{input}}"}}`), "script.yaml", `
replies:
- {step: fix, match: "Name it second", turns: [{tools: [{name: bash, args: {command: "mv first second"}}]}, {text: Renamed.}]}
- {step: fix, turns: [{tools: [{name: bash, args: {command: "echo work > first"}}]}, {text: Made.}]}
default: {text: A plan.}`)
	f.commitAll()

	run := f.baton(3, "run", "flow.yaml", "--script", "script.yaml", "Add a file").says("a rejection goes to fix", "?? first", "Branch: out").runName()
	f.baton(3, "reject", run, "Name it second").says("Renamed.", "?? second")
	f.baton(0, "get", run).prints("fix", "2 attempts", "gate", "waiting for approval")
	f.baton(0, "cancel", run)

	resumed := f.baton(3, "resume", run).says("fix reused", "?? second").runName()
	f.baton(0, "approve", resumed)
	f.equal(f.pushed(), "flow.yaml\nreview.yaml\nscript.yaml\nsecond\n")
	f.baton(0, "get", resumed).prints("gate", "approved by")
}

func TestARejectionAfterAResumeTakesOutWhatFollowedTheGate(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: fix, run: "echo fixed >> work"}
- {name: gate, approval: {onReject: {goto: fix}}}
- {name: note, run: "echo noted >> notes; git add notes; git commit -qm Note"}
- {name: check, run: 'test -e "$HOME/ready"'}
- {name: publish, push: {branch: out, message: m}}`))
	f.commitAll()
	run := f.baton(3, "run", "flow.yaml").runName()
	f.baton(1, "approve", run)

	f.sh(`touch "$HOME/ready"`)
	resumed := f.baton(3, "resume", run).runName()
	f.baton(3, "reject", resumed, "Once more")
	f.baton(0, "approve", resumed)
	f.equal(f.sh(`cd "$HOME/remote.git"; git show out:work out:notes; git log --format=%s out`), "fixed\nfixed\nnoted\nm\nNote\nFirst\n")
}

func TestAStepThatItsFailWhenFailsMergesNothing(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: bad, run: "touch bad; echo broken", isolation: Merge, failWhen: "steps.bad.output.contains('broken')", continueOnError: true}
- {name: good, run: "touch good; echo fine", isolation: Merge, failWhen: "steps.good.output.contains('broken')"}`))
	f.baton(0, "run", "flow.yaml").says("1 file changed, not merged")
	f.equal(f.sh("ls"), "flow.yaml\ngood\n")
}
