package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/snapshot/object"
)

const (
	whyFiltered = "a push cannot apply a git filter, such as LFS or git-crypt, so commit and push these files yourself"
	whyNested   = "a push cannot include another repository, so ignore these directories or remove their .git"
	whyIgnored  = "these files were ignored when the run began, and are now staged or committed"
	whyTooLarge = "these files are too large for a snapshot, so ignore them or push them yourself"
)

// refuseFiles returns an error that names the files, if there are any.
func refuseFiles(why string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s", why, clip.List(names))
}

// Snapshot is the state of a workspace that is to be published.
type Snapshot struct {
	// Objects has the Tree, whose files are as the workspace had them.
	Objects *object.Database
	Tree    object.ID
	// Baseline is the tree from which the run's change leads to Tree.
	Baseline object.ID
	// Head is the commit that the files go on top of, and StartHead the one that the run began with.
	// Each is empty in a repository without commits.
	Head, StartHead object.ID
	// Nested lists the repositories inside the workspace's own.
	Nested []string
	// IgnoredAtStart says whether a file must never be published.
	IgnoredAtStart func(path string) bool
}

// candidate returns the tree that "git add --all" would make of a snapshot. A submodule stays at the
// commit that the index has, and an unchanged file that has a filter keeps the form in which it is stored.
func (s *StagingRepo) candidate(ctx context.Context, snapshot Snapshot) (object.ID, error) {
	headTree, err := s.treeOf(snapshot.Head)
	if err != nil {
		return "", err
	}
	head, err := treeFiles(s.objects, headTree)
	if err != nil {
		return "", err
	}
	index, err := s.git.indexFiles(ctx)
	if err != nil {
		return "", err
	}
	wanted, err := s.wanted(ctx, snapshot, index)
	if err != nil {
		return "", err
	}
	if err := s.convert(ctx, snapshot.Objects, head, wanted); err != nil {
		return "", err
	}
	var changes []object.Change
	for name := range head {
		if !wanted[name].Exists() {
			changes = append(changes, object.Change{Path: name})
		}
	}
	for name, entry := range wanted {
		if entry != head[name] {
			changes = append(changes, object.Change{Path: name, New: entry})
		}
	}
	return s.objects.Edit(headTree, changes)
}

// wanted lists the files of a snapshot that belong in a commit, and the submodules.
func (s *StagingRepo) wanted(ctx context.Context, snapshot Snapshot, index files) (files, error) {
	wanted, err := treeFiles(snapshot.Objects, snapshot.Tree)
	if err != nil {
		return nil, err
	}
	submodules := files{}
	for name, entry := range index {
		if entry.Mode == object.ModeGitlink && !wanted.covers(name) {
			submodules[name] = entry
		}
	}
	untracked := files{}
	for name, entry := range wanted {
		switch tracked := index[name].Exists(); {
		case submodules.covers(name), !tracked && snapshot.IgnoredAtStart(name):
			delete(wanted, name)
		case !tracked:
			untracked[name] = entry
		}
	}
	// A snapshot keeps following a file that a step has taken out of the index and ignored.
	r, err := s.withIndex(ctx, untracked)
	if err != nil {
		return nil, err
	}
	ignored, err := r.Names(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	for _, name := range ignored {
		delete(wanted, name)
	}
	maps.Copy(wanted, submodules)

	var nested []string
	for _, dir := range snapshot.Nested {
		if !submodules.covers(dir) && !snapshot.IgnoredAtStart(dir) {
			nested = append(nested, dir+"/")
		}
	}
	return wanted, cmp.Or(refuseFiles(whyNested, nested), s.refuseSubmoduleChanges(ctx, snapshot, submodules))
}

// covers reports whether there is an entry at a path or above it.
func (f files) covers(name string) bool {
	for ; len(f) > 0 && name != "." && name != "/"; name = path.Dir(name) {
		if f[name].Exists() {
			return true
		}
	}
	return false
}

// Uncommitted lists the files that a push would add to the snapshot's commit.
func (s *StagingRepo) Uncommitted(ctx context.Context, snapshot Snapshot) ([]string, error) {
	tree, err := s.candidate(ctx, snapshot)
	headTree, headErr := s.treeOf(snapshot.Head)
	if err := cmp.Or(err, headErr); err != nil {
		return nil, err
	}
	changes, err := s.objects.Diff(headTree, tree)
	var names []string
	for _, change := range changes {
		names = append(names, change.Path)
	}
	return names, err
}

func filter(names []string, wanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !wanted(name) })
}
