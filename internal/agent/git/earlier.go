package git

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const (
	// earlierDir has a directory for each clone that held work when the next one replaced it.
	earlierDir = ".baton-earlier"
	// startFile holds the commit that a finished clone began with.
	startFile = ".git/baton-start"
)

// attic takes in the work of one clone: a patch of the files that git tracks, and the others as they are.
type attic struct {
	root *os.Root
	// dir is empty until something is put there.
	dir string
	// tracked are the files that the patch accounts for.
	tracked map[string]string
}

// takeClone reads none of the settings of the workspace's clone, and leaves its files where they
// are, unless git does not know them.
func (a *attic) takeClone(ctx context.Context, r Runner) error {
	start, err := a.root.ReadFile(startFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Only the new clone has written there, and it goes with that directory.
	outbox, err := OpenOutbox(ctx, r, filepath.Join(r.Dir, cloneDir))
	if err != nil {
		return err
	}
	if a.tracked, err = outbox.fenceOff(ctx); err != nil {
		return err
	}
	if err := a.takePatch(ctx, outbox, strings.TrimSpace(string(start))); err != nil {
		return err
	}
	for name := range a.tracked {
		// Such a directory is a submodule, or stands in a file's place.
		if info, err := a.root.Lstat(name); err == nil && info.IsDir() {
			if err := a.takeUnlessEmpty(name); err != nil {
				return err
			}
		}
	}
	if err := a.takeUnlessEmpty(".git/modules"); err != nil {
		return err
	}
	return a.takeUntracked(ctx, outbox.git)
}

func (a *attic) takePatch(ctx context.Context, outbox *Outbox, start string) error {
	touched, err := outbox.touched(ctx)
	if err != nil {
		return err
	}
	tree, err := outbox.git.Snapshot(ctx, touched)
	start = outbox.git.commit(ctx, start)
	from := outbox.treeOf(ctx, start)
	if err != nil || from == tree {
		return err
	}
	patch := path.Join(cloneDir, "earlier.patch")
	if err := outbox.git.Run(ctx, "diff-tree", "--patch", "--binary", "--output="+patch, from, tree); err != nil {
		return err
	}
	return a.take(patch, "since-"+start[:min(len(start), 12)]+".patch")
}

// takeUntracked takes the files that a repository neither tracks nor ignores.
func (a *attic) takeUntracked(ctx context.Context, r Runner) error {
	names, err := r.untracked(ctx)
	if err != nil {
		return err
	}
	ours := Ignored{cloneDir: true, earlierDir: true}
	for _, name := range names {
		if name = path.Clean(name); a.tracked[name] != "" || ours.covers(name) {
			continue
		}
		if err := a.take(name, path.Join("files", name)); err != nil {
			return err
		}
	}
	return nil
}

func (a *attic) takeUnlessEmpty(dir string) error {
	if entries, _ := fs.ReadDir(a.root.FS(), dir); len(entries) == 0 {
		return nil
	}
	return a.take(dir, path.Join("files", dir))
}

func (a *attic) take(name, as string) error {
	if a.dir == "" {
		a.dir = path.Join(earlierDir, time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:4]))
	}
	as = path.Join(a.dir, as)
	if err := a.root.MkdirAll(path.Dir(as), 0o777); err != nil {
		return err
	}
	return a.root.Rename(name, as)
}
