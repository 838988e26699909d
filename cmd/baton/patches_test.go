package main

import (
	"regexp"
	"strings"
	"testing"
)

const writerRole = "---\ntools: write, bash\n---\nWrite."

func TestAKeptPatchCanBeReadButIsNotPushed(t *testing.T) {
	d := newDesk(t, "script.yaml", `default: {turns: [{tools: [{name: write, args: {path: made, content: "x\n"}}]}, {text: "HALT: no"}]}`, "flow.yaml", flow(`
steps:
- {name: try, prompt: go, isolation: Merge, signals: {halt: "HALT:", patch: "PATCH:"}, continueOnError: true}
- {name: rescue, isolation: Merge, run: 'line={{try}}; git apply "${line##*patch=}"'}
- {name: publish, push: {branch: out, message: m}}`))
	d.commitAll()

	d.baton(0, "run", "flow.yaml", "--script", "script.yaml")
	d.baton(0, "output", d.run(), "try").prints("PATCH: status=captured step=try files=1 patch=.baton/patches/")
	d.equal(d.sh("git status --porcelain"), "?? made\n")
	d.equal(d.pushed(), "flow.yaml\nmade\nscript.yaml\n")
}

func TestOfWritersThatEndTogetherOnlyTheWinnerIsApplied(t *testing.T) {
	// Each racer waits for the others, so that all have a patch by the time that the first asks to merge.
	script := "replies:\n"
	for _, name := range []string{"a", "b", "c"} {
		script += strings.ReplaceAll(`- model: NAME
  turns:
  - tools: [{name: bash, args: {command: 'touch NAME.txt "$HOME/NAME"; until [ $(ls "$HOME"/[abc] | wc -l) = 3 ]; do sleep 0.01; done'}}]
  - text: NAME.txt
`, "NAME", name)
	}
	d := newDesk(t, "script.yaml", script, "agents/writer.md", writerRole, "race.md", "1. [race:p/a|p/b|p/c] @writer Write.")
	d.commitAll()

	result := d.baton(0, "run", "race.md", "--script", "script.yaml", "--format", "text", "go").stdout.String()
	winner, trailer, _ := strings.Cut(strings.TrimSpace(result), "\n\n")
	d.equal(d.sh("git status --porcelain"), "?? "+winner+"\n")
	d.equal(regexp.MustCompile(`[0-9a-f]{12}`).ReplaceAllString(trailer, "X"), "ARCTURN-PATCH: status=applied role=writer step=1 files=1 patch=.baton/patches/X.patch")
	d.inOrder(d.read(trailer[strings.LastIndex(trailer, "=")+1:]), "diff --git a/"+winner)
}
