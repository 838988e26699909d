package snapshot

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/ignore"
	"baton.dev/baton/internal/snapshot/index"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// maxPath keeps the walk within object.MaxDepth. Git cannot open a longer path either.
const maxPath = 4095

// folder is a folder of the walk, and all that applies in it.
type folder struct {
	fd     int
	prefix string // The path from the root with a final slash, or empty.

	repo        *repository
	tracked     tracked
	rules       ignore.Rules
	conversions conversions
	// ignored says that the folder is entered only for what the index or the first snapshot has.
	ignored bool
	// ignoredAtStart is the same, and holds even inside a nested repository.
	ignoredAtStart bool

	cachedSum string
	// The same folder in the first snapshot, in the last one, and in HEAD if that lends its objects.
	first, last, head *storedTree
}

// buffers are reused from one folder to the next.
type buffers struct {
	data            []byte
	names           []string
	entries, cached []entry
}

var bufferPool = sync.Pool{New: func() any { return &buffers{data: make([]byte, 8<<10)} }}

// walk stores a folder, and returns the hash of its tree, or nothing if that is empty.
func (s *scan) walk(ctx context.Context, f *folder) (string, error) {
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	s.watcher.add(s, f)
	if err := s.list(f, b); err != nil {
		return "", err
	}
	record := s.cache.folders[f.prefix]
	b.cached = decodeEntries(b.cached[:0], record, s.db.Format().Size())
	cached := b.cached
	var group tasks
	var uncached entry
	for i := 0; i < len(b.entries) && ctx.Err() == nil; i++ {
		e, old := &b.entries[i], &uncached
		for len(cached) > 0 && compareEntries(&cached[0], e) < 0 {
			cached = cached[1:]
		}
		if len(cached) > 0 && compareEntries(&cached[0], e) == 0 {
			old, cached = &cached[0], cached[1:]
		}
		s.visit(ctx, f, e, old, &group)
	}
	s.workers.wait(&group)
	if ctx.Err() != nil || s.counter != nil {
		return "", ctx.Err()
	}
	b.data = appendEntries(b.data[:0], b.entries)
	if record != "" && record == string(b.data) && f.cachedSum != "" {
		s.record(func(found *findings) { found.folders[f.prefix] = record })
		return f.cachedSum, nil
	}
	sum, err := s.storeTree(ctx, f, b)
	b.data = appendEntries(b.data[:0], b.entries)
	changed := record != string(b.data)
	if changed {
		record = string(b.data)
	}
	s.record(func(found *findings) { found.folders[f.prefix], found.changed = record, found.changed || changed })
	return sum, err
}

// list puts a folder's entries into b, in a tree's order, and reads the rules that it adds.
func (s *scan) list(f *folder, b *buffers) error {
	b.names, b.entries = b.names[:0], b.entries[:0]
	if f.fd != absent {
		var err error
		if b.names, err = readNames(f.fd, b.names, b.data[:cap(b.data)]); err != nil {
			return readError(err)
		}
		slices.Sort(b.names)
		b.entries = list(b.entries, f.fd, b.names, s.store)
		sortEntries(b.entries)
	}
	// To git, a folder with tracked files is a plain one, whatever else it has.
	if _, found := slices.BinarySearch(b.names, ".git"); found && f.prefix != "" && len(f.tracked.entries) == 0 {
		if repo, ok := gitdir.At(filepath.Join(s.root, f.prefix)); ok {
			s.enter(f, repo)
			s.record(func(found *findings) { found.nested = append(found.nested, strings.TrimSuffix(f.prefix, "/")) })
		}
	}
	b.entries = joinIndex(f, b.entries, b.names)
	dir := strings.TrimSuffix(f.prefix, "/")
	f.rules = f.rules.With(dir, s.rulesIn(f, b.entries, ignoreFile))
	if f.head != nil {
		f.conversions = f.conversions.with(dir, s.rulesIn(f, b.entries, attributesFile))
	}
	return nil
}

// joinIndex gives the entries what the index has for them, and adds those that git does not look for.
func joinIndex(f *folder, entries []entry, names []string) []entry {
	present, i := len(entries), 0
	for rest := f.tracked; len(rest.entries) > 0; {
		var next entry
		next.name, next.mode, next.tracked = rest.next()
		for i < present && compareEntries(&entries[i], &next) < 0 {
			i++
		}
		if i < present && compareEntries(&entries[i], &next) == 0 {
			entries[i].tracked = next.tracked
			continue
		}
		_, taken := slices.BinarySearch(names, next.name)
		if !taken && f.repo.readable && skipped(next.tracked) && object.ValidName(next.name) {
			next.missing = true
			entries = append(entries, next)
		}
	}
	if len(entries) > present {
		sortEntries(entries)
	}
	return entries
}

// rulesIn returns the text of a folder's .gitignore or .gitattributes. Like git, it follows no link.
func (s *scan) rulesIn(f *folder, entries []entry, name string) string {
	i, found := slices.BinarySearchFunc(entries, name, func(e entry, name string) int {
		return object.CompareNames(e.name, e.mode, name, object.ModeFile)
	})
	if !found {
		return ""
	}
	if entries[i].missing {
		data, _ := s.db.ReadBlob(idOf(entries[i].tracked[0].Sum()))
		return string(data)
	}
	file, size, err := openFile(f.fd, name)
	if err != nil {
		s.check(readError(err))
		return ""
	}
	defer file.Close()
	data := make([]byte, min(size, maxRulesFile))
	n, _ := io.ReadFull(file, data)
	return string(data[:n])
}

// visit gives an entry its hash, now or in the group, unless it is left out.
func (s *scan) visit(ctx context.Context, f *folder, e, old *entry, group *tasks) {
	ignored, atStart := false, false
	if e.tracked == nil || e.mode == object.ModeTree {
		ignored, atStart = s.ignores(f, e)
	}
	switch {
	case ignored && e.tracked == nil && (atStart || old.ignored || !inFirst(f, e)):
		*e = entry{name: e.name, mode: e.mode, ignored: !atStart}
		if s.start.tree == "" {
			s.record(func(found *findings) { found.ignored = append(found.ignored, f.prefix+e.name) })
		}
	case e.mode == object.ModeTree:
		child := f.child(e, old)
		child.ignored, child.ignoredAtStart = ignored, atStart
		s.workers.run(group, func() { s.finish(f, e, s.descend(ctx, f, child, e)) })
	case e.mode == 0:
		s.finish(f, e, readError(regular.ErrNotRegular))
	case s.counter != nil:
		s.finish(f, e, s.counter.add(e.size))
	case e.tracked != nil && e.tracked[0].SkipWorktree() && f.repo.readable && (e.missing || !f.repo.sparse && !s.options.ReadSkipped):
		s.finish(f, e, s.takeSkipped(f, e, old))
	case e.stat == old.stat && e.mode == old.mode && old.sum != "" && old.stat != index.Stat{}:
		e.sum = old.sum
	case !s.seed(f, e):
		s.workers.run(group, func() { s.finish(f, e, s.storeFile(ctx, f, e, old.sum)) })
	}
}

// ignores reports whether an entry is ignored, and whether it was so at the first snapshot.
func (s *scan) ignores(f *folder, e *entry) (ignored, atStart bool) {
	isDir := e.mode == object.ModeTree
	if isDir && f.tracked.hasGitlink(e.name) {
		return false, false
	}
	path := f.prefix + e.name
	atStart = f.ignoredAtStart || s.start.lists(path)
	return atStart || f.ignored || f.rules.Match(path, isDir), atStart
}

func inFirst(f *folder, e *entry) bool {
	first := f.first.find(e.name)
	return first.Exists() && (e.mode == 0 || (first.Mode == object.ModeTree) == (e.mode == object.ModeTree))
}

func (f *folder) child(e, old *entry) *folder {
	return &folder{
		fd: absent, prefix: f.prefix + e.name + "/",
		repo: f.repo, tracked: tracked{e.tracked, f.tracked.prefix + len(e.name) + 1},
		rules: f.rules, conversions: f.conversions, cachedSum: old.sum,
		first: f.first.child(e.name), last: f.last.child(e.name), head: f.head.child(e.name),
	}
}

func (s *scan) descend(ctx context.Context, parent, f *folder, e *entry) (err error) {
	if len(f.prefix) >= maxPath {
		return readError(unix.ENAMETOOLONG)
	}
	if !e.missing {
		if f.fd, err = openAt(parent.fd, e.name, unix.O_DIRECTORY); err != nil {
			return readError(err)
		}
		defer unix.Close(f.fd)
	}
	e.sum, err = s.walk(ctx, f)
	return err
}

// storeTree returns the hash of a folder's tree, once all that it names is stored or borrowed.
func (s *scan) storeTree(ctx context.Context, f *folder, b *buffers) (string, error) {
	sortEntries(b.entries) // What could not be read has got its earlier mode.
	b.data = b.data[:0]
	for i := range b.entries {
		if e := &b.entries[i]; e.sum != "" {
			b.data = object.AppendTreeEntry(b.data, e.mode, e.name, readOnly(e.sum))
		}
	}
	if len(b.data) == 0 {
		return "", nil
	}
	id := s.db.Format().Hash(object.TypeTree, b.data)
	if sumOf(id) == f.cachedSum || f.head != nil && f.head.id() == id {
		return sumOf(id), nil
	}
	// What is only staged is copied, so that git cannot prune it.
	copied := false
	for i := range b.entries {
		if e := &b.entries[i]; e.seeded && f.head.find(e.name).ID != idOf(e.sum) {
			e.seeded, copied = false, true
			s.finish(f, e, s.storeFile(ctx, f, e, ""))
		}
	}
	if copied {
		return s.storeTree(ctx, f, b)
	}
	_, err := s.db.Write(object.TypeTree, b.data)
	return sumOf(id), err
}
