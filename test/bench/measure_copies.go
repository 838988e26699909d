package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	copies        = 8
	copiedFiles   = 10_000
	copiedCommits = 1000
	copyRounds    = 3
	plainCopy     = "`cp -a` and `rm -rf`"
)

// measureCopies compares all the CPU time of a run of Scratch steps with that of plain copies. Each
// side does the same work in each copy, and removes it.
func measureCopies(ctx context.Context, s settings) ([]figure, error) {
	return onLaptop(s, func(l laptop) (figures []figure, err error) {
		c := checkout{l.home}
		if err := errors.Join(c.create(ctx, copiedFiles), c.addHistory(ctx)); err != nil {
			return nil, err
		}
		for _, kind := range []struct {
			title, work string
			atOnce      bool
		}{
			{"CPU time of 8 `Scratch` copies of 10,000 files, at once", "true", true},
			{"The same, with `git diff` in each", "git diff", true},
			{"The same, one after another, with a new file in each", "echo new >new", false},
		} {
			steps := make([]v1.Step, copies)
			for i := range steps {
				steps[i] = v1.Step{Name: fmt.Sprint("step", i), Run: kind.work, Isolation: v1.IsolationScratch}
			}
			separator := ";"
			if kind.atOnce {
				steps, separator = []v1.Step{{Name: "all", Parallel: &v1.Concurrency{}, Steps: steps}}, "&"
			}
			if err := l.writeObject("copies.yaml", "Workflow", v1.WorkflowSpec{Steps: steps}); err != nil {
				return nil, err
			}
			plain := fmt.Sprintf("for i in $(seq %d); do (cp -a . ../$i; cd ../$i; %s; rm -rf ../$i)%s done; wait", copies, kind.work, separator)
			times, err := medians(copyRounds,
				func() (time.Duration, error) {
					return cpuOf(c.command(ctx, l.baton, "run", filepath.Join(l.home, "copies.yaml")))
				},
				func() (time.Duration, error) { return cpuOf(c.command(ctx, "sh", "-ec", plain)) })
			if err != nil {
				return nil, err
			}
			figures = append(figures, figure{title: kind.title, value: seconds(times[0]), baseline: seconds(times[1]), against: plainCopy, goal: atMost(0.5)})
		}
		return figures, nil
	})
}

// addHistory makes commits that each rewrite ten files.
func (c checkout) addHistory(ctx context.Context) error {
	var commits bytes.Buffer
	commits.WriteString("reset refs/heads/main\nfrom refs/heads/main^0\n")
	for n := range copiedCommits {
		fmt.Fprintf(&commits, "commit refs/heads/main\ncommitter Bench <bench@example.com> %d +0000\ndata 0\n", n)
		for i := range 10 {
			text := bytes.Repeat(fmt.Appendf(nil, "// Line %d of the commit %d.\n", i, n), 40)
			fmt.Fprintf(&commits, "M 644 inline %s\ndata %d\n%s\n", sourcePath((n*97+i)%copiedFiles), len(text), text)
		}
	}
	cmd := c.command(ctx, "sh", "-ec", "git fast-import --quiet; git reset -q --hard; sleep 1; git status >/dev/null")
	cmd.Stdin = &commits
	return cmd.Run()
}

// cpuOf counts a command and all the processes that it has waited for.
func cpuOf(cmd *exec.Cmd) (time.Duration, error) {
	cmd.Stderr = nil
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}
