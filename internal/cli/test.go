package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/cli/workflowtest"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/trigger"
)

type testCommand struct {
	con     console
	host    local.Host
	only    *regexp.Regexp
	timeout time.Duration
	keep    bool

	passed, failed int
}

func newTestCommand(con console, host local.Host) *cobra.Command {
	t := &testCommand{con: con, host: host}
	cmd := &cobra.Command{
		Use:   "test [FILE|DIRECTORY...]",
		Short: "Test workflows with scripted models",
		Long: "Run the cases of test files, or of every *" + workflowtest.Suffix + " in and below a directory.\n" +
			"Each case runs in a scratch directory, with real commands and tools and a scripted model.",
		RunE: action(t.run),
	}
	cmd.Flags().Func("run", "run only the cases whose names match this `pattern`", func(pattern string) (err error) {
		t.only, err = regexp.Compile(pattern)
		return err
	})
	cmd.Flags().DurationVar(&t.timeout, "timeout", 5*time.Minute, "fail a case that takes longer")
	cmd.Flags().BoolVar(&t.keep, "keep", false, "keep the scratch directory of a case that fails")
	return cmd
}

func (t *testCommand) run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		args = []string{"."}
	}
	paths, err := findTests(args)
	if err != nil {
		return usageError{err}
	}
	var invalid error
	for _, path := range paths {
		if err := t.testFile(ctx, path); errors.As(err, new(*client.InvalidError)) {
			t.con.printError(err)
			invalid = exitInvalid
		} else if err != nil {
			return err
		}
	}
	if invalid == nil && t.passed+t.failed == 0 {
		return usagef("no cases were found; a test file's name ends in %s", workflowtest.Suffix)
	}
	t.con.out.Say("\n%d passed, %d failed · models were scripted", t.passed, t.failed)
	if invalid == nil && t.failed > 0 {
		return exitFailed
	}
	return invalid
}

func findTests(roots []string) (paths []string, err error) {
	for _, root := range roots {
		err = errors.Join(err, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && path != root && (entry.Name() == ".git" || entry.Name() == "node_modules"):
				return fs.SkipDir
			case !entry.IsDir() && (path == root || strings.HasSuffix(path, workflowtest.Suffix)):
				paths = append(paths, path)
			}
			return nil
		}))
	}
	return paths, err
}

func (t *testCommand) testFile(ctx context.Context, path string) error {
	file, problems := workflowtest.Load(path)
	if err := t.con.check(problems); err != nil {
		return err
	}
	source := newSourceFlags(t.host.Env)
	source.config, source.roleDirs = file.Config, file.Roles
	w, err := source.load(file.Workflow)
	if err != nil {
		return err
	}
	if _, problems := w.Compile(compile.Options{}); problems.HasErrors() {
		return t.con.check(problems)
	}
	suite := workflowtest.Suite{File: file, Host: t.host, Compile: w.Compile}
	suite.Triggers, _ = trigger.Compile(w.Spec) // They have just been checked.
	if suite.Setup, err = w.LocalSetup(local.Setup{Config: file.Config}); err != nil {
		return err
	}
	t.con.out.Lines(t.con.out.Paint(term.Bold, term.Escape(path)))
	for i := range file.Cases {
		if c := &file.Cases[i]; t.only == nil || t.only.MatchString(c.Name) {
			if err := t.testCase(ctx, suite, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *testCommand) testCase(ctx context.Context, suite workflowtest.Suite, c *workflowtest.Case) error {
	scratch, err := os.MkdirTemp(t.host.Env.Get("TMPDIR"), "baton-test-")
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, t.timeout, fmt.Errorf("the case took longer than %s", t.timeout))
	defer cancel()
	began := t.con.now()
	result := suite.Run(limited, c, scratch)
	if ctx.Err() != nil {
		return errors.Join(ctx.Err(), mirror.Remove(scratch))
	}
	t.con.out.Lines(display.TestCase(t.con.out, c.Name, t.con.now().Sub(began), result.Spend, result.Failures)...)
	if len(result.Failures) == 0 {
		t.passed++
	} else {
		t.failed++
	}
	if len(result.Failures) > 0 && t.keep {
		t.con.out.Say("    kept in %s", scratch)
		return nil
	}
	if err := mirror.Remove(scratch); err != nil {
		t.con.warn("%v", err)
	}
	return nil
}
