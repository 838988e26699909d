package checkout

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/snapshot"
)

// redirect has the copy's links and Python environments lead to the copy. It returns the files that still
// name the checkout.
func (c *Checkout) redirect(ctx context.Context, to string, repositories []git.Runner) (remaining []string, err error) {
	redirector := &mirror.Redirector{From: c.Top, To: to, Keep: func(path string) bool {
		// A push must not publish the copy's path.
		ignored, _ := snapshot.Ignores(to, path, snapshot.Options{Getenv: c.git.Env.Get})
		return c.repo != nil && !ignored
	}}
	err = filepath.WalkDir(to, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == to {
			return err
		}
		if path != filepath.Join(to, ".git") {
			redirector.Note(c.Top+strings.TrimPrefix(path, to), entry)
		}
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	done, err := redirector.Redirect()
	if err != nil || len(done.Links) == 0 {
		return done.Remaining, err
	}
	originals := map[string]string{}
	for name, link := range done.Links {
		originals[filepath.Join(to, name)] = link.Original
	}
	for _, repository := range repositories {
		if err := keepOriginals(ctx, repository, originals); err != nil {
			return nil, err
		}
	}
	return done.Remaining, nil
}

// keepOriginals has the index hold the links as they were, so that no diff or commit names the copy.
func keepOriginals(ctx context.Context, repository git.Runner, originals map[string]string) error {
	names, err := repository.Names(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for _, name := range names {
		target, changed := originals[filepath.Join(repository.Dir, name)]
		if !changed {
			continue
		}
		blob, err := repository.Feed(ctx, target, "hash-object", "-w", "--stdin")
		if err != nil {
			return err
		}
		if err := repository.Run(ctx, "update-index", "--add", "--cacheinfo", "120000,"+strings.TrimSpace(blob)+","+name); err != nil {
			return err
		}
		if err := repository.Run(ctx, "update-index", "--skip-worktree", "--", name); err != nil {
			return err
		}
	}
	return nil
}
