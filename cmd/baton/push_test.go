package main

import (
	"os/exec"
	"testing"
)

func (d *desk) sh(script string) string {
	d.Helper()
	cmd := exec.CommandContext(d.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = d.dir, d.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// commitAll makes the desk a repository with a remote.
func (d *desk) commitAll() {
	d.sh(`git config --global user.name User; git config --global user.email user@example.com
		git init -q --bare -b main "$HOME/remote.git"; git init -q -b main; git remote add origin "$HOME/remote.git"
		git add -A; git commit -qm First; git push -q origin main`)
}

func (d *desk) pushed() string { return d.sh(`git -C "$HOME/remote.git" ls-tree -r --name-only out`) }

func TestChangesMadeWhileARunWaitsArePushedOnlyIfMeant(t *testing.T) {
	d := newDesk(t, ".gitignore", ".env\n", ".env", "private", "flow.yaml", flow(`
steps:
- {name: work, run: "echo other > .gitignore; touch made"}
- {name: publish, approval: {message: ok}, push: {branch: out, message: m}}`))
	d.commitAll()

	d.baton(3, "run", "flow.yaml")
	d.write("wip.txt", "mine")
	d.baton(2, "approve", d.run()).says(`own: "wip.txt": undo`, "--include-changes")
	d.sh("git add wip.txt; git commit -qm Mine")
	d.baton(2, "resume", d.run()).says(`"wip.txt", HEAD`)
	d.baton(0, "approve", d.run(), "--include-changes")
	d.equal(d.pushed(), ".gitignore\nflow.yaml\nmade\nwip.txt\n")
}

func TestAResumedRunPushesOnlyTheRunsOwnChanges(t *testing.T) {
	d := newDesk(t, ".gitignore", ".env\n", ".env", "private", "flow.yaml", flow(`
steps:
- {name: work, run: "echo other > .gitignore; touch made"}
- {name: check, run: 'test -e "$HOME/ready"'}
- {name: publish, push: {branch: out, message: m}}`))
	d.commitAll()

	d.baton(1, "run", "flow.yaml")
	d.sh(`touch wip.txt "$HOME/ready"`)
	d.baton(2, "resume", d.run()).says(`own: "wip.txt": undo`)
	d.sh("rm wip.txt")
	d.baton(0, "resume", d.run())
	d.equal(d.pushed(), ".gitignore\nflow.yaml\nmade\n")
}

func TestLookingForChangesGivesGitNoKeyAndNoMonitor(t *testing.T) {
	d := newDesk(t, ".gitattributes", "note filter=x\n", "note", "text", "flow.yaml", flow(`
steps: [{name: publish, approval: {message: ok}, push: {branch: out, message: m}}]`), "config.yaml", `
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: lab}
spec: {baseURL: "https://lab.example/v1", apiKey: {env: LAB_SECRET}}`)
	d.commitAll()
	d.sh(`git config filter.x.clean 'echo "key=$LAB_SECRET" >> "$HOME/seen"; cat'; touch -t 200001010000 note
		git config core.fsmonitor 'echo monitor >> "$HOME/seen"'`)
	d.env = append(d.env, "LAB_SECRET=hidden")

	d.baton(3, "run", "flow.yaml", "--config", "config.yaml")
	d.equal(d.sh(`sort -u "$HOME/seen"`), "key=\n")
}
