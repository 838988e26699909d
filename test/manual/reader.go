package manual

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// blockTimeout is there to end a hang, and says nothing of speed.
const blockTimeout = 4 * time.Minute

// Reader is a person who follows a page.
type Reader struct {
	// Home is an empty folder, in which the person starts.
	Home string
	// Baton is the program that the person has installed.
	Baton string
	// Env adds to an environment that has little more than PATH and HOME. An action may add to it.
	Env []string
	// Replace has the test's values for those that the page makes up, such as a git host's address.
	Replace map[string]string
	// Actions are what the person does outside the terminal, by the names in the blocks' "do".
	Actions map[string]func(text string) error
	// Log gets each command and what it printed.
	Log io.Writer

	shell shell
}

// Follow stops at the first block that fails.
func (r *Reader) Follow(ctx context.Context, blocks []Block) error {
	if err := r.shell.prepare(r.Home, r.Baton); err != nil {
		return err
	}
	if r.Replace == nil {
		r.Replace = map[string]string{}
	}
	for _, block := range blocks {
		if err := r.followInTime(ctx, block); err != nil {
			return fmt.Errorf("%s: %w", block.place, err)
		}
	}
	return nil
}

func (r *Reader) followInTime(ctx context.Context, block Block) error {
	ctx, cancel := context.WithTimeout(ctx, blockTimeout)
	defer cancel()
	_, repeats := block.options["eventually"]
	var last error
	timeout := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		last = r.follow(ctx, block)
		return last == nil || !repeats, nil
	})
	return cmp.Or(last, timeout)
}

func (r *Reader) follow(ctx context.Context, block Block) error {
	if name := block.options["do"]; name != "" {
		if r.Actions[name] == nil {
			return fmt.Errorf("the test has no action %q", name)
		}
		return r.Actions[name](r.replaced(block.text))
	}
	if name := block.options["file"]; name != "" {
		return r.save(name, block)
	}
	status, err := strconv.Atoi(cmp.Or(block.options["status"], "0"))
	if err != nil {
		return err
	}
	if block.language == "console" {
		return r.replay(ctx, block.text, status)
	}
	_, err = r.run(ctx, block.text, nil, status)
	return err
}

func (r *Reader) replaced(text string) string {
	for madeUp, value := range r.Replace {
		text = strings.ReplaceAll(text, madeUp, value)
	}
	return text
}

func (r *Reader) save(name string, block Block) error {
	dir, err := r.shell.dir()
	if err != nil {
		return err
	}
	path, text := filepath.Join(dir, name), r.replaced(block.text)
	if block.language == "diff" {
		old, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if text, err = patched(string(old), text); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)) //nolint:gosec // It is in the reader's home.
}

// patched applies one hunk, which has no header.
func patched(text, hunk string) (string, error) {
	var before, after strings.Builder
	for line := range strings.Lines(hunk) {
		content := cmp.Or(line[1:], "\n")
		if line[0] != '+' {
			before.WriteString(content)
		}
		if line[0] != '-' {
			after.WriteString(content)
		}
	}
	if count := strings.Count(text, before.String()); count != 1 {
		return "", fmt.Errorf("the diff fits %d places of:\n%s", count, text)
	}
	return strings.Replace(text, before.String(), after.String(), 1), nil
}

var (
	prompt = regexp.MustCompile(`(?m)^\$ `)
	// A command ends at the first line that has no backslash at its end.
	commandAndOutput = regexp.MustCompile(`^((?:.*\\\n)*.*)\n((?s).*)`)
)

// replay runs the commands of a console block.
func (r *Reader) replay(ctx context.Context, text string, lastStatus int) error {
	exchanges := prompt.Split(text, -1)
	if len(exchanges) < 2 || exchanges[0] != "" {
		return errors.New(`the block does not start with "$ "`)
	}
	for i := 1; i < len(exchanges); i++ {
		status := 0
		if i == len(exchanges)-1 {
			status = lastStatus
		}
		parts := commandAndOutput.FindStringSubmatch(exchanges[i])
		command, shown := parts[1], r.replaced(parts[2])
		printed, err := r.run(ctx, command, answersIn(shown), status)
		if err != nil {
			return err
		}
		if err := r.Compare(shown, printed); err != nil {
			return fmt.Errorf("$ %s\n%w", command, err)
		}
	}
	return nil
}

// Compare fails unless a text is what the page shows.
func (r *Reader) Compare(shown, text string) error {
	if !matches(shown, text, r.Replace) {
		return fmt.Errorf("got:\n%s\nbut the page shows:\n%s", text, shown)
	}
	return nil
}

func (r *Reader) run(ctx context.Context, command string, answers []string, wantStatus int) (string, error) {
	command = r.replaced(command)
	printed, status, err := r.shell.run(ctx, command, r.Env, answers)
	fmt.Fprintf(r.Log, "$ %s\n%s", strings.TrimSpace(command), printed)
	if err == nil && status != wantStatus {
		err = fmt.Errorf("it ended with status %d, not %d", status, wantStatus)
	}
	if err != nil {
		return "", fmt.Errorf("$ %s\n%s\n%w", command, printed, err)
	}
	return printed, nil
}
