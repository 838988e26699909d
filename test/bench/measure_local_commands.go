package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	changeRounds = 3
	// rewrite changes about a tenth of Go's files, in all parts of the tree.
	rewrite           = `git grep -lz 'return nil$' -- '*.go' | xargs -0 sed -i 's|return nil$|& // Done.|'`
	fewRuns, manyRuns = 100, 1000
	runsDir           = ".local/state/baton/runs"
)

// measureLocalCommands takes the CPU time of the commands that work on a run's changes, or on many runs.
func measureLocalCommands(ctx context.Context, s settings) ([]figure, error) {
	source, err := goSource(ctx)
	if err != nil {
		return nil, err
	}
	var all []figure
	for _, measure := range []func(laptop) ([]figure, error){
		func(l laptop) ([]figure, error) { return timeChanges(ctx, l, filepath.Join(source, "net", "http")) },
		func(l laptop) ([]figure, error) { return timeChanges(ctx, l, source) },
		func(l laptop) ([]figure, error) { return timeManyRuns(ctx, l) },
	} {
		figures, err := onLaptop(s, measure)
		if err != nil {
			return nil, err
		}
		all = append(all, figures...)
	}
	return all, nil
}

// timeChanges makes a change in a repository of some files and takes it back, with Baton and then with git.
func timeChanges(ctx context.Context, l laptop, files string) (figures []figure, err error) {
	c := checkout{l.home}
	err = errors.Join(os.CopyFS(c.dir(), os.DirFS(files)), l.writeObject("edit.yaml", "Workflow", v1.WorkflowSpec{Steps: []v1.Step{{Name: "edit", Run: rewrite}}}))
	if err != nil {
		return nil, err
	}
	// $RUN is the latest run.
	shell := func(script string) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			shown, _ := os.ReadFile(filepath.Join(l.home, "shown")) // There is none before the first run.
			cmd := c.command(ctx, "sh", "-ec", script)
			if cmd.Env = append(cmd.Env, "BATON="+l.baton); runPattern.Match(shown) {
				cmd.Env = append(cmd.Env, "RUN="+string(runPattern.FindSubmatch(shown)[1]))
			}
			return cpuOf(cmd)
		}
	}
	if _, err := shell(`git init -q; git config user.name Bench; git config user.email bench@example.com; git config gc.auto 0
		git add -A; git commit -qm Begin; git repack -adq; sleep 1; git status`)(); err != nil {
		return nil, err
	}
	const byHand = rewrite + "; git add -A; git diff --cached >../patch"
	took, err := medians(changeRounds,
		shell(`"$BATON" run ../edit.yaml 2>../shown`), shell(`"$BATON" diff $RUN`), shell("git diff"),
		shell(`"$BATON" resume $RUN --from edit 2>../shown`), shell(`"$BATON" undo $RUN`), shell(`"$BATON" diff $RUN --apply`),
		shell("git stash"), shell(byHand), shell("git reset --hard"), shell("git apply ../patch"), shell("git reset --hard; sleep 1; git status"))
	if err != nil {
		return nil, err
	}
	run, diff, gitDiff, resume, undo, apply, stash, add, gitApply := took[0], took[1], took[2], took[3], took[4], took[5], took[6], took[7], took[9]
	for _, row := range []struct {
		command, against string
		ours, theirs     time.Duration
	}{
		{"run", "its command, `git add` and `git diff`", run, add},
		{"diff", "`git diff`", diff, gitDiff},
		{"diff --apply", "`git apply`", apply, gitApply},
		{"undo", "`git stash`", undo, stash},
		{"resume --from", "`git stash`, and the baseline of `run`", resume, stash + add},
	} {
		title := fmt.Sprintf("CPU time of `%s`, in %s", row.command, filepath.Base(files))
		figures = append(figures, figure{title: title, value: millis(row.ours), baseline: millis(row.theirs), against: row.against})
	}
	return figures, nil
}

// timeManyRuns reads copies of a run of 20 prompts.
func timeManyRuns(ctx context.Context, l laptop) ([]figure, error) {
	if err := errors.Join(l.write(script, map[string]any{"default": map[string]string{"text": kilobyte}}), os.Mkdir(checkout{l.home}.dir(), 0o700)); err != nil {
		return nil, err
	}
	original, err := generate(ctx, l, localSteps)
	if err != nil {
		return nil, err
	}
	baton := func(line string) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			return cpuOf(checkout{l.home}.command(ctx, l.baton, strings.Fields(line)...))
		}
	}
	var took []time.Duration
	for _, span := range [][2]int{{1, fewRuns}, {fewRuns, manyRuns}} {
		for i := span[0]; i < span[1] && err == nil; i++ {
			err = copyRun(filepath.Join(l.home, runsDir), original.run, fmt.Sprint("copy-", i))
		}
		more, timingErr := medians(clientRounds, baton("get"), baton("cost --by model"))
		if err := errors.Join(err, timingErr); err != nil {
			return nil, err
		}
		took = slices.Concat(more, took)
	}
	return []figure{
		{title: "CPU time of `get`, 1,000 local runs", value: millis(took[0]), baseline: millis(took[2]), against: "100 runs"},
		{title: "CPU time of `cost --by model`, 1,000 local runs", value: millis(took[1]), baseline: millis(took[0]), against: "`get`"},
	}, nil
}

// copyRun gives the copy a name and a UID of its own.
func copyRun(dir, from, to string) error {
	var run v1.WorkflowRun
	header, err := os.ReadFile(filepath.Join(dir, from, "run.json"))
	if err := errors.Join(err, json.Unmarshal(header, &run), os.CopyFS(filepath.Join(dir, to), os.DirFS(filepath.Join(dir, from)))); err != nil {
		return err
	}
	for _, own := range []string{from, string(run.UID)} {
		header = bytes.ReplaceAll(header, []byte(own), []byte(to))
	}
	return os.WriteFile(filepath.Join(dir, to, "run.json"), header, 0o600) //nolint:gosec,nolintlint // The folder is our own. Whether gosec sees that varies.
}
