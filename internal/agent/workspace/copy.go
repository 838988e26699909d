package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/object"
)

// envCeilings lists the folders in which git does not look for a repository.
const envCeilings = "GIT_CEILING_DIRECTORIES"

// Copy is a private copy of a workspace, with its uncommitted and its ignored files.
type Copy struct {
	// Dir is the copy's counterpart of the workspace.
	Dir string
	// Env is for the programs that work in the copy. It keeps their git from any other repository.
	Env proc.Env

	// source is the workspace, and sourceTop the top of its repository or else the same.
	source, sourceTop, top string
	// temp is the caller's directory, and files is the record of what has been copied.
	temp        string
	files       mirror.Entry
	options     CopyOptions
	redirection mirror.Redirection
	// store holds the snapshots, out of the step's sight.
	store   *snapshot.Store
	before  object.ID
	changes []object.Change
	// watcher finds the changes for Edits, and edited has the files that it has named.
	watcher *snapshot.Watcher
	edited  map[string]bool
	// stashed is the mark of the stash that Edits has reported.
	stashed string
}

// CopyOptions say how a copy is made.
type CopyOptions struct {
	// Omit has folders that stay out.
	Omit []string
	// Idle, if set, is the folder in which released copies wait to be brought up to date.
	Idle string
	// Watch prepares for Edits and Redo.
	Watch bool
}

// NewCopy copies a workspace into an empty directory that the caller
// removes. If the workspace is in a repository, the copy is in one with the same HEAD, index and branches.
func NewCopy(ctx context.Context, source, temp string, env proc.Env, options CopyOptions) (*Copy, error) {
	parent := filepath.Join(temp, "copy")
	c := &Copy{source: source, temp: temp, options: options, sourceTop: snapshot.FindRoot(source, snapshot.Options{Getenv: env.Get})}
	c.top = filepath.Join(parent, filepath.Base(c.sourceTop))
	c.Dir = filepath.Join(c.top, strings.TrimPrefix(source, c.sourceTop))
	c.Env = git.Unpinned(env).With(envCeilings + "=" + strings.TrimSuffix(parent+":"+env.Get(envCeilings), ":"))
	if err := c.fill(ctx, append(options.Omit, temp, filepath.Join(source, ".git"), filepath.Join(source, protocol.StoresDir))); err != nil {
		return nil, fmt.Errorf("copying the workspace: %w", err)
	}
	var err error
	if c.store, err = snapshot.Open(filepath.Join(temp, "store"), c.Dir, snapshot.Options{Getenv: c.Env.Get, Unlimited: true, ReadSkipped: true}); err != nil {
		return nil, err
	}
	if options.Watch {
		c.edited, c.stashed = map[string]bool{}, c.stashMark()
		c.before, c.watcher, err = c.store.Watch(ctx)
	} else {
		c.before, err = c.store.Take(ctx)
	}
	return c, err
}

// StoreDir is the folder of the copy's own snapshots.
func (c *Copy) StoreDir() string { return c.store.Dir() }

// Unredirected names the files of the copy that still lead to the workspace.
func (c *Copy) Unredirected() []string { return c.redirection.Remaining }

func (c *Copy) fill(ctx context.Context, omit []string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(c.Dir), 0o700), c.takeIdle()); err != nil {
		return err
	}
	// The lock keeps out a merge that is half applied.
	unlock, err := lock(ctx, c.source, syscall.LOCK_SH)
	if err != nil {
		return err
	}
	defer unlock()
	if err := errors.Join(Recover(ctx, c.source, c.Env), os.MkdirAll(c.Dir, 0o700)); err != nil {
		return err
	}
	paths := &mirror.Redirector{From: c.source, To: c.Dir}
	options := mirror.Options{Skip: func(path string, entry fs.DirEntry) bool {
		if slices.Contains(omit, path) {
			return true
		}
		if path != c.source {
			paths.Note(path, entry)
		}
		return false
	}}
	repo, inRepository := gitdir.At(c.sourceTop)
	format := repo.Settings(c.sourceTop, c.Env.Get).Format
	if inRepository {
		paths.Others = map[string]string{filepath.Join(repo.Dir, "modules"): filepath.Join(c.top, ".git/modules")}
		options.Sum = c.hashTracked(repo.Dir, format)
	}
	if err := c.files.Update(ctx, c.source, c.Dir, options); err != nil {
		return err
	}
	if inRepository {
		if err := errors.Join(c.copyRepository(ctx, repo), c.refreshIndex(filepath.Join(c.top, ".git"), format)); err != nil {
			return err
		}
	}
	if c.redirection, err = paths.Redirect(); err != nil {
		return err
	}
	if c.Env = c.Env.With(paths.Variables(c.Env.Get)...); !inRepository {
		return nil
	}
	return c.hideDifferences(ctx)
}

func (c *Copy) copyRepository(ctx context.Context, repo gitdir.Repository) error {
	original, gitDir := git.Repository{Top: c.sourceTop, Own: repo.Dir, Common: repo.Common}, filepath.Join(c.top, ".git")
	if err := original.Borrow(ctx, gitDir, "config"); err != nil {
		return err
	}
	isLink := func(_ string, entry fs.DirEntry) bool { return entry.Type() == fs.ModeSymlink }
	err := errors.Join(
		mirror.Copy(ctx, filepath.Join(repo.Dir, "modules"), filepath.Join(gitDir, "modules"), isLink),
		original.FollowExcludes(gitDir),
		mirror.SetWorkingTree(gitDir, c.top),
	)
	// The ignore rules above a workspace that is only part of a repository still hold.
	for dir := c.Dir; dir != c.top; {
		dir = filepath.Dir(dir)
		rules := filepath.Join(strings.TrimPrefix(dir, c.top), ".gitignore")
		err = errors.Join(err, mirror.Copy(ctx, filepath.Join(c.sourceTop, rules), filepath.Join(c.top, rules), isLink))
	}
	return err
}

// hideDifferences keeps the copy's git from showing, or putting back, the files beside the workspace
// and those that were redirected. Without git there is nobody to hide them from.
func (c *Copy) hideDifferences(ctx context.Context) error {
	if _, err := c.Env.Find("git"); err != nil || c.top == c.Dir && len(c.redirection.Links)+len(c.redirection.Files) == 0 {
		return nil //nolint:nilerr // Git is optional.
	}
	repo := git.New(c.top, c.Env)
	tracked, err := repo.Names(ctx, "ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	var hidden []string
	for _, line := range tracked {
		// Others are hidden already, or have a conflict.
		path, plain := strings.CutPrefix(line, "H ")
		name, inside := strings.CutPrefix(path, c.prefix())
		if _, redirected := c.redirection.Links[name]; plain && (redirected || c.redirection.Files[name] || !inside) {
			hidden = append(hidden, path)
		}
	}
	_, err = repo.Feed(ctx, strings.Join(hidden, "\x00"), "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

// prefix is how the workspace's paths begin in a snapshot.
func (c *Copy) prefix() string { return strings.TrimPrefix(c.Dir+"/", c.top+"/") }
