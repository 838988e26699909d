// Package snapshot records a workspace's files as git trees. It runs no git program, so it works
// in any image and no hook or filter takes effect, and it writes only to its own folder.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/index"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// The store's own files, beside those of a bare repository.
const (
	rootFile     = "snapshot-root"
	startFile    = "snapshot-start"
	cacheFile    = "snapshot-cache"
	tooLargeFile = "snapshot-too-large"

	maxStoreFile = 1 << 30
)

// Options are what a snapshot needs beside the workspace.
type Options struct {
	// ExcludesFiles are more ignore files for the whole tree. Git's own take precedence.
	ExcludesFiles []string
	// Getenv finds the user's git configuration, which names a further one. Nil is os.Getenv.
	Getenv func(string) string
	// Unlimited lifts the limits outside a repository.
	Unlimited bool
	// ReadSkipped reads the files that are marked skip-worktree, where they exist.
	ReadSkipped bool
}

func (o Options) getenv(name string) string {
	if o.Getenv == nil {
		return os.Getenv(name)
	}
	return o.Getenv(name)
}

// Store keeps the snapshots of one workspace, in a folder that is also a bare git repository. It
// borrows from the workspace's repository only what HEAD had at the first snapshot.
//
// The caller keeps others from opening the folder, or taking a snapshot, at the same time.
type Store struct {
	dir, root      string
	options        Options
	db             *object.Database
	start          start
	nested         []string
	lostRepository bool
	// folders has those of the last scan, by their paths with a final slash.
	folders map[string]string
}

// Open opens the store in dir, and creates it on first use.
func Open(dir, workspace string, options Options) (*Store, error) {
	s := &Store{options: options}
	if err := s.open(dir, workspace); err != nil {
		return nil, fmt.Errorf("open the snapshots in %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open(dir, workspace string) (err error) {
	if workspace, err = realPath(workspace); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, DirMode); err != nil {
		return err
	}
	if s.dir, err = realPath(dir); err != nil {
		return err
	}
	// The root stays, even if a step makes or removes a repository, unless the workspace has moved.
	format, root := s.readRoot()
	s.root = root
	if root == "" || !contains(root, workspace) {
		s.root = FindRoot(workspace, s.options)
	}
	repo, inRepository := gitdir.At(s.root)
	if format == "" {
		format = repo.Settings(s.root, s.options.getenv).Format
	}
	s.db = object.NewDatabase(format, filepath.Join(s.dir, "objects"))
	if inRepository {
		s.db.AddSource(repo.Objects())
	}
	if s.root != root {
		if err := s.create(); err != nil {
			return err
		}
	}
	s.start, err = readStart(s.dir)
	return err
}

// readRoot returns nothing for a store that has not been created.
func (s *Store) readRoot() (object.Format, string) {
	text, _, _ := regular.ReadString(filepath.Join(s.dir, rootFile), maxStoreFile)
	format, root, _ := strings.Cut(text, "\n")
	switch {
	case root == "" || format != string(object.SHA1) && format != string(object.SHA256):
		return "", ""
	case !filepath.IsAbs(root):
		root = filepath.Join(s.dir, root)
	}
	return object.Format(format), root
}

// create writes the root last, so that a store with a root is whole.
func (s *Store) create() error {
	config := "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"
	if s.db.Format() == object.SHA256 {
		config = "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tobjectformat = sha256\n"
	}
	// No ref names the snapshots, so git must never prune here.
	config += "[gc]\n\tauto = 0\n\tpruneExpire = never\n"
	for _, dir := range []string{"info", "objects/info", "refs"} {
		if err := os.MkdirAll(filepath.Join(s.dir, dir), DirMode); err != nil {
			return err
		}
	}
	for _, file := range [][2]string{
		{".gitignore", "*\n"},
		{"HEAD", "ref: refs/heads/main\n"},
		{"config", config},
		// Git then gives every file back, byte for byte.
		{"info/attributes", "* -text -filter -ident -working-tree-encoding -export-ignore -export-subst\n"},
		{rootFile, string(s.db.Format()) + "\n" + s.reference(s.dir, s.root)},
	} {
		if err := replaceFile(filepath.Join(s.dir, file[0]), file[1]); err != nil {
			return err
		}
	}
	return nil
}

// reference returns how a folder of the store names a path. A store inside the root moves with it.
func (s *Store) reference(from, path string) string {
	if relative, err := filepath.Rel(from, path); err == nil && contains(s.root, from) && contains(s.root, path) {
		return relative
	}
	return path
}

// Objects returns the database that has the snapshots, and the repository's objects.
func (s *Store) Objects() *object.Database { return s.db }

// Close releases the open files.
func (s *Store) Close() { s.db.Close() }

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Root returns the folder to which all paths are relative: the repository's top if the workspace
// is in one that does not ignore it, and otherwise the workspace. It has no links in it.
func (s *Store) Root() string { return s.root }

// Head returns the commit that is checked out now, or nothing.
func (s *Store) Head() object.ID {
	if repo, ok := gitdir.At(s.root); ok {
		return repo.Head()
	}
	return ""
}

// IgnoredAtStart reports whether a path, or a folder above it, was there and ignored at the first snapshot.
func (s *Store) IgnoredAtStart(path string) bool { return s.start.covers(path) }

// NestedRepositories returns the folders in which the last Take found a submodule or another repository.
func (s *Store) NestedRepositories() []string { return s.nested }

// LostRepository reports whether the last Take was the first since the borrowed objects have gone.
func (s *Store) LostRepository() bool { return s.lostRepository }

// Take stores the files as they are now, and returns their tree.
func (s *Store) Take(ctx context.Context) (object.ID, error) { return s.take(ctx, nil) }

func (s *Store) take(ctx context.Context, watcher *Watcher) (_ object.ID, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("take a snapshot of %s: %w", s.root, err)
		}
	}()
	scan, err := s.newScan()
	if err != nil {
		return "", err
	}
	if _, inRepository := gitdir.At(s.root); !inRepository && s.start.tree == "" && !s.options.Unlimited {
		if err := s.CheckSize(ctx); err != nil {
			return "", err
		}
	}
	scan.watcher = watcher
	tree, err := scan.run(ctx)
	if err != nil {
		return "", err
	}
	s.nested, s.folders = slices.Sorted(slices.Values(scan.found.nested)), scan.found.folders
	// Each file names only what is stored before it, so a crash leaves a store that works.
	if err := s.addAlternates(scan.found.sources); err != nil {
		return "", err
	}
	if s.start.tree == "" {
		first := start{tree: tree, ignored: slices.Sorted(slices.Values(scan.found.ignored))}
		if err := first.write(s.dir); err != nil {
			return "", err
		}
		s.start, scan.start = first, first // A Watcher goes on asking the scan what is ignored.
	}
	next := cache{tree: tree, borrowed: scan.cache.borrowed, folders: scan.found.folders}
	if scan.seeding {
		next.borrowed = scan.found.borrowed
	}
	if scan.found.changed || tree != scan.cache.tree {
		// A cache that does not fit on the disk costs only time.
		_ = next.write(s.dir)
	}
	return tree, nil
}

// newScan reads the store anew, since another process may have used it, or a step deleted it.
func (s *Store) newScan() (*scan, error) {
	now, err := index.Touch(filepath.Join(s.dir, rootFile))
	if errors.Is(err, fs.ErrNotExist) {
		if err := s.create(); err != nil {
			return nil, err
		}
		now, err = index.Touch(filepath.Join(s.dir, rootFile))
	}
	if err != nil {
		return nil, err
	}
	if s.start, err = readStart(s.dir); err != nil {
		return nil, err
	}
	cached := readCache(s.dir)
	s.lostRepository = slices.ContainsFunc(cached.borrowed, func(id object.ID) bool { return !s.db.Has(id) })
	// The tree is written last, so a power cut that has taken any object has most likely taken that.
	if s.start.tree == "" || s.lostRepository || !s.db.Has(cached.tree) {
		cached = cache{}
	}
	return newScan(s, cached, now)
}

// addAlternates lets git, and a later Open, find the objects in these folders.
func (s *Store) addAlternates(sources []string) error {
	objects := filepath.Join(s.dir, "objects")
	path := filepath.Join(objects, "info", "alternates")
	old, _, _ := regular.ReadString(path, maxStoreFile) // At first there is none.
	list := old
	for _, source := range sources {
		if line := s.reference(objects, source) + "\n"; !strings.Contains("\n"+list, "\n"+line) {
			list += line
		}
	}
	if list == old {
		return nil
	}
	return replaceFile(path, list)
}
