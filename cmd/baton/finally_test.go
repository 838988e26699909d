package main

import (
	"os"
	"syscall"
	"testing"
)

const logsItsEnd = `
finally: [{name: report, run: "echo ${{ run.phase }} >> log"}]`

var stuckThenReports = flow(`
steps: [{name: work, run: "echo work >> log; exec sleep 600 > held"}]` + logsItsEnd)

func TestAGraphRunsAndReports(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
parallel: {}
steps:
- {name: docs, needs: [plan, build], run: "echo {{plan}} >> log"}
- {name: plan, run: printf planned}
- {name: build, run: test -e fixed}`+logsItsEnd))
	f.baton(0, "run", "flow.yaml", "--dry-run").prints("docs", "needs plan, build", "report", "finally", "in parallel")
	first := f.baton(1, "run", "flow.yaml").says("docs skipped: it needs step 'build'").runName()
	f.baton(0, "get", first).prints("docs skipped", "✓ plan", "✗ build", "✓ report (finally)")
	f.equal(f.read("log"), "Failed\n")

	f.write("fixed", "")
	f.baton(0, "resume", first).says("plan reused")
	f.equal(f.read("log"), "planned\nSucceeded\n")
}

func TestFinallyFollowsACancellationAndNoInterruption(t *testing.T) {
	f := newFixture(t, "flow.yaml", stuckThenReports)
	held := f.pipe("held")
	run := f.start("run", "flow.yaml")
	ended := held.opened()
	f.must(run.Process.Signal(syscall.SIGINT))
	run.exits(130)
	ended()
	f.equal(f.read("log"), "work\n")

	f.baton(0, "cancel", f.run())
	f.equal(f.read("log"), "work\nCancelled\n")
	f.baton(0, "get", f.run()).prints("Cancelled", "✓ report")
}

func TestAFinallyCommandStartsOnceAcrossACrash(t *testing.T) {
	for _, command := range []string{"resume", "cancel"} {
		t.Run(command, func(t *testing.T) {
			f := newFixture(t, "flow.yaml", flow(`
steps: [{name: work, run: echo work >> "$HOME/log"}]
finally:
- {name: alert, run: 'echo alert >> "$HOME/log"; test -e "$HOME/again" || exec sleep 600 > "$HOME/alive"'}
- {name: report, run: 'echo ${{ run.phase }} >> "$HOME/log"'}`))
			f.interrupt(syscall.SIGKILL, "run", "flow.yaml")

			f.baton(1, command, f.run()).says("step 'alert' failed", "may have had effects")
			f.equal(f.sh(`cat "$HOME/log"`), "work\nalert\nFailed\n")
			f.baton(0, "resume", f.run()).says("work reused")
			f.equal(f.sh(`cat "$HOME/log"`), "work\nalert\nFailed\nalert\nSucceeded\n")
		})
	}
}

func TestAFailureWithoutAnAttemptIsShownAfterAnother(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
parallel: {}
steps:
- {name: first, run: "false"}
- {name: second, needs: [first], run: "true"}
- {name: checked, run: "true", failWhen: "true"}
- {name: also, run: "true", failWhen: "1 == 1"}
finally: [{name: tidy, run: "echo ${{ steps.first.json.id }}"}]`))
	run := f.baton(1, "run", "flow.yaml")
	for _, name := range []string{"checked", "also", "tidy"} {
		run.says("✗ step '"+name+"' failed", "total")
	}
}

func TestCancellingASuspendedRunStartsItsFinally(t *testing.T) {
	f := newFixture(t, "flow.yaml", stuckThenReports)
	held := f.pipe("held")
	run := f.start("run", "flow.yaml")
	ended := held.opened()
	f.baton(0, "suspend", f.run())
	f.baton(0, "cancel", f.run())
	run.exits(1).says("⊘ work", "✓ report", "cancelled")
	ended()
	f.equal(f.read("log"), "work\nCancelled\n")
}

func TestDeletingARunStartsNoFinally(t *testing.T) {
	f := newFixture(t, "flow.yaml", stuckThenReports)
	held := f.pipe("held")
	run := f.start("run", "flow.yaml")
	ended := held.opened()
	f.baton(0, "delete", f.run(), "--force")
	run.exits(1)
	ended()
	f.equal(f.read("log"), "work\n")
}

func TestARunWhoseFinallyCannotStartIsStillCancelled(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow("\nsteps: [{name: a, approval: {}, run: ls}]"+logsItsEnd))
	f.baton(3, "run", "flow.yaml")
	f.must(os.RemoveAll(f.dir))
	f.dir = t.TempDir()
	f.baton(1, "cancel", f.run()).says("is cancelled, but its finally steps could not run", "directory is gone")
	f.baton(0, "get", f.run()).prints("Cancelled")
}
