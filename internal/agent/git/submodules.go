package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

const (
	whyInSubmodule = "a push cannot include changes inside a submodule, so take them back, or commit and push them there and stage the submodule"
	whyUnpushed    = "these submodules are at a commit that their own remote lacks, so push it there first"
	// maxConverted bounds a file that is read to see whether only its line ends differ.
	maxConverted = 16 << 20
	maxFetchHead = 16 << 20
)

// refuseSubmoduleChanges names the files that the run has changed in a submodule, and that the commit
// which the index has for it lacks. The push would succeed without them.
func (s *StagingRepo) refuseSubmoduleChanges(ctx context.Context, snapshot Snapshot, submodules files) error {
	if len(submodules) == 0 {
		return nil
	}
	changes, err := snapshot.Objects.Diff(snapshot.Baseline, snapshot.Tree)
	if err != nil {
		return err
	}
	ignore, db := s.submoduleIgnores(ctx), s.nestedObjects(snapshot)
	defer db.Close()
	var lost []string
	for _, dir := range submodules.names() {
		inside := slices.DeleteFunc(slices.Clone(changes), func(c object.Change) bool { return !strings.HasPrefix(c.Path, dir+"/") })
		if len(inside) == 0 || ignore[dir] == "dirty" || ignore[dir] == "all" {
			continue
		}
		committed := files{}
		if slices.Contains(snapshot.Nested, dir) {
			committed.addCheckedOut(db, snapshot.Nested, dir, submodules[dir].ID)
		}
		for _, change := range inside {
			stored := committed[change.Path]
			if (stored.Exists() || ignore[dir] != "untracked") && !checksOutAs(db, snapshot.Objects, stored.ID, change.New.ID) {
				lost = append(lost, change.Path)
			}
		}
	}
	return refuseFiles(whyInSubmodule, lost)
}

// nestedObjects reads the repositories inside a snapshot. The snapshot's own database lacks the
// commits of those that have their .git in the working tree, as the submodules of a private copy do.
func (s *StagingRepo) nestedObjects(snapshot Snapshot) *object.Database {
	db := object.NewDatabase(s.objects.Format(), filepath.Join(s.dir, "objects"))
	for _, dir := range snapshot.Nested {
		if repo, found := gitdir.At(filepath.Join(s.git.Dir, dir)); found {
			db.AddSource(repo.Objects())
		}
	}
	return db
}

// refuseUnpushed names the submodules whose new commits exist only here. Nobody could check them out.
func (s *StagingRepo) refuseUnpushed(ctx context.Context, submodules files) error {
	var names []string
	for _, dir := range submodules.names() {
		if s.isUnpushed(ctx, filepath.Join(s.git.Dir, dir), submodules[dir].ID) {
			names = append(names, dir)
		}
	}
	return cmp.Or(ctx.Err(), refuseFiles(whyUnpushed, names))
}

// isUnpushed reports whether a working tree's repository has a commit, and no sign that a remote does.
// It asks no remote, since a step has chosen those. What cannot be read is no reason to refuse.
func (s *StagingRepo) isUnpushed(ctx context.Context, top string, commit object.ID) bool {
	repo, found := gitdir.At(top)
	if !found {
		return false
	}
	private, err := os.MkdirTemp(s.dir, "submodule")
	if err != nil {
		return false
	}
	inner, err := openStagingRepo(ctx, s.git, Repository{Top: top, Own: repo.Dir, Common: repo.Common}, s.objects.Format(), private)
	if err != nil {
		return false
	}
	defer inner.Close()
	// A commit that was fetched by its id, or from a pull request, has no ref.
	fetched, _, _ := regular.ReadString(filepath.Join(repo.Dir, "FETCH_HEAD"), maxFetchHead)
	var known strings.Builder
	for line := range strings.Lines(fetched) {
		if id, _, _ := strings.Cut(line, "\t"); s.objects.Format().Valid(object.ID(id)) {
			known.WriteString("^" + id + "\n")
		}
	}
	own, _ := inner.git.Feed(ctx, known.String(),
		"rev-list", "--max-count=1", "--ignore-missing", "--stdin", string(commit), "--not", "--remotes", "--tags", "--")
	return own != ""
}

// submoduleIgnores returns what .gitmodules says that "git status" should pass over, by the submodule's path.
func (s *StagingRepo) submoduleIgnores(ctx context.Context) map[string]string {
	entries, _ := s.git.Names(ctx, "config", "-z", "--no-includes", "--blob", ":.gitmodules", "--list") // The file need not exist.
	settings := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	ignore := map[string]string{}
	for key, dir := range settings {
		if section, isPath := strings.CutSuffix(key, ".path"); isPath {
			ignore[dir] = settings[section+".ignore"]
		}
	}
	return ignore
}

// addCheckedOut adds the files of a submodule's commit, and those of its own submodules that are
// checked out. A commit that cannot be read vouches for no file.
func (f files) addCheckedOut(db *object.Database, nested []string, dir string, commit object.ID) {
	tree, err := treeOf(db, commit)
	if err != nil {
		return
	}
	entries, _ := treeFiles(db, tree)
	for name, entry := range entries {
		switch name = path.Join(dir, name); {
		case entry.Mode != object.ModeGitlink:
			f[name] = entry
		case slices.Contains(nested, name):
			f.addCheckedOut(db, nested, name, entry.ID)
		}
	}
}

// checksOutAs reports whether a file of the snapshots is a blob of db as it is, with other line ends, or through Git LFS.
func checksOutAs(db, snapshots *object.Database, stored, file object.ID) bool {
	if stored == file || stored == "" || file == "" {
		return stored == file
	}
	if size, err := db.Size(stored); err != nil || size > maxConverted {
		return false
	}
	blob, err := db.ReadBlob(stored)
	if err != nil {
		return false
	}
	contents, err := snapshots.Open(file)
	if err != nil {
		return false
	}
	defer contents.Close()
	if bytes.HasPrefix(blob, []byte("version https://git-lfs.")) {
		sum := sha256.New()
		_, err := io.Copy(sum, contents)
		return err == nil && bytes.Contains(blob, fmt.Appendf(nil, "\noid sha256:%x\n", sum.Sum(nil)))
	}
	// With a carriage return on every line, a file is at most twice as long.
	text, err := io.ReadAll(io.LimitReader(contents, 2*int64(len(blob))+1))
	return err == nil && bytes.Equal(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), blob)
}
