package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mirror"
)

// CopyOptions say what a copy holds.
type CopyOptions struct {
	// IncludeChanges brings uncommitted changes along.
	IncludeChanges bool
	// Exclude is a directory that stays out, such as the one that holds the copy.
	Exclude string
}

// Copy makes a repository of its own at the same HEAD, with the ignored files and the submodules. The
// path to has no links. Links into the checkout lead to the copy, and other files that name the
// checkout are returned.
//
// The files are copied and not checked out, so that those of a filter such as LFS need no network.
func (c *Checkout) Copy(ctx context.Context, to string, options CopyOptions) (remaining []string, err error) {
	var repositories []git.Runner
	err = c.copyFiles(ctx, to, options)
	if err == nil && c.repo != nil {
		repositories, err = c.copyRepository(ctx, to, c.Head(ctx), options)
	}
	if err == nil {
		remaining, err = c.redirect(ctx, to, repositories)
	}
	if err != nil {
		return nil, fmt.Errorf("copying %s: %w", c.Top, err)
	}
	return remaining, os.MkdirAll(filepath.Join(to, c.Subdir), 0o700)
}

func (c *Checkout) copyFiles(ctx context.Context, to string, options CopyOptions) error {
	left := sets.New(options.Exclude, filepath.Join(c.Top, ".git"))
	if c.repo != nil && !options.IncludeChanges {
		untracked, err := c.git.Names(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		if err != nil {
			return err
		}
		for _, name := range untracked {
			left.Insert(filepath.Join(c.Top, name))
		}
	}
	return mirror.Copy(ctx, c.Top, to, func(path string, entry fs.DirEntry) bool {
		// A .git that is no directory would lead a step's git back to the user's repository.
		return left.Has(path) || (entry.Name() == ".git" && !entry.IsDir())
	})
}

// copyRepository makes the copied files a working tree at a commit, and each submodule in it too. It
// returns all of those.
func (c *Checkout) copyRepository(ctx context.Context, to, commit string, options CopyOptions) (all []git.Runner, err error) {
	copied := c.git.In(to)
	if err := c.copyGitDir(ctx, copied, commit); err != nil {
		return nil, err
	}
	if options.IncludeChanges {
		err = c.copyIndex(ctx, copied)
	} else {
		err = resetToHead(ctx, copied, commit)
	}
	if err != nil {
		return nil, err
	}
	submodules, err := c.submodules(ctx, copied)
	if err != nil {
		return nil, err
	}
	for _, inner := range submodules {
		// A submodule that has not been updated may lack the commit.
		if options.IncludeChanges || inner.git.Run(ctx, "cat-file", "-e", inner.commit) != nil {
			inner.commit = inner.Head(ctx)
		}
		nested, err := inner.copyRepository(ctx, filepath.Join(to, inner.path), inner.commit, options)
		if err != nil {
			return nil, err
		}
		all = append(all, nested...)
	}
	return append(all, copied), nil
}

func (c *Checkout) copyIndex(ctx context.Context, copied git.Runner) error {
	shared, _ := fs.Glob(os.DirFS(c.repo.Own), "sharedindex.*") // The pattern is well formed.
	if err := copyEntries(ctx, c.repo.Own, filepath.Join(copied.Dir, ".git"), append(shared, "index")...); err != nil {
		return err
	}
	return refresh(ctx, copied)
}

// refresh has the index note the files that are unchanged, so that nobody reads them again.
func refresh(ctx context.Context, copied git.Runner) error {
	return copied.Run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
}

// resetToHead starts from a new index, since the user's may hide changes, as with assume-unchanged.
func resetToHead(ctx context.Context, copied git.Runner, commit string) error {
	if commit != "" {
		if err := copied.Run(ctx, "read-tree", commit); err != nil {
			return err
		}
		if err := refresh(ctx, copied); err != nil {
			return err
		}
		if err := restoreFiles(ctx, copied); err != nil {
			return err
		}
	}
	return removeUntracked(ctx, copied)
}

func restoreFiles(ctx context.Context, copied git.Runner) error {
	changed, err := copied.Names(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
	if err != nil || len(changed) == 0 {
		return err
	}
	if err := copied.Run(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules"); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(copied.Dir, ".git", lfsObjects)); err == nil {
		_ = copied.Run(ctx, "lfs", "checkout") // It downloads nothing. A file that it cannot fill in stays a pointer.
	}
	return nil
}

// removeUntracked repeats itself, since an untracked .gitignore hides files only until it is gone.
func removeUntracked(ctx context.Context, copied git.Runner) error {
	for {
		names, err := copied.Names(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		for _, name := range names {
			err = errors.Join(err, mirror.Remove(filepath.Join(copied.Dir, name)))
		}
		isRules := func(name string) bool { return strings.HasSuffix("/"+name, "/.gitignore") }
		if err != nil || !slices.ContainsFunc(names, isRules) {
			return err
		}
	}
}
