// Package git fills a workspace from a repository and publishes it, with the git program.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/clip"
)

// The identity of commits that Baton makes.
const (
	Name  = "Baton"
	Email = "baton@baton.dev"
)

const maxErrorText = 800

var baseArgs = []string{
	"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	// Plain files, which any role can write, could else pass for a repository with settings of its own.
	"-c", "safe.bareRepository=explicit",
}

// Configure adds git settings to an environment, after any that it holds already.
func Configure(env proc.Env, settings map[string]string) proc.Env {
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	for key, value := range settings {
		env = env.With(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return env.With("GIT_CONFIG_COUNT=" + strconv.Itoa(count))
}

// Runner runs git in one place, without hooks, prompts or background work.
type Runner struct {
	Dir string
	Env proc.Env
	// Secrets are masked in what git and its hooks say.
	Secrets *mask.Masker
	// credentials are left out of git's errors however short they are, or git has cut them.
	credentials []string
	// relay, if it is set, stands in for the address relayed.
	relay   Relay
	relayed string
}

// Unpinned drops the variables that tie git to one repository, as it is inside a git hook.
func Unpinned(env proc.Env) proc.Env {
	return env.Without("GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=", "GIT_COMMON_DIR=", "GIT_OBJECT_DIRECTORY=")
}

// New returns a runner whose repository is the one around dir.
func New(dir string, env proc.Env) Runner { return Runner{Dir: dir, Env: Unpinned(env)} }

// With returns a runner with further variables.
func (r Runner) With(entries ...string) Runner {
	r.Env = r.Env.With(entries...)
	return r
}

// In returns a runner for another directory.
func (r Runner) In(dir string) Runner {
	r.Dir = dir
	return r
}

// Feed runs a command with the given input, and returns its output as it is.
func (r Runner) Feed(ctx context.Context, input string, args ...string) (out string, err error) {
	if r.relay == nil {
		return r.feedOnce(ctx, input, args)
	}
	err = r.relay.Retry(ctx, func() (err error) {
		out, err = r.feedOnce(ctx, input, args)
		return err
	})
	return out, err
}

func (r Runner) feedOnce(ctx context.Context, input string, args []string) (string, error) {
	var stdout, stderr bytes.Buffer
	command := proc.Command{
		Args: slices.Concat(baseArgs, args),
		Dir:  r.Dir, Env: r.Env.With("GIT_TERMINAL_PROMPT=0", "LC_ALL=C"),
		Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr,
	}
	err := command.Run(ctx)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		message := stderr.String()
		if r.relay != nil {
			message = strings.ReplaceAll(message, r.relay.URL(), r.relayed)
		}
		for _, secret := range r.credentials {
			message = clip.Redact(message, secret)
		}
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(clip.Line(r.Secrets.String(message), maxErrorText), exit.Error()))
	}
	return stdout.String(), err
}

// Line runs a command and returns its output without the last line end.
func (r Runner) Line(ctx context.Context, args ...string) (string, error) {
	out, err := r.Feed(ctx, "", args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Run runs a command for its effect.
func (r Runner) Run(ctx context.Context, args ...string) error {
	_, err := r.Feed(ctx, "", args...)
	return err
}

// Names runs a command that was asked for -z output, and splits that.
func (r Runner) Names(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Feed(ctx, "", args...)
	return splitNames(out), err
}

func splitNames(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == 0 })
}

// Isolated returns a runner that reads none of the user's own settings.
func (r Runner) Isolated() Runner {
	return r.With("GIT_CONFIG_GLOBAL=/dev/null", "HOME=/dev/null", "XDG_CONFIG_HOME=/dev/null")
}
