package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/snapshot/regular"
)

const (
	// stashName is how a stash that could not be kept is listed among the files.
	stashName   = "git's stash"
	maxStashLog = 1 << 20
)

// Stash is what a step has put aside with git stash. Its files then show nothing of that work.
type Stash struct {
	// Entries are the newest first, each a commit, a space and a message.
	Entries []string `json:"entries,omitempty"`
	// Pack has their objects, but for those of the workspace. It is nil if they are too large to keep.
	Pack []byte `json:"pack,omitempty"`
}

// changedStash returns nil, without starting git, if the stash is as it was at the last call.
func (c *Copy) changedStash(ctx context.Context, limit int64) *Stash {
	mark := c.stashMark()
	if mark == c.stashed {
		return nil
	}
	c.stashed = mark
	// Without git or a repository, nothing could be taken from a stash either.
	entries, _ := git.New(c.top, c.Env).Names(ctx, "stash", "list", "-z", "--format=%H %gs")
	if len(entries) == 0 {
		return &Stash{}
	}
	pack, _ := c.packStash(ctx, entries, limit) // Redo reports that it is missing.
	return &Stash{Entries: entries, Pack: pack}
}

// stashMark changes whenever the stash does, in either of git's formats for refs.
func (c *Copy) stashMark() (mark string) {
	for _, name := range []string{"logs/refs/stash", "reftable/tables.list"} {
		text, _, _ := regular.ReadString(filepath.Join(c.top, ".git", name), maxStashLog)
		mark += text
	}
	return mark
}

func (c *Copy) packStash(ctx context.Context, entries []string, limit int64) ([]byte, error) {
	var revisions strings.Builder
	for _, entry := range entries {
		commit, _, _ := strings.Cut(entry, " ")
		revisions.WriteString(commit + "\n")
	}
	// This only saves a walk through the whole history.
	if head, err := git.New(c.sourceTop, c.Env).Line(ctx, "rev-parse", "--verify", "HEAD"); err == nil {
		revisions.WriteString("^" + head + "\n")
	}
	dir, err := os.MkdirTemp(c.store.Dir(), "stash")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	base := filepath.Join(dir, "stash")
	name, err := git.New(c.top, c.Env).Feed(ctx, revisions.String(), "pack-objects", "--quiet", "--revs", "--local", base)
	if err != nil {
		return nil, err
	}
	pack, _, err := regular.Read(base+"-"+strings.TrimSpace(name)+".pack", limit)
	return pack, err
}

// redoStash gives a new copy the stash of an earlier one, and reports whether it could.
func (c *Copy) redoStash(ctx context.Context, stash *Stash) bool {
	if stash == nil || len(stash.Entries) == 0 {
		return true
	}
	defer func() { c.stashed = c.stashMark() }()
	repo := git.New(c.top, c.Env)
	if _, err := repo.Feed(ctx, string(stash.Pack), "unpack-objects", "-q"); err != nil || repo.Run(ctx, "stash", "clear") != nil {
		return false
	}
	for _, entry := range slices.Backward(stash.Entries) {
		commit, message, _ := strings.Cut(entry, " ")
		if repo.Run(ctx, "stash", "store", "--message="+message, commit) != nil {
			return false
		}
	}
	return true
}
