package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	// EarlierDir holds a patch of each clone that had changes when the next one replaced it.
	EarlierDir = ".baton-earlier"
	// startFile holds the commit that a finished clone began with.
	startFile = ".git/baton-start"
)

// saveEarlier writes all that was done in the workspace's clone as a patch, and returns its path.
// Without changes there is none.
func saveEarlier(ctx context.Context, r Runner, root *os.Root) (path string, err error) {
	start, err := root.ReadFile(startFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	// Only the new clone has written there, and it goes with that directory.
	private := filepath.Join(r.Dir, cloneDir)
	outbox, err := OpenOutbox(ctx, r, private)
	if err != nil {
		return "", err
	}
	tree, err := outbox.stage(ctx, Ignored{cloneDir: true})
	if err != nil {
		return "", err
	}
	commit := outbox.git.commit(ctx, strings.TrimSpace(string(start)))
	from := outbox.treeOf(ctx, commit)
	if from == tree {
		return "", nil
	}
	const patch = "earlier.patch"
	if err := outbox.git.Run(ctx, "diff-tree", "--patch", "--binary", "--output="+filepath.Join(private, patch), from, tree); err != nil {
		return "", err
	}
	if err := root.MkdirAll(EarlierDir, 0o777); err != nil {
		return "", err
	}
	path = fmt.Sprintf("%s/%.12s-%.12s.patch", EarlierDir, commit, tree)
	return path, root.Rename(filepath.Join(cloneDir, patch), path)
}
