package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/tools"
	"baton.dev/baton/internal/agent/workspace"
)

const (
	searchRounds = 3
	heldSecrets  = 5
)

var searches = []struct{ kind, pattern string }{
	{"a literal", `ErrUnexpectedEOF`},
	{"a literal with no match", `no such sentence`},
	{"a literal with many matches", `return nil`},
	{"any case", `(?i)deadline`},
	{"alternatives", `TODO|FIXME|XXX|HACK`},
	{"alternatives in any case", `(?i)timeout|retry|backoff`},
	{"a pattern with a literal", `func \(\w+ \*?\w+\) Close\(`},
	{"a pattern without one", `\b[A-Z][a-z]+[A-Z]\w{28,}\b`},
}

func goSource(ctx context.Context) (dir string, err error) {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	return filepath.Join(string(bytes.TrimSpace(root)), "src"), err
}

// measureGrep times the agent's tools beside ripgrep, on Go's own source or on the folders in TREES. A
// tool's result has no limit here, so that both do all the work.
func measureGrep(ctx context.Context, _ settings) (all []figure, err error) {
	trees := filepath.SplitList(os.Getenv("TREES"))
	if len(trees) == 0 {
		source, err := goSource(ctx)
		if err != nil {
			return nil, err
		}
		trees = []string{source, filepath.Join(source, "net", "http")}
	}
	for _, tree := range trees {
		figures, err := measureTools(ctx, tree)
		if err != nil {
			return nil, err
		}
		all = append(all, figures...)
	}
	return all, nil
}

// toolTrial is a call of a tool, and a command that does the same.
type toolTrial struct {
	title   string
	tool    v1.Tool
	input   map[string]any
	command []string
}

func measureTools(ctx context.Context, tree string) (figures []figure, err error) {
	place, err := workspace.Open(tree, ".", nil)
	if err != nil {
		return nil, err
	}
	defer place.Root.Close()
	secrets := &mask.Masker{}
	for range heldSecrets {
		secrets.Add(mask.Secret{Name: "KEY", Value: rand.Text()})
	}
	ripgrep := []string{"rg", "--no-config", "--hidden", "--no-require-git", "--no-ignore-parent", "--no-ignore-global", "--glob=!.git"}
	trials := []toolTrial{{"`glob`", v1.ToolGlob, map[string]any{"pattern": "*_test.go"}, slices.Concat(ripgrep, []string{"--files", "--glob=*_test.go"})}}
	for _, s := range searches {
		command := slices.Concat(ripgrep, []string{"--line-number", "--no-unicode", s.pattern, "."})
		trials = append(trials, toolTrial{"`grep`, " + s.kind, v1.ToolGrep, map[string]any{"pattern": s.pattern}, command})
	}
	for _, t := range trials {
		took, err := medians(searchRounds, t.baseline(ctx, tree), t.call(ctx, place, nil), t.call(ctx, place, secrets))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.title, err)
		}
		row := figure{title: t.title + ", in " + filepath.Base(tree), value: millis(took[1]), baseline: millis(took[0]), against: "ripgrep", goal: atMost(2)}
		if figures = append(figures, row); t.tool == v1.ToolGrep {
			row.title, row.value = "The same with secrets to mask", millis(took[2])
			figures = append(figures, row)
		}
	}
	return figures, nil
}

func (t toolTrial) call(ctx context.Context, place *workspace.Place, secrets *mask.Masker) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		input, err := json.Marshal(t.input)
		if err != nil {
			return 0, err
		}
		place.Secrets = secrets
		before := cpuTime()
		_, err = tools.Builtin([]v1.Tool{t.tool}, place, math.MaxInt)[0].Run(ctx, input)
		return cpuTime() - before, err
	}
}

func (t toolTrial) baseline(ctx context.Context, tree string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		cmd := exec.CommandContext(ctx, t.command[0], t.command[1:]...)
		cmd.Dir, cmd.Stdout = tree, new(strings.Builder)
		const nothingFound = 1
		if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != nothingFound {
			return 0, err
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
	}
}
