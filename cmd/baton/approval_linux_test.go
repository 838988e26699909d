package main

import (
	"strings"
	"testing"
)

// answerNo rejects at the next prompt, which must be that of the named step. An earlier "y" that
// counted would have approved it.
func answerNo(run *process, screen terminal, step string) {
	run.fixture.Helper()
	screen.await("Approve?")
	screen.press("n\n")
	screen.await("step '" + step + "' was rejected")
	run.exits(1)
}

func TestWhatIsTypedBeforeAQuestionDoesNotAnswerIt(t *testing.T) {
	for name, keys := range map[string]string{"a line": "y\n", "half a line": "y", "the end of input": "\x04y\n"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: work, run: ": > started; cat gate"}
- {name: ship, approval: {}, run: "true"}`))
			started, gate := f.pipe("started"), f.pipe("gate")
			run := f.command("run", "flow.yaml")
			screen := run.onTerminal()
			started.opened()()
			screen.press(keys)
			gate.release()
			answerNo(run, screen, "ship")
		})
	}
}

var twoApprovals = flow(`
steps:
- {name: first, approval: {}, run: "true"}
- {name: second, approval: {}, run: "true"}`)

func TestAPastedBlockAnswersOnlyOneQuestion(t *testing.T) {
	run := newFixture(t, "flow.yaml", twoApprovals).command("run", "flow.yaml")
	screen := run.onTerminal()
	screen.await("Approve?")
	screen.press("what?\ny\n")
	screen.await("Approve?")
	// This is more than the terminal holds, so the rest arrives once it has been emptied.
	pasted := make(chan error)
	go func() {
		_, err := screen.keys.WriteString(strings.Repeat("y\n", 10_000))
		pasted <- err
	}()
	screen.await("Approve?")
	run.fixture.must(<-pasted)
	screen.press("n\n")
	screen.await("step 'second' was rejected")
	run.exits(1)
}

func TestAnAnswerToAWaitThatIsOverDoesNotCountForTheNext(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: first, approval: {}, run: ": > started; cat gate"}
- {name: second, approval: {}, run: "true"}`))
	started, gate := f.pipe("started"), f.pipe("gate")
	run := f.command("run", "flow.yaml")
	screen := run.onTerminal()
	screen.await("Approve?")
	f.baton(0, "approve", f.run())
	screen.await("The wait is over")
	started.opened()()
	screen.press("y\n")
	gate.release()
	answerNo(run, screen, "second")
}

var longChange = flow(`
steps:
- {name: work, run: 'seq 100 > numbers; printf "safe\r\033[2Kfake\n" >> numbers; printf "\0" > data'}
- {name: ship, approval: {}, run: "true"}`)

func TestALongDiffIsPagedAndKeysForThePagerDoNotAnswer(t *testing.T) {
	f := newFixture(t, "flow.yaml", longChange)
	f.env = append(f.env, `GIT_PAGER=cat > paged; echo "pager is open"; cat gate`, "PAGER=false")
	gate := f.pipe("gate")
	run := f.command("run", "flow.yaml")
	screen := run.onTerminal()
	for _, answer := range []string{"d\n", "n\n"} {
		screen.await("pager is open")
		screen.press("y\n")
		gate.release()
		screen.await("2 files changed")
		screen.await("these files are not text")
		screen.await("d to see the diff again")
		screen.press(answer)
	}
	screen.await("step 'ship' was rejected")
	run.exits(1)
	f.inOrder(f.read("paged"), "waits for approval", "numbers", "\x1b[32m+100\x1b[m", `\r`, `\u001b`, "fake")
}

func TestADiffIsShownWithoutAPagerThatFails(t *testing.T) {
	f := newFixture(t, "flow.yaml", longChange)
	f.env = append(f.env, "PAGER=no-such-pager", "NO_COLOR=1")
	f.baton(0, "run", "flow.yaml", "--yes")
	f.baton(0, "diff", f.run()).prints("+safe\r\x1b[2Kfake")

	diff := f.command("diff", f.run())
	screen := diff.onTerminal()
	screen.await(`+safe\r\u001b[2Kfake`)
	screen.await(`the pager "no-such-pager" failed`)
	diff.exits(0)
	if strings.Contains(screen.seen, "\x1b") {
		t.Errorf("an escape came through: %q", screen.seen)
	}
}

func TestAnInterruptWaitsForThePager(t *testing.T) {
	f := newFixture(t, "flow.yaml", longChange)
	f.env = append(f.env, `PAGER=sh -c 'trap "" INT; echo "pager is open"; cat gate; echo "pager has ended"'`)
	gate := f.pipe("gate")
	run := f.command("run", "flow.yaml")
	screen := run.onTerminal()
	screen.await("pager is open")
	screen.press("\x03")
	screen.await("^C")
	gate.release()
	screen.await("pager has ended")
	screen.await("baton resume")
	run.exits(130)
}

func TestTheTerminalTakesACommentWithARejection(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: work, run: 'echo ${{ "got <" + steps.gate.decision.comment + ">" }}'}
- {name: gate, approval: {onReject: {goto: work}}}`))
	run := f.command("run", "flow.yaml")
	screen := run.onTerminal()
	for _, exchange := range [][2]string{
		{"a rejection goes to work", ""},
		{"Approve?", "No, use the old Name\n"}, {"got <use the old Name>", ""},
		{"Approve?", "yes, but shorter\n"},
		{"Approve?", "n\n"}, {"What should change?", "d\n"}, {"got <d>", ""},
		{"Approve?", "y\n"},
	} {
		screen.await(exchange[0])
		screen.press(exchange[1])
	}
	run.exits(0)
}
