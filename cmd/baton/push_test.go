package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"baton.dev/baton/internal/snapshot"
)

func (f *fixture) sh(script string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = f.dir, f.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// commitAll makes the fixture a repository with a remote.
func (f *fixture) commitAll() {
	f.sh(`git config --global user.name User; git config --global user.email user@example.com
		git init -q --bare -b main "$HOME/remote.git"; git init -q -b main; git remote add origin "$HOME/remote.git"
		git add -A; git commit -qm First; git push -q origin main`)
}

func (f *fixture) pushed() string {
	return f.sh(`git -C "$HOME/remote.git" ls-tree -r --name-only out`)
}

// checkoutState is all that a run in a private copy must leave alone.
const checkoutState = `find . -type f -exec cksum {} + | sort`

// copyDir is where a command has said that its run works.
func (p *process) copyDir() string {
	return regexp.MustCompile(`as they are: (.+)`).FindStringSubmatch(p.stderr.String())[1]
}

var editAndPush = flow(`
steps:
- {name: work, run: "test -e .env; echo other > .gitignore; touch {{input}}"}
- {name: publish, approval: {message: ok}, push: {branch: out, message: m}}`)

func TestAPushLeavesTheCheckoutAloneAndItsChangesOut(t *testing.T) {
	f := newFixture(t, ".gitignore", ".env\n", ".env", "private", "flow.yaml", editAndPush)
	f.commitAll()
	f.write("early.txt", "mine")
	before := f.sh(checkoutState)

	started := f.baton(3, "run", "flow.yaml", "made").says("private copy", "stay out", "early.txt")
	f.equal(f.sh(checkoutState), before)
	f.sh("echo mine > late.txt; git add late.txt; git commit -qm Mine; git gc -q --prune=now")
	before = f.sh(checkoutState)
	f.baton(0, "approve", f.run()).says("the private copy is removed")

	f.equal(f.pushed(), ".gitignore\nflow.yaml\nmade\n")
	f.equal(f.sh(checkoutState), before)
	if _, err := os.Stat(started.copyDir()); err == nil {
		t.Error("the copy is still there")
	}
	f.baton(0, "diff", f.run()).prints("b/made")
	f.baton(1, "undo", f.run()).says("private copy")
	f.baton(1, "resume", f.run(), "--from", "work").says("copy was removed", "anew")
	f.baton(0, "delete", f.run())
	f.hasNoRuns()
}

func TestTwoRunsInOneCheckoutEachPushTheirOwnWork(t *testing.T) {
	f := newFixture(t, ".gitignore", ".env\n", ".env", "private", "flow.yaml", editAndPush)
	f.commitAll()
	rejected := f.baton(3, "run", "flow.yaml", "bad").runName()
	approved := f.baton(3, "run", "flow.yaml", "good").runName()

	f.baton(1, "reject", rejected).says("not pushed", "baton diff "+rejected)
	f.baton(0, "approve", approved)
	f.equal(f.pushed(), ".gitignore\nflow.yaml\ngood\n")
}

func TestOwnCommitsArePushedOnlyIfMeant(t *testing.T) {
	f := newFixture(t, ".gitignore", ".env\n", ".env", "private", "flow.yaml", editAndPush)
	f.commitAll()
	f.sh("touch committed; git add committed; git commit -qm 'Do not push'; touch uncommitted")

	f.baton(2, "run", "flow.yaml", "made").says("remote.git lacks", "Do not push", "--include-changes")
	f.baton(0, "run", "flow.yaml", "made", "--include-changes", "--yes").says("are in the copy: uncommitted")
	f.equal(f.pushed(), ".gitignore\ncommitted\nflow.yaml\nmade\nuncommitted\n")
	f.run() // The refusal has created none.
}

func TestACopyStaysWhileASubmoduleHasChanges(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: work, run: "cp lib/flow.yaml made; touch lib/inner"}, {name: publish, push: {branch: out, message: m}}]`))
	f.commitAll()
	f.sh(`git -c protocol.file.allow=always submodule add -q "$HOME/remote.git" lib; git commit -qm Library; git push -q origin main`)
	f.baton(1, "run", "flow.yaml").says("stage the submodule: lib/inner")
	f.baton(0, "delete", "--force", f.run())

	f.sh(`git config -f .gitmodules submodule.lib.ignore dirty; git commit -qam Ignore; git push -q origin main`)
	f.baton(0, "run", "flow.yaml").says("not pushed stay")
	f.equal(f.pushed(), ".gitmodules\nflow.yaml\nlib\nmade\n")
	f.baton(1, "delete", f.run()).says("never pushed")
}

func TestALinkIntoTheCheckoutLeadsToTheCopyAndIsPushedAsItWas(t *testing.T) {
	f := newFixture(t, ".gitignore", "ignored\n", "a", "old\n", "b", "old\n", "flow.yaml", flow(`
steps: [{name: work, run: "echo new > tracked; echo new > ignored"}, {name: publish, push: {branch: out, message: m}}]`))
	f.sh(`ln -s "$PWD/a" tracked; ln -s "$PWD/b" ignored`)
	f.commitAll()

	f.baton(0, "run", "flow.yaml")
	f.equal(f.read("a")+f.read("b"), "old\nold\n")
	f.equal(f.sh(`git -C "$HOME/remote.git" diff --name-only main out`), "a\nb\n")
}

func TestAnActivatedEnvironmentLeadsToTheCopyAndNotForThePush(t *testing.T) {
	f := newFixture(t, ".gitignore", ".venv\n", "app/code", "old\n", ".venv/conda-meta/history", "", "app/flow.yaml", flow(`
steps:
- {name: work, run: "echo new > code; tests > seen; ln -s /bin/false ../.venv/bin/git"}
- {name: publish, push: {branch: out, message: m}}`))
	f.sh(`mkdir .venv/bin; printf '#!/bin/sh\ncat %s/app/code\n' "$(pwd -P)" > .venv/bin/tests; chmod +x .venv/bin/tests; pwd -P > tracked.pth`)
	f.commitAll()
	f.env = append(f.env, "PATH="+f.dir+"/.venv/bin:"+os.Getenv("PATH"))
	f.dir += "/app"

	f.baton(0, "run", "flow.yaml").says("may lead a step there: tracked.pth")
	f.equal(f.sh(`cd "$HOME/remote.git"; git diff --name-only main out; git show out:app/seen`), "app/code\napp/seen\nnew\n")
}

func TestAFixSurvivesAKillAndACleanUpOfTheCheckout(t *testing.T) {
	f := newFixture(t, "code", "broken\n", "flow.yaml", flow(`
steps:
- {name: fix, run: echo fixed > code}
- {name: tests, run: 'echo x >> half; git add half; git commit -qm Half; test -e "$HOME/again" || exec sleep 600 > "$HOME/alive"'}
- {name: publish, push: {branch: out, message: m}}`))
	f.commitAll()
	f.interrupt(syscall.SIGKILL, "run", "flow.yaml")
	f.sh("git checkout -q .")

	f.baton(0, "resume", f.run()).says("Took out the changes to half")
	f.equal(f.sh(`cd "$HOME/remote.git"; git show out:code out:half; git log --format=%s out`), "fixed\nx\nm\nHalf\nFirst\n")
}

func TestACorrectedWorkflowCannotAddAPush(t *testing.T) {
	f := newFixture(t, ".env", "", "flow.yaml", flow("\nsteps: [{name: work, run: 'false'}]"), "pushes.yaml", editAndPush)
	f.commitAll()
	f.baton(1, "run", "flow.yaml")
	f.baton(1, "resume", f.run(), "--file", "pushes.yaml").says("began without one")
	f.run()
}

func TestMakingACopyGivesGitNoKeyAndNoMonitor(t *testing.T) {
	f := newFixture(t, ".gitattributes", "note filter=x\n", "note", "text", "flow.yaml", flow(`
steps: [{name: publish, approval: {message: ok}, push: {branch: out, message: m}}]`), "config.yaml", `
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: lab}
spec: {baseURL: "https://lab.example/v1", apiKey: {env: LAB_SECRET}}`)
	f.commitAll()
	f.sh(`git config filter.x.clean 'echo "key=$LAB_SECRET" >> "$HOME/seen"; cat'; touch -t 200001010000 note
		git config core.fsmonitor 'echo monitor >> "$HOME/seen"'`)
	f.env = append(f.env, "LAB_SECRET=hidden")

	f.baton(3, "run", "flow.yaml", "--config", "config.yaml")
	f.equal(f.sh(`sort -u "$HOME/seen"`), "key=\n")
}

func TestACopyWithWorkOnAnotherBranchIsNotDeletedUnasked(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: work, run: "git checkout -qb side; touch made; git add made; git commit -qm Side; git checkout -q main"}]`))
	f.commitAll()
	f.baton(0, "run", "flow.yaml", "--worktree")
	f.baton(1, "delete", f.run()).says("never pushed")
}

func TestACopyMadeInsideAGitHookIsNotTiedToTheCheckout(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow("\nsteps: [{name: work, run: 'touch made; git add made'}]"))
	f.commitAll()
	before := f.sh(checkoutState)
	run := f.command("run", "flow.yaml", "--worktree")
	run.Env = append(run.Env, "GIT_DIR="+f.dir+"/.git", "GIT_INDEX_FILE="+f.dir+"/.git/index")
	run.exits(0)
	f.equal(f.sh(checkoutState), before)
}

func TestAPlainDirectoryPastTheLimitIsNeitherCopiedNorUndone(t *testing.T) {
	f := newFixture(t, "flow.yaml", writes, "a", "", "b", "", "c", "")
	for _, name := range []string{"a", "b", "c"} {
		f.must(os.Truncate(filepath.Join(f.dir, name), snapshot.MaxFileSize))
	}
	f.baton(1, "run", "flow.yaml", "--worktree").says("cannot have a private copy", "MiB")
	f.hasNoRuns()
	f.baton(0, "run", "flow.yaml").says("cannot be shown or undone")
	f.baton(1, "undo", f.run()).says("no snapshots")
}

func TestARunSaysAtItsStartThatItsRemoteIsNoKnownForge(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: work, run: "false"}
- {name: publish, push: {branch: out, message: m, pullRequest: {title: t}}}`))
	f.commitAll()
	f.sh("git remote set-url origin https://git.example/acme/app.git")
	f.baton(1, "run", "flow.yaml", "--include-changes").says("set pullRequest.forge", "╭ work")
}
