package git

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

const (
	// earlierDir has a directory for each clone that held work when the next one replaced it.
	earlierDir = ".baton-earlier"
	// startFile holds the commit that a finished clone began with.
	startFile = ".git/baton-start"
	// bundleFile holds an earlier clone's branches, and its stashes under the prefix stashes.
	bundleFile  = "branches.bundle"
	stashes     = "refs/stashes/"
	maxStashLog = 1 << 20
)

// backup saves the work of an earlier clone: a patch of the files that git tracks, the others as they
// are, and a bundle of the commits that HEAD lacks.
type backup struct {
	root *os.Root
	// dir is empty until something is put there.
	dir string
	// tracked are the files that the patch accounts for.
	tracked files
}

// saveClone reads none of the settings of the workspace's clone, and leaves its files where they
// are, unless git does not know them.
func (b *backup) saveClone(ctx context.Context, r Runner) error {
	start, err := b.root.ReadFile(startFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Only the new clone has written there, and it goes with that directory.
	format, err := r.In(filepath.Join(r.Dir, cloneDir)).Line(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	staging, err := OpenStagingRepo(ctx, r, object.Format(format), filepath.Join(r.Dir, cloneDir))
	if err != nil {
		return err
	}
	defer staging.Close()
	if b.tracked, err = staging.excludeDirs(ctx); err != nil {
		return err
	}
	if err := b.savePatch(ctx, staging, strings.TrimSpace(string(start))); err != nil {
		return err
	}
	if err := b.saveOtherCommits(ctx, staging, strings.TrimSpace(string(start))); err != nil {
		return err
	}
	for name := range b.tracked {
		// Such a directory is a submodule, or has replaced a file.
		if info, err := b.root.Lstat(name); err == nil && info.IsDir() {
			if err := b.moveUnlessEmpty(name); err != nil {
				return err
			}
		}
	}
	if err := b.moveUnlessEmpty(".git/modules"); err != nil {
		return err
	}
	return b.moveUntracked(ctx, staging.git)
}

func (b *backup) savePatch(ctx context.Context, staging *StagingRepo, start string) error {
	touched, err := staging.touched(ctx)
	if err != nil {
		return err
	}
	tree, err := staging.git.writeTree(ctx, touched)
	start = staging.git.commit(ctx, start)
	if err != nil {
		return err
	}
	from, err := staging.treeOf(object.ID(start))
	if err != nil || string(from) == tree {
		return err
	}
	patch := path.Join(cloneDir, "earlier.patch")
	if err := staging.git.Run(ctx, "diff-tree", "--patch", "--binary", "--output="+patch, string(from), tree); err != nil {
		return err
	}
	return b.move(patch, "since-"+start[:min(len(start), 12)]+".patch")
}

// saveOtherCommits bundles the branches and stashes, if any has a commit that neither HEAD nor the remote has.
func (b *backup) saveOtherCommits(ctx context.Context, staging *StagingRepo, start string) error {
	r := staging.git
	if err := nameStashes(ctx, r); err != nil {
		return err
	}
	commits := []string{"--ignore-missing", "--branches", "--glob=" + stashes, "--not"}
	if start = r.commit(ctx, start); start != "" {
		commits = append(commits, start)
	}
	other, err := r.Line(ctx, slices.Concat([]string{"rev-list", "--max-count=1"}, commits, []string{"--remotes", "HEAD", "--"})...)
	if other == "" || err != nil {
		return err
	}
	bundle := path.Join(cloneDir, bundleFile)
	if err := r.Run(ctx, append([]string{"bundle", "create", "--quiet", bundle}, commits...)...); err != nil {
		return err
	}
	return b.move(bundle, bundleFile)
}

// nameStashes gives each entry of the workspace's stash a ref, numbered as "git stash list" does.
func nameStashes(ctx context.Context, r Runner) error {
	log, _, _ := regular.ReadString(filepath.Join(r.Dir, ".git/logs/refs/stash"), maxStashLog) // Most clones have none.
	lines := slices.Collect(strings.Lines(log))
	slices.Reverse(lines)
	for n, line := range lines {
		_, rest, _ := strings.Cut(line, " ")
		id, _, _ := strings.Cut(rest, " ")
		if commit := r.commit(ctx, id); commit != "" {
			if err := r.Run(ctx, "update-ref", stashes+strconv.Itoa(n), commit); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveUntracked moves the files that a repository neither tracks nor ignores.
func (b *backup) moveUntracked(ctx context.Context, r Runner) error {
	names, err := r.untracked(ctx)
	if err != nil {
		return err
	}
	ours := Ignored{cloneDir: true, earlierDir: true}
	for _, name := range names {
		name = path.Clean(name)
		if b.tracked[name].Exists() || ours.Covers(name) {
			continue
		}
		if err := b.move(name, path.Join("files", name)); err != nil {
			return err
		}
	}
	return nil
}

func (b *backup) moveUnlessEmpty(dir string) error {
	if entries, _ := fs.ReadDir(b.root.FS(), dir); len(entries) == 0 {
		return nil
	}
	return b.move(dir, path.Join("files", dir))
}

func (b *backup) move(name, as string) error {
	if b.dir == "" {
		b.dir = path.Join(earlierDir, time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:4]))
	}
	as = path.Join(b.dir, as)
	if err := b.root.MkdirAll(path.Dir(as), 0o777); err != nil {
		return err
	}
	return b.root.Rename(name, as)
}
