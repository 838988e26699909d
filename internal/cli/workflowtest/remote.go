package workflowtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/workflow/program"
)

const defaultBranch = "main"

// remote is a repository beside a case's workspace, so that no push leaves the machine.
type remote struct {
	dir, workspace string
	path           string
	// before has a line for each branch that the case began with.
	before []string
}

// newRemote makes the workspace a repository, and gives its files to a remote as the first commit of a branch.
func newRemote(ctx context.Context, env local.Env, workspace, branch string) (*remote, error) {
	r := &remote{dir: filepath.Join(filepath.Dir(workspace), "remote.git"), workspace: workspace, path: env.Get("PATH")}
	for _, args := range [][]string{
		{"init", "--bare", "--initial-branch=" + branch, r.dir},
		{"init", "--initial-branch=" + branch},
		{"config", "user.name", "Baton"},
		{"config", "user.email", "test@baton.invalid"},
		{"remote", "add", "origin", r.dir},
	} {
		if _, err := r.git(ctx, workspace, args...); err != nil {
			return nil, err
		}
	}
	return r, r.commit(ctx, branch, "Start the test case")
}

// remoteOfEvent has the case's own files, which write makes, as the commit that the event is about.
func remoteOfEvent(ctx context.Context, env local.Env, workspace string, event *v1.Event, write func() error) (*remote, error) {
	base := cmp.Or(event.Base, defaultBranch)
	r, err := newRemote(ctx, env, workspace, base)
	if err == nil {
		err = write()
	}
	if err == nil {
		err = r.commit(ctx, cmp.Or(event.Branch, base), cmp.Or(event.Title, "Add the case's files"))
	}
	if err != nil || event.Branch == "" || event.SHA != "" {
		return r, err
	}
	head, err := r.git(ctx, workspace, "rev-parse", "HEAD")
	event.SHA = strings.TrimSpace(head)
	return r, err
}

// pushToScratch has a program push to the case's remote, which it makes if there is none. No pull request is opened.
func pushToScratch(ctx context.Context, p *program.Program, r *remote, env local.Env, workspace string) (_ *remote, err error) {
	if r == nil {
		if r, err = newRemote(ctx, env, workspace, defaultBranch); err != nil {
			return nil, fmt.Errorf("making a remote for the push: %w", err)
		}
	}
	p.Workspace = cmp.Or(p.Workspace, &v1.Workspace{})
	p.Workspace.Git = &v1.GitSource{URL: r.dir}
	for _, step := range p.Steps {
		if step.Push != nil {
			step.Push.PullRequest = nil
		}
	}
	return r, nil
}

// commit puts the workspace's files on a branch of both repositories.
func (r *remote) commit(ctx context.Context, branch, message string) (err error) {
	for _, args := range [][]string{
		{"add", "--all"},
		{"commit", "--allow-empty", "--message=" + message},
		{"branch", "--move", "--force", "--", branch},
		{"push", "origin", "HEAD:refs/heads/" + branch},
	} {
		if _, err := r.git(ctx, r.workspace, args...); err != nil {
			return err
		}
	}
	r.before, err = r.branches(ctx)
	return err
}

// branches has the commit and the name of each, sorted by name.
func (r *remote) branches(ctx context.Context) ([]string, error) {
	lines, err := r.git(ctx, r.dir, "for-each-ref", "--format=%(objectname):%(refname:lstrip=2)", "refs/heads")
	return strings.Fields(lines), err
}

// pushedBranches names those that the run has made or moved.
func (r *remote) pushedBranches(ctx context.Context) (names []string, _ error) {
	if r == nil {
		return nil, nil
	}
	now, err := r.branches(ctx)
	for _, line := range now {
		if _, name, _ := strings.Cut(line, ":"); !slices.Contains(r.before, line) {
			names = append(names, name)
		}
	}
	return names, err
}

func (r *remote) message(ctx context.Context, branch string) (string, error) {
	return r.git(ctx, r.dir, "log", "-1", "--format=%B", "refs/heads/"+branch, "--")
}

func (r *remote) file(ctx context.Context, branch, name string) (string, error) {
	return r.git(ctx, r.dir, "cat-file", "blob", "refs/heads/"+branch+":"+name)
}

func (r *remote) git(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	git := exec.CommandContext(ctx, "git", args...)
	// Of the user's environment, GIT_DIR could name their own repository, and their settings could sign or run hooks.
	git.Dir, git.Env, git.Stderr = dir, []string{"PATH=" + r.path, "GIT_CONFIG_NOSYSTEM=1"}, &stderr
	output, err := git.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), nil
}
