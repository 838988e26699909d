package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/object"
)

// scan is one walk over the workspace.
type scan struct {
	db      *object.Database
	root    string
	common  string // The root's repository, if it has one.
	store   fileID
	options Options
	start   start
	cache   cache
	// seeding says that there is no cache, so the index takes its place and HEAD lends its objects.
	seeding bool
	// began is by the file system's clock.
	began int64
	// counter makes the scan count the files, and neither read nor store them.
	counter *sizeCounter
	// watcher, if set, is given each folder.
	watcher *Watcher

	workers *workers
	fail    context.CancelCauseFunc

	mu    sync.Mutex
	found findings
}

// findings are what a scan learns beside the tree.
type findings struct {
	folders  map[string]string // For the next cache.
	changed  bool              // Some differ from this one's.
	ignored  []string          // Only at the first snapshot.
	nested   []string
	sources  []string
	borrowed []object.ID
}

func newScan(s *Store, cached cache, began int64) (*scan, error) {
	var stat unix.Stat_t
	if err := unix.Stat(s.dir, &stat); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: s.dir, Err: err}
	}
	return &scan{
		db: s.db, root: s.root, store: fileIDOf(&stat), options: s.options, start: s.start,
		cache: cached, seeding: cached.tree == "", began: began, workers: newWorkers(),
		found: findings{folders: make(map[string]string, len(cached.folders))},
	}, nil
}

func (s *scan) record(change func(*findings)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.found)
}

func (s *scan) run(ctx context.Context) (object.ID, error) {
	ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	fd, err := openAt(unix.AT_FDCWD, s.root, unix.O_DIRECTORY)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	top := &folder{fd: fd, first: newStoredTree(s.db, s.start.tree), last: newStoredTree(s.db, s.cache.tree)}
	if s.cache.tree != "" {
		top.cachedSum = sumOf(s.cache.tree)
	}
	repo, _ := gitdir.At(s.root)
	s.common = repo.Common
	s.enter(top, repo)
	for _, fallback := range []*storedTree{top.first, top.head} {
		if top.last == nil {
			top.last = fallback
		}
	}
	sum, err := s.walk(ctx, top)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil || s.counter != nil:
		return "", err
	case sum == "":
		return s.db.WriteTree(nil)
	}
	return idOf(sum), nil
}

// check fails the scan on an error, unless that is only about one file or folder.
func (s *scan) check(err error) {
	if _, unreadable := errors.AsType[unreadableError](err); !unreadable {
		s.fail(err)
	}
}

// finish deals with the outcome of reading an entry. What cannot be read stays as it was.
func (s *scan) finish(f *folder, e *entry, err error) {
	if err == nil {
		return
	}
	s.check(err)
	*e = entry{name: e.name, mode: e.mode}
	if last := f.last.find(e.name); last.Exists() && last.Mode != object.ModeGitlink && !errors.Is(err, fs.ErrNotExist) {
		e.mode, e.sum = last.Mode, sumOf(last.ID)
	}
}
