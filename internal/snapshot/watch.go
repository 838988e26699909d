package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

const (
	// maxWatched leaves most of a user's watches to other programs.
	maxWatched = 20_000
	// maxTouched is about where a scan gets cheaper than looking up each file.
	maxTouched = 200
	// maxHeld is the size up to which a touched file is only held in memory.
	maxHeld = 64 << 10
)

// Watcher follows the changes to a store's workspace. Where the kernel names the files that were
// touched, it reads those alone, and otherwise it takes a snapshot.
type Watcher struct {
	store *Store
	// tree is the last snapshot, and since has the files that have changed after it.
	tree  object.ID
	since map[string]object.Entry
	// listings has the folders of tree that have been read, and held the blobs of the last call that were not stored.
	listings map[string][]object.TreeEntry
	held     map[object.ID][]byte
	// scanned has the folders of tree and the empty ones, and changedFolders is for Folders.
	scanned        map[string]string
	changedFolders map[string]bool

	mu sync.Mutex
	// notifier is nil once it has failed, and folders are those of the last scan, by the ids of their watches.
	notifier *notifier
	folders  map[int]watchedFolder
}

type watchedFolder struct {
	prefix  string
	ignores func(name string, mode object.Mode) bool
}

// event says that an entry of a watched folder was touched.
type event struct {
	watch int
	name  string
	mode  object.Mode // ModeTree or ModeFile.
}

// Watch takes a snapshot, and returns it with a Watcher that starts from there.
func (s *Store) Watch(ctx context.Context) (_ object.ID, _ *Watcher, err error) {
	w := &Watcher{
		store: s, since: map[string]object.Entry{}, listings: map[string][]object.TreeEntry{},
		notifier: &notifier{}, folders: map[int]watchedFolder{},
	}
	if w.tree, err = s.take(ctx, w); err != nil {
		w.Close()
	}
	w.scanned = s.folders
	return w.tree, w, err
}

// Close releases the watches. Each later call takes a snapshot.
func (w *Watcher) Close() {
	if w.notifier != nil {
		w.notifier.close()
	}
	w.notifier, w.folders = nil, nil
}

// Changes returns what a snapshot would have that it would not have had at the last call.
func (w *Watcher) Changes(ctx context.Context) (changes []object.Change, err error) {
	since := w.since
	w.held, w.changedFolders = map[object.ID][]byte{}, map[string]bool{}
	candidates, known := w.readTouched()
	if !known {
		if candidates, err = w.scan(ctx); err != nil {
			w.Close() // It has taken events that nobody has acted on.
			return nil, err
		}
		w.since = map[string]object.Entry{}
	}
	for _, path := range slices.Sorted(maps.Keys(candidates)) {
		change := candidates[path]
		if reported, ok := since[path]; ok {
			change.Old = reported
		}
		if change.Old != change.New {
			changes, since[path] = append(changes, change), change.New
			if !change.New.Exists() {
				w.noteFolderOf(path)
			}
		}
	}
	return changes, nil
}

// Folders returns what the last Changes has found of folders, which no tree has while they are empty. It
// is true of those that are new or have lost a file, and false of those that are gone. Each path ends in a slash.
func (w *Watcher) Folders() map[string]bool { return w.changedFolders }

// noteFolderOf notes the nearest folder that is left around a path.
func (w *Watcher) noteFolderOf(path string) {
	for path = filepath.Dir(path); path != "."; path = filepath.Dir(path) {
		if _, exists := w.scanned[path+"/"]; exists {
			w.changedFolders[path+"/"] = true
			return
		}
	}
}

func (w *Watcher) compareFolders(now map[string]string) {
	for _, folders := range []map[string]string{w.scanned, now} {
		for folder := range folders {
			_, existed := w.scanned[folder]
			if _, exists := now[folder]; exists != existed {
				w.changedFolders[folder] = exists
			}
		}
	}
	w.scanned = now
}

// Held returns a blob that the last Changes has named, if it is not in the store.
func (w *Watcher) Held(id object.ID) (data []byte, ok bool) {
	data, ok = w.held[id]
	return data, ok
}

// scan takes a snapshot. It compares each file that may have changed with the snapshot before.
func (w *Watcher) scan(ctx context.Context) (map[string]object.Change, error) {
	w.folders = map[int]watchedFolder{}
	tree, err := w.store.take(ctx, w)
	if err != nil {
		return nil, err
	}
	w.compareFolders(w.store.folders)
	changes, err := w.store.db.Diff(w.tree, tree)
	if err != nil {
		return nil, err
	}
	candidates := map[string]object.Change{}
	w.tree, w.listings = tree, map[string][]object.TreeEntry{}
	for path := range w.since {
		same, err := w.file(path)
		if err != nil {
			return nil, err
		}
		candidates[path] = object.Change{Path: path, Old: same, New: same}
	}
	for _, change := range changes {
		candidates[change.Path] = change
	}
	return candidates, nil
}

// add is called before a scan lists a folder, so that no change falls between the two.
func (w *Watcher) add(s *scan, f *folder) {
	if w == nil || f.fd == absent {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.notifier == nil {
		return
	}
	id, err := w.notifier.add(filepath.Join(s.root, f.prefix))
	if err != nil || len(w.folders) == maxWatched {
		w.Close()
		return
	}
	w.folders[id] = watchedFolder{prefix: f.prefix, ignores: func(name string, mode object.Mode) bool {
		ignored, _ := s.ignores(f, &entry{name: name, mode: mode})
		return ignored
	}}
}

// readTouched is like scan for the files that were touched. It reports false if only a scan can tell what has changed.
func (w *Watcher) readTouched() (map[string]object.Change, bool) {
	if w.notifier == nil {
		return nil, false
	}
	events, complete := w.notifier.drain()
	if !complete || len(events) > maxTouched {
		return nil, false
	}
	candidates := map[string]object.Change{}
	for touched := range events {
		folder, watched := w.folders[touched.watch]
		path := folder.prefix + touched.name
		switch {
		case !watched:
			continue
		case touched.name == ignoreFile || !object.ValidName(touched.name):
			return nil, false
		case folder.ignores(touched.name, touched.mode) && !w.hasHad(path):
			continue
		case touched.mode == object.ModeTree:
			return nil, false
		}
		old, err := w.file(path)
		now, ok := w.read(path)
		if err != nil || !ok {
			return nil, false
		}
		candidates[path] = object.Change{Path: path, Old: old, New: now}
	}
	return candidates, true
}

// hasHad reports whether a path is in the first snapshot or the last, which keeps it in later ones.
func (w *Watcher) hasHad(path string) bool {
	return slices.ContainsFunc([]object.ID{w.store.start.tree, w.tree}, func(tree object.ID) bool {
		entry, err := w.store.db.Lookup(tree, path)
		return err != nil || entry.Exists()
	})
}

// read hashes a small regular file, which no rule changes, and reports false for anything else that exists.
// That includes a file with a second name, since an event has only one of them.
func (w *Watcher) read(path string) (object.Entry, bool) {
	path = filepath.Join(w.store.root, path)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return object.Entry{}, errors.Is(err, fs.ErrNotExist)
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Nlink > 1 {
		return object.Entry{}, false
	}
	data, _, err := regular.Read(path, smallFile)
	if err != nil {
		return object.Entry{}, false
	}
	id := w.store.db.Format().Hash(object.TypeBlob, data)
	if len(data) <= maxHeld {
		w.held[id] = data
	} else {
		_, err = w.store.db.Write(object.TypeBlob, data)
	}
	return object.Entry{Mode: object.ModeOf(syscall.S_IFREG | uint32(info.Mode().Perm())), ID: id}, err == nil
}

// file looks a path up in the last snapshot. A folder is no file.
func (w *Watcher) file(path string) (_ object.Entry, err error) {
	prefix, name := filepath.Split(path)
	listing, known := w.listings[prefix]
	if !known {
		folder := object.Entry{Mode: object.ModeTree, ID: w.tree}
		if prefix != "" {
			folder, err = w.store.db.Lookup(w.tree, filepath.Clean(prefix))
		}
		if folder.Mode == object.ModeTree {
			listing, err = w.store.db.ReadTree(folder.ID)
		}
		w.listings[prefix] = listing
	}
	if entry := object.Find(listing, name); entry.Mode != object.ModeTree {
		return entry, err
	}
	return object.Entry{}, err
}
