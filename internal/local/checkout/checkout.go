// Package checkout makes private copies of a user's checkout, which it only ever reads.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/snapshot"
)

// Checkout is the repository around a directory, or that directory alone.
type Checkout struct {
	// Top is an absolute path without links, and Subdir leads from there to the directory.
	Top, Subdir string
	// repo is nil outside a repository.
	repo *git.Repository
	git  git.Runner
}

// Find looks for the repository around a directory. One that ignores the directory does not count.
func Find(ctx context.Context, dir string, env proc.Env) (*Checkout, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	// Without optional locks, "git status" does not write the index.
	r := git.New(dir, env).With("GIT_OPTIONAL_LOCKS=0", "GIT_LFS_SKIP_SMUDGE=1")
	repo, err := r.Locate(ctx)
	if err != nil {
		if err := checkNoRepository(dir, env, err); err != nil {
			return nil, err
		}
	}
	if err != nil || (repo.Top != dir && r.Run(ctx, "check-ignore", "--quiet", dir) == nil) {
		return &Checkout{Top: dir, git: r}, ctx.Err()
	}
	subdir, err := filepath.Rel(repo.Top, dir)
	return &Checkout{Top: repo.Top, Subdir: subdir, repo: &repo, git: r.In(repo.Top)}, err
}

// checkNoRepository keeps a repository that git has failed to read from passing for a plain directory.
func checkNoRepository(dir string, env proc.Env, failure error) error {
	top := snapshot.FindRoot(dir, snapshot.Options{Getenv: env.Get})
	if !hasGitDir(top) {
		return nil
	}
	if _, err := env.Find("git"); err != nil {
		return fmt.Errorf("a private copy of the repository in %s needs git, which is not in PATH", top)
	}
	return fmt.Errorf("reading the repository in %s: %w", top, failure)
}

func hasGitDir(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// IsRepository is false for a plain directory.
func (c *Checkout) IsRepository() bool { return c.repo != nil }

// Uncommitted lists what differs from HEAD, from the top. A nested repository is one entry.
func (c *Checkout) Uncommitted(ctx context.Context) ([]string, error) {
	if c.repo == nil {
		return nil, nil
	}
	entries, err := c.git.Names(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
	for i, entry := range entries {
		entries[i] = entry[len("XY "):]
	}
	if err != nil {
		return nil, fmt.Errorf("looking for uncommitted changes: %w", err)
	}
	return entries, nil
}

// Head is empty before the first commit.
func (c *Checkout) Head(ctx context.Context) string {
	commit, _ := c.git.Line(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	return commit
}

// Remotes lists the addresses of the repository's remotes.
func (c *Checkout) Remotes(ctx context.Context) (addresses []string, err error) {
	if c.repo == nil {
		return nil, nil
	}
	config, err := settings(ctx, c.git)
	for key, urls := range config {
		if strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".url") {
			addresses = append(addresses, urls...)
		}
	}
	return addresses, err
}

// submodule is one that has been checked out.
type submodule struct {
	*Checkout
	// path is from the top of the repository around it, and commit is what that one has recorded.
	path, commit string
}

// submodules finds the checkout's counterparts of the gitlinks in an index.
func (c *Checkout) submodules(ctx context.Context, index git.Runner) (found []submodule, err error) {
	entries, err := index.Names(ctx, "ls-files", "--stage", "-z")
	for _, entry := range entries {
		rest, isGitlink := strings.CutPrefix(entry, "160000 ")
		if !isGitlink {
			continue
		}
		commit, _, _ := strings.Cut(rest, " ")
		_, path, _ := strings.Cut(rest, "\t")
		dir := filepath.Join(c.Top, path)
		// A conflict lists a path more than once.
		if !hasGitDir(dir) || (len(found) > 0 && found[len(found)-1].path == path) {
			continue
		}
		inner, failure := Find(ctx, dir, c.git.Env)
		if err = errors.Join(err, failure); failure == nil && inner.Top == dir {
			found = append(found, submodule{inner, path, commit})
		}
	}
	return found, err
}
