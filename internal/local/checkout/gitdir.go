package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mirror"
)

const lfsObjects = "lfs/objects"

// commonEntries leave out the other working trees, the logs, and any merge or rebase under way.
var commonEntries = []string{"HEAD", "config", "refs", "packed-refs", "reftable", "shallow", "hooks", "info/attributes", "info/exclude", "git-crypt"}

// copyGitDir makes a git directory that needs nothing of the checkout's, and has no index.
func (c *Checkout) copyGitDir(ctx context.Context, copied git.Runner, commit string) error {
	gitDir := filepath.Join(copied.Dir, ".git")
	// A submodule's own git directory has come with its files.
	err := errors.Join(mirror.Remove(gitDir), os.MkdirAll(filepath.Join(gitDir, "info"), 0o700))
	if err != nil {
		return err
	}
	// The refs come before the objects, so that none leads to a commit that was made in between.
	if err := errors.Join(
		copyEntries(ctx, c.repo.Common, gitDir, commonEntries...),
		copyEntries(ctx, c.repo.Own, gitDir, "info/sparse-checkout"),
		c.shareObjects(ctx, gitDir),
	); err != nil {
		return err
	}
	if err := c.completeConfig(ctx, copied); err != nil {
		return err
	}
	return errors.Join(c.setHead(ctx, copied, commit), copied.Run(ctx, "update-ref", "-d", "refs/stash"))
}

// copyEntries copies what an entry links to, so that a write to the copy cannot reach the original.
func copyEntries(ctx context.Context, from, to string, names ...string) error {
	for _, name := range names {
		source, err := filepath.EvalSymlinks(filepath.Join(from, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		isLock := func(path string, _ fs.DirEntry) bool { return strings.HasSuffix(path, ".lock") }
		if err := mirror.Copy(ctx, source, filepath.Join(to, name), isLock); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checkout) setHead(ctx context.Context, copied git.Runner, commit string) error {
	if branch, err := c.git.Line(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil && commit == c.Head(ctx) {
		return copied.Run(ctx, "symbolic-ref", "HEAD", branch)
	}
	return copied.Run(ctx, "update-ref", "--no-deref", "HEAD", commit)
}

// shareObjects gives the copy hard links, which take no space and outlast the user's "git gc".
func (c *Checkout) shareObjects(ctx context.Context, gitDir string) error {
	counts, err := c.git.Line(ctx, "count-objects", "--verbose")
	if err != nil {
		return err
	}
	sources := []string{filepath.Join(c.repo.Common, "objects")}
	for line := range strings.SplitSeq(counts, "\n") {
		if dir, isAlternate := strings.CutPrefix(line, "alternate: "); isAlternate {
			if unquoted, err := strconv.Unquote(dir); err == nil {
				dir = unquoted
			}
			sources = append(sources, dir)
		}
	}
	for _, source := range sources {
		err = errors.Join(err, linkFiles(ctx, source, filepath.Join(gitDir, "objects")))
	}
	return errors.Join(err, linkFiles(ctx, filepath.Join(c.repo.Common, lfsObjects), filepath.Join(gitDir, lfsObjects)))
}

// linkFiles is for files that never change. It copies those that it cannot link, as on another disk.
func linkFiles(ctx context.Context, from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return mirror.Copy(ctx, from, to, func(path string, entry fs.DirEntry) bool {
		// Neither the alternates nor an index of several packs describe the copy.
		if entry.Name() == "info" || strings.HasPrefix(entry.Name(), "multi-pack-index") {
			return true
		}
		if !entry.Type().IsRegular() {
			return false
		}
		err := os.Link(path, to+strings.TrimPrefix(path, from))
		return err == nil || errors.Is(err, fs.ErrExist)
	})
}

// completeConfig adds the settings that the checkout has because of its place, such as an identity
// from an includeIf, and takes out those that would lead away from the copy.
func (c *Checkout) completeConfig(ctx context.Context, copied git.Runner) error {
	set := func(args ...string) error {
		// Outside the copy, since git would follow its core.worktree.
		return c.git.Run(ctx, append([]string{"config", "--file", filepath.Join(copied.Dir, ".git", "config")}, args...)...)
	}
	wanted, err := settings(ctx, c.git)
	if err != nil {
		return err
	}
	_ = set("--unset-all", "core.worktree") // It fails if there is none.
	if err := set("--replace-all", "core.bare", "false"); err != nil {
		return err
	}
	had, err := settings(ctx, copied)
	for key, values := range wanted {
		same := 0
		for same < min(len(values), len(had[key])) && values[same] == had[key][same] {
			same++
		}
		for _, value := range values[same:] {
			err = errors.Join(err, set("--add", "--", key, value))
		}
	}
	return err
}

// settings has the values of each key in order, but for those about the repository's own place.
func settings(ctx context.Context, r git.Runner) (map[string][]string, error) {
	entries, err := r.Config(ctx)
	values := map[string][]string{}
	for _, entry := range entries {
		if key := entry.Key; !slices.Contains([]string{"core.worktree", "core.bare"}, key) && !strings.HasPrefix(key, "include") {
			values[key] = append(values[key], entry.Value)
		}
	}
	return values, err
}
