package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAUsedFileRunsAndIsCarriedAlong(t *testing.T) {
	f := newFixture(t,
		"flows/w.yaml", flow("\ninputs: {test: {type: command}}\nsteps: [{name: check, uses: ./lib/check.yaml, with: {test: '{{inputs.test}}', dir: sub}}]"),
		"flows/lib/check.yaml", flow("\ninputs: {test: {type: command}, dir: {}}\ndefaults: {env: {WORD: 'in {{inputs.dir}}'}}\n"+
			"steps: [{name: g, steps: [{name: run, run: '{{inputs.test}}', workdir: '{{inputs.dir}}'}]}, {name: tell, uses: ../tell.yaml, with: {input: '{{run}}'}}]"),
		"flows/tell.yaml", flow("\nsteps: [{name: say, role: mine, prompt: 'It printed {{input}}'}]"),
		"config.yaml", agentRole("mine"), "script.yaml", "default: {echo: true}", "sub/keep", "")
	const test = `--set=test=echo "$WORD" | tee made.txt`

	f.baton(0, "run", "flows/w.yaml", test, "--config=config.yaml", "--script=script.yaml", "--format=text", "go").prints("It printed in sub")
	f.baton(0, "get", f.run()).prints("check", "check.g", "check.run", "check.tell", "check.tell.say")
	f.baton(0, "diff", f.run(), "check.run").prints("sub/made.txt", "+in sub")
	f.baton(0, "output", f.run(), "check.run").prints("in sub")
	f.baton(0, "run", "flows/w.yaml", "--config=config.yaml", "--script=script.yaml", "--dry-run").prints("check uses ./lib/check.yaml", "check.tell.say mine")

	f.baton(0, "convert", "flows/w.yaml").says(`the role "mine" is not in the file`)
	f.write("converted.yaml", f.baton(0, "convert", "flows/w.yaml", "--config=config.yaml").stdout.String())
	f.must(os.RemoveAll(filepath.Join(f.dir, "flows")))
	f.baton(0, "run", "converted.yaml", test, "--script=script.yaml", "--format=text", "go").prints("It printed in sub")
}

func TestErrorsInUsedFilesHaveTheirOwnLines(t *testing.T) {
	const header = "apiVersion: baton.dev/v1alpha1\nkind: Workflow\nmetadata: {name: w}\nspec:\n  steps:\n"
	f := newFixture(t,
		"w.yaml", header+"  - {name: a, uses: ./lib/faulty.yaml}\n  - {name: b, uses: ./gone.yaml}\n  - {name: c, uses: named}\n  - {name: d, uses: elsewhere}\n",
		"lib/faulty.yaml", header+"  - name: a\n    prompt: |\n      Fine.\n      {{typo}}\n  - {name: b, run: x, retires: 1}\n",
		"named.yaml", header+"  - {name: a, run: x, model: fast}\n",
		"ping.yaml", header+"  - {name: a, uses: ./lib/pong.yaml}\n",
		"lib/pong.yaml", header+"  - {name: a, run: x}\n  - {name: b, uses: ../ping.yaml}\n")

	validated := f.baton(2, "validate", "w.yaml")
	for _, parts := range [][]string{
		{"lib/faulty.yaml:9: step 'a': prompt has {{typo}}"}, {"lib/faulty.yaml:10", "retires"}, {"w.yaml:7", "there is no file gone.yaml"},
		{"named.yaml:6: step 'a': model"}, {"w.yaml:9: warning", "elsewhere"},
	} {
		validated.says(parts...)
	}
	f.baton(2, "validate", "ping.yaml").says("ping.yaml:6", "makes a cycle: ./lib/pong.yaml uses ./ping.yaml uses ./lib/pong.yaml")

	f.write("remote.yaml", header+"  - {name: d, uses: elsewhere}\n")
	f.baton(0, "convert", "remote.yaml").prints("uses: elsewhere")
	f.baton(2, "run", "remote.yaml", "go").says("remote.yaml:6", "no such workflow is found here")
}

func TestAnApprovalBindsThePushOfAUsedFile(t *testing.T) {
	f := newFixture(t,
		"w.yaml", flow("\nsteps: [{name: write, run: 'touch new.txt'}, {name: ship, approval: {}, uses: ./ship.yaml, with: {branch: out}}]"),
		"ship.yaml", flow("\ninputs: {branch: {}}\nsteps: [{name: p, push: {branch: '{{inputs.branch}}', message: Ship}}]"))
	f.commitAll()

	f.baton(3, "run", "w.yaml").says("Branch: out", "new.txt")
	f.write("ship.yaml", "The run has its own copy.")
	approved := f.baton(0, "approve", f.run())

	f.inOrder(f.pushed(), "new.txt")
	wantParts(t, approved.stderr.String(), false, "nobody approved")
}

func TestAModelThatAnInputChoosesCanBeReplaced(t *testing.T) {
	f := newFixture(t, "w.yaml", flow("\ninputs: {m: {}}\nsteps: [{name: a, prompt: x, model: '{{inputs.m}}'}]"),
		"script.yaml", "replies: [{model: other, text: Replaced.}]")

	f.baton(0, "run", "w.yaml", "--set=m=smart", "--model=smart=scripted:other", "--script=script.yaml", "--format=text").prints("Replaced.")
	f.baton(2, "run", "w.yaml", "--set=m=smart", "--model=fast=scripted:other", "--script=script.yaml").says("it uses smart")
}

func TestAWorkdirDoesNotFollowALinkOutOfTheWorkspace(t *testing.T) {
	outside := t.TempDir()
	f := newFixture(t, "w.yaml", flow("\nsteps: [{name: a, run: 'ln -s "+outside+" out; echo out'}, {name: b, run: pwd, workdir: '{{a}}'}]"))

	f.baton(1, "run", "w.yaml", "go").says(`workdir "out" is not a directory of the workspace`)
}
