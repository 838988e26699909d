package main

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// runName is the name of the run that a command has shown.
func (p *process) runName() string {
	return regexp.MustCompile(`· run (\S+)`).FindStringSubmatch(p.stderr.String())[1]
}

func TestAFailedRunGoesOnWithoutPayingAgain(t *testing.T) {
	const steps = `
steps:
- {name: ask, prompt: "{{input}}"}
- {name: note, run: "echo {{ask}} >> log"}
- {name: check, run: test -f fixed}`
	f := newFixture(t, "flow.yaml", flow(steps), "corrected.yaml", flow(strings.Replace(steps, "test -f fixed", "echo fine", 1)))
	f.serveModel()
	f.env = append(f.env, "ACME_KEY=s3cret")

	f.baton(1, "run", "flow.yaml", "--config", "config.yaml", "--budget-usd", "99", "hello").says("baton resume " + f.run())
	first := f.run()
	f.baton(1, "resume", first, "--from", "nowhere").says(`no step "nowhere"`)
	second := f.baton(1, "resume", first).says("✓ ask reused", "✗ check", "$0.12 of it before the resume").runName()
	f.baton(1, "resume", first).says("resumed already, by " + second)
	third := f.baton(0, "resume", second, "--file", "corrected.yaml", "--format", "text").printsExactly("fine\n").runName()
	f.equal(f.read("log"), "hello\n")
	f.baton(0, "get", third).prints("budget $99.00")
	f.baton(0, "cost").prints("total 1 110 $0.12\n")

	f.baton(2, "resume", third).says("has succeeded")
	f.baton(0, "resume", third, "--from", "ask")
	f.equal(f.read("log"), "hello\n")
	f.baton(0, "cost").prints("total 2 220 $0.24\n")
}

func TestAResumeGivesAnotherModelOnlyToWhatStillRuns(t *testing.T) {
	const steps = `
steps:
- {name: plan, prompt: "{{input}}"}
- {name: edit, forEach: {items: "[1, 2]"}, prompt: "{{index}}"}
- {name: note, run: echo noted >> log}
- {name: review, prompt: "{{plan}}"}
- {name: check, run: test -f "$HOME/fixed"}`
	f := newFixture(t, "flow.yaml", flow(steps), "corrected.yaml", flow(strings.Replace(steps, "noted", "seen", 1)))
	f.serveModel()
	f.write("config.yaml", strings.Replace(f.read("config.yaml"), "{id: small}", "{id: small, price: {input: 100, output: 200}}", 1))
	f.env = append(f.env, "ACME_KEY=s3cret")
	first := f.baton(1, "run", "flow.yaml", "--config", "config.yaml", "--model", "big", "hello").runName()

	f.baton(0, "resume", first, "--dry-run", "--model", "fast").
		printsExactly("Would be used again: plan, edit ×2, note, review.\nWould run again if it is reached: check.\n")
	f.baton(0, "resume", first, "--dry-run", "--file", "corrected.yaml").printsExactly("Would be used again: plan, edit ×2.\n" +
		"Would run again if it is reached: note, review, check.\nWould have its changes taken out of the files: note.\n")
	f.equal(f.read("log"), "noted\n")
	f.baton(2, "resume", first, "--model", "huge").says(`asks for "huge"`)
	f.baton(2, "resume", first, "--model", "fast=big").says(`names "fast", which no step has`, "acme:big")

	second := f.baton(1, "resume", first, "--from", "review", "--model", "default=fast").says("✓ plan reused").runName()
	f.baton(0, "cost").prints("total 5 550 $0.4920\n")
	f.baton(1, "resume", first, "--dry-run").says("resumed already, by " + second)
	f.sh(`touch "$HOME/fixed"`)
	f.baton(0, "resume", second, "--file", "flow.yaml").says("✓ review reused")
	f.baton(0, "get", second).prints("directory " + f.dir)
}

func TestAPreviewLeavesOutWhatAnEarlierResumeHasReplaced(t *testing.T) {
	const steps = "\nsteps: [{name: a, run: echo a >> log}, {name: note, run: echo noted >> log}, {name: check, run: 'false'}]"
	f := newFixture(t, "flow.yaml", flow(steps), "corrected.yaml", flow(strings.Replace(steps, "noted", "seen", 1)))
	first := f.baton(1, "run", "flow.yaml").runName()
	second := f.baton(1, "resume", first, "--file", "corrected.yaml").runName()

	f.baton(0, "resume", second, "--dry-run").printsExactly("Would be used again: a, note.\nWould run again if it is reached: check.\n")
}

// interrupt stops a command once a step has opened $HOME/alive, and then makes $HOME/again.
func (f *fixture) interrupt(signal syscall.Signal, args ...string) {
	f.Helper()
	alive := f.homePipe("alive")
	run := f.start(args...)
	allEnded := alive.opened()
	f.must(run.Process.Signal(signal))
	_ = run.Wait()
	allEnded()
	f.sh(`touch "$HOME/again"`)
}

var stoppedTests = flow(`
steps:
- {name: fix, run: echo fixed > code}
- {name: tests, continueOnError: true, run: 'echo tests >> log; test -e "$HOME/again" || exec sleep 600 > "$HOME/alive"'}
- {name: revert, when: "!steps.tests.succeeded", run: echo broken > code}`)

func TestOneResumeRepeatsAnInterruptedCommandFromTheFilesBeforeIt(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			f := newFixture(t, "code", "broken\n", "flow.yaml", stoppedTests)
			f.interrupt(signal, "run", "flow.yaml")

			f.baton(0, "resume", f.run()).says("Took out the changes to log", "To get the files back")
			f.equal(f.read("code")+f.read("log"), "fixed\ntests\n")
		})
	}
}

func TestAResumeIsRefusedWhileAFinishedStepsChangeIsGone(t *testing.T) {
	f := newFixture(t, "code", "broken\n", "flow.yaml", stoppedTests)
	f.commitAll()
	f.interrupt(syscall.SIGKILL, "run", "flow.yaml")
	f.sh("git checkout -q .")

	f.baton(1, "resume", f.run()).says("no longer in code")
	f.write("code", "fixed\n")
	f.baton(0, "resume", f.run())
	f.equal(f.read("log"), "tests\n")
}

func TestAResumeTakesOutTheStepsThatRunAgainAndKeepsOwnEdits(t *testing.T) {
	const steps = `
steps:
- {name: first, run: echo first > a}
- {name: second, run: "echo old > b; touch old"}`
	f := newFixture(t, "flow.yaml", flow(steps), "corrected.yaml", flow(strings.ReplaceAll(steps, "old", "new")))
	f.baton(0, "run", "flow.yaml")
	f.sh("echo mine >> a; echo mine > b")

	f.baton(1, "resume", f.run(), "--file", "corrected.yaml").says("conflict", " b")
	f.write("b", "old\n")
	f.baton(0, "resume", f.run(), "--file", "corrected.yaml").says("Took out the changes to b, old")
	f.equal(f.sh("ls; cat a b"), "a\nb\ncorrected.yaml\nflow.yaml\nnew\nfirst\nmine\nnew\n")
}

func TestARefusedResumeChangesNoFile(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: ask, prompt: hello}, {name: work, run: "touch made; false"}]`))
	f.serveModel()
	keyless := f.env
	f.env = append(f.env, "ACME_KEY=s3cret")
	f.baton(1, "run", "flow.yaml", "--config", "config.yaml")

	f.env = keyless
	f.baton(2, "resume", f.run()).says("ACME_KEY")
	f.read("made")
	f.run()
}

func TestAResumeKnowsWhatADeletedSuccessorDidToTheFiles(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: fix, run: 'test ! -e "$HOME/broken"; echo fixed >> code'}
- {name: check, run: "false"}`))
	first := f.baton(1, "run", "flow.yaml").runName()
	resumeAndDelete := func(flags ...string) {
		f.baton(0, "delete", f.baton(1, append([]string{"resume", first}, flags...)...).runName())
	}
	resumeAndDelete()

	f.sh(`touch "$HOME/broken"`)
	resumeAndDelete("--from", "fix")
	f.equal(f.sh("ls"), "flow.yaml\n")

	// The step runs again without being asked to, since its change is gone.
	f.sh(`rm "$HOME/broken"`)
	resumeAndDelete()
	f.baton(1, "resume", first, "--from", "fix").says("changes of a successor that has been deleted")
	f.equal(f.read("code"), "fixed\n")
	f.baton(0, "undo", first).says("Took out the changes to code")
}

func TestAResumeSaysOnceThatAJointChangeStays(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- name: both
  parallel: {}
  steps:
  - {name: a, run: 'touch a; until [ -e b ]; do sleep 0.01; done'}
  - {name: b, run: 'touch b; until [ -e a ]; do sleep 0.01; done'}`))
	resumed := f.baton(0, "resume", f.baton(0, "run", "flow.yaml").runName(), "--from", "b")
	if count := strings.Count(resumed.stderr.String(), "Some changes stay"); count != 1 {
		t.Errorf("it is said %d times:\n%s", count, resumed.stderr.String())
	}
}
