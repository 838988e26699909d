package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/formats"
)

const (
	shortFile, longFile = 100, 500
	corpusRounds        = 3
	sizeRounds          = 21
	script              = "script.yaml"
)

// The first two commands take a file, and the others a run.
var commands = []string{"validate", "convert", "get", "logs"}

var runPattern = regexp.MustCompile(`· run (\S+)`)

// subject is a workflow file and a run of it, which may be empty.
type subject struct{ file, run string }

func (s subject) argumentOf(command string) string {
	if slices.Index(commands, command) < 2 {
		return s.file
	}
	return s.run
}

// measureCommands times the commands that read a file or a run.
func measureCommands(ctx context.Context, s settings) ([]figure, error) {
	return onLaptop(s, func(l laptop) (figures []figure, err error) {
		if err := l.write(script, map[string]any{"default": map[string]string{"text": kilobyte}}); err != nil {
			return nil, err
		}
		corpus, corpusErr := readCorpus(ctx, l, s.corpus)
		short, shortErr := generate(ctx, l, shortFile)
		long, longErr := generate(ctx, l, longFile)
		if err := errors.Join(corpusErr, shortErr, longErr); err != nil {
			return nil, err
		}
		for _, command := range commands {
			slowest, slowestErr := slowestOf(ctx, l, command, corpus)
			growth, growthErr := growthOf(ctx, l, command, short, long)
			if err := errors.Join(slowestErr, growthErr); err != nil {
				return nil, err
			}
			figures = append(figures, slowest, growth)
		}
		return figures, nil
	})
}

func slowestOf(ctx context.Context, l laptop, command string, corpus []subject) (figure, error) {
	var starts, times samples
	for _, s := range corpus {
		if argument := s.argumentOf(command); argument != "" {
			took, err := medians(corpusRounds, l.trial(ctx, "version"), l.trial(ctx, command, argument))
			if err != nil {
				return figure{}, err
			}
			starts, times = append(starts, took[0]), append(times, took[1])
		}
	}
	if len(times) == 0 {
		return figure{}, fmt.Errorf("the corpus has nothing for %s", command)
	}
	return figure{
		title: fmt.Sprintf("`%s`, the slowest of %d corpus files", command, len(times)),
		value: millis(slices.Max(times)), baseline: millis(starts.median()), against: batonVersion, goal: atMost(2),
	}, nil
}

// growthOf leaves out the start of the process, which would hide a cost that grows.
func growthOf(ctx context.Context, l laptop, command string, short, long subject) (figure, error) {
	took, err := medians(sizeRounds, l.trial(ctx, "version"), l.trial(ctx, command, short.argumentOf(command)), l.trial(ctx, command, long.argumentOf(command)))
	if err != nil {
		return figure{}, err
	}
	return figure{
		title: fmt.Sprintf("`%s`, %d steps, without the start", command, longFile), value: millis(took[2] - took[0]),
		baseline: millis(max(took[1]-took[0], time.Microsecond)), against: fmt.Sprint(shortFile, " steps"), goal: atMost(1.2 * longFile / shortFile),
	}, nil
}

// readCorpus finds the files that are valid unchanged, and runs those that only call models.
func readCorpus(ctx context.Context, l laptop, dir string) (corpus []subject, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		document, problems := formats.Load(path, formats.Options{})
		if problems.HasErrors() {
			return nil
		}
		if _, err := l.run(ctx, "validate", path); err != nil {
			log.Println("leaving out", entry.Name(), "which is not valid unchanged")
			return ctx.Err()
		}
		found := subject{file: path}
		if onlyPrompts(document.Spec.Steps) {
			found.run = runScripted(ctx, l, path)
		}
		corpus = append(corpus, found)
		return nil
	})
	return corpus, err
}

func onlyPrompts(steps []v1.Step) bool {
	return !slices.ContainsFunc(steps, func(step v1.Step) bool { return step.Run != "" || step.Push != nil || !onlyPrompts(step.Steps) })
}

// runScripted returns the name of a run, if one began. A run that failed is as good to read as any.
func runScripted(ctx context.Context, l laptop, file string) string {
	shown, _ := l.run(ctx, "run", file, "--script", script, "--yes", "Begin.")
	if match := runPattern.FindStringSubmatch(shown); match != nil {
		return match[1]
	}
	return ""
}

// generate writes and runs a chain.
func generate(ctx context.Context, l laptop, length int) (subject, error) {
	file := fmt.Sprintf("chain-%d.yaml", length)
	if err := l.writeObject(file, "Workflow", v1.WorkflowSpec{Steps: conditionalChainOf(length)}); err != nil {
		return subject{}, err
	}
	shown, err := l.run(ctx, "run", file, "--script", script, "Begin.")
	if err != nil {
		return subject{}, err
	}
	return subject{file, runPattern.FindStringSubmatch(shown)[1]}, nil
}
