package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"baton.dev/baton/internal/snapshot/object"
)

const (
	whyInSubmodule = "a push cannot include changes inside a submodule, so take them back, or commit and push them there and stage the submodule"
	// maxConverted bounds a file that is read to see whether only its line ends differ.
	maxConverted = 16 << 20
)

// refuseSubmoduleChanges names the files that the run has changed in a submodule, and that the commit
// which the index has for it lacks. The push would succeed without them.
func (s *StagingRepo) refuseSubmoduleChanges(ctx context.Context, snapshot Snapshot, submodules files) error {
	if len(submodules) == 0 {
		return nil
	}
	db := snapshot.Objects
	changes, err := db.Diff(snapshot.Baseline, snapshot.Tree)
	if err != nil {
		return err
	}
	ignore := s.submoduleIgnores(ctx)
	var lost []string
	for _, dir := range submodules.names() {
		inside := slices.DeleteFunc(slices.Clone(changes), func(c object.Change) bool { return !strings.HasPrefix(c.Path, dir+"/") })
		if len(inside) == 0 || ignore[dir] == "dirty" || ignore[dir] == "all" {
			continue
		}
		committed := files{}
		if slices.Contains(snapshot.Nested, dir) {
			committed.addCheckedOut(snapshot, dir, submodules[dir].ID)
		}
		for _, change := range inside {
			stored := committed[change.Path]
			if (stored.Exists() || ignore[dir] != "untracked") && !checksOutAs(db, stored.ID, change.New.ID) {
				lost = append(lost, change.Path)
			}
		}
	}
	return refuseFiles(whyInSubmodule, lost)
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
func (f files) addCheckedOut(snapshot Snapshot, dir string, commit object.ID) {
	tree, err := treeOf(snapshot.Objects, commit)
	if err != nil {
		return
	}
	entries, _ := treeFiles(snapshot.Objects, tree)
	for name, entry := range entries {
		switch name = path.Join(dir, name); {
		case entry.Mode != object.ModeGitlink:
			f[name] = entry
		case slices.Contains(snapshot.Nested, name):
			f.addCheckedOut(snapshot, name, entry.ID)
		}
	}
}

// checksOutAs reports whether a file is a stored blob as it is, with other line ends, or through Git LFS.
func checksOutAs(db *object.Database, stored, file object.ID) bool {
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
	contents, err := db.Open(file)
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
