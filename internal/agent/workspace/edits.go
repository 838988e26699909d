package workspace

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/patch"
	"baton.dev/baton/internal/snapshot/update"
)

// maxEdits bounds the contents that one call of Edits returns.
const maxEdits = 64 << 20

// Edits are changes to a copy, in a form that can be made again in another.
type Edits struct {
	// Dir is that of the copy.
	Dir string `json:"dir"`
	// Files are by their quoted paths.
	Files map[string]Edit `json:"files,omitempty"`
	// Folders says of some whether they exist, by their paths as strconv quotes them.
	Folders map[string]bool `json:"folders,omitempty"`
	// Stash is nil if it has not changed.
	Stash *Stash `json:"stash,omitempty"`
}

// Edit is the change of one file.
type Edit struct {
	// Path need not be UTF-8.
	Path []byte `json:"path"`
	// Old is the file as it was copied. It is nil if an earlier edit has it.
	Old *Version `json:"old,omitempty"`
	// New is nil for a file that is too large to keep.
	New *Version `json:"new,omitempty"`
}

// Version is a file or a link. Without a Mode, it is the absence of one.
type Version struct {
	Mode object.Mode `json:"mode,omitempty"`
	Data []byte      `json:"data,omitempty"`
}

// Add takes in later edits.
func (e *Edits) Add(later Edits) {
	if e.Files == nil {
		e.Files = map[string]Edit{}
	}
	if e.Folders == nil {
		e.Folders = map[string]bool{}
	}
	maps.Copy(e.Folders, later.Folders)
	e.Dir, e.Stash = later.Dir, cmp.Or(later.Stash, e.Stash)
	for name, edit := range later.Files {
		if edit.Old == nil {
			edit.Old = e.Files[name].Old
		}
		e.Files[name] = edit
	}
}

// Edits returns what has changed in the copy since the last call, or since it was made. It needs CopyOptions.Watch.
func (c *Copy) Edits(ctx context.Context) (*Edits, error) {
	changes, err := c.watcher.Changes(ctx)
	if err != nil {
		return nil, err
	}
	edits, left := &Edits{Dir: c.Dir, Files: map[string]Edit{}, Folders: map[string]bool{}}, int64(maxEdits)
	for folder, exists := range c.watcher.Folders() {
		edits.Folders[strconv.Quote(folder)] = exists
	}
	for _, change := range changes {
		edit := Edit{Path: []byte(change.Path)}
		if !c.edited[change.Path] {
			c.edited[change.Path] = true
			edit.Old = c.version(change.Old, &left)
		}
		edit.New = c.version(change.New, &left)
		edits.Files[patch.Quote(change.Path)] = edit
	}
	edits.Stash = c.changedStash(ctx, left)
	return edits, nil
}

// version is nil for a file that does not fit into the bytes that are left, or cannot be read.
func (c *Copy) version(entry object.Entry, left *int64) *Version {
	if !entry.Exists() {
		return &Version{}
	}
	data, held := c.watcher.Held(entry.ID)
	if db := c.store.Objects(); !held {
		size, err := db.Size(entry.ID)
		if err != nil || size > *left {
			return nil
		}
		if data, err = db.ReadBlob(entry.ID); err != nil {
			return nil
		}
	}
	if int64(len(data)) > *left || snapshot.IsPlaceholder(data) {
		return nil
	}
	*left -= int64(len(data))
	if target := string(data); entry.Mode == object.ModeSymlink && strings.HasPrefix(target+"/", c.Dir+"/") {
		data = []byte(copyMark + target[len(c.Dir):])
	}
	return &Version{Mode: entry.Mode, Data: data}
}

// copyMark stands for the copy's folder in the target of a link, which can hold no such byte.
const copyMark = "\x00"

// Redo makes the edits of an earlier copy in a new one. An edited file's patch starts from
// the version that the earlier copy had, so a merge still sees what others have changed since. It
// returns the names of the files that were too large to keep.
func (c *Copy) Redo(ctx context.Context, edits Edits) (lost []string, err error) {
	db, target := c.store.Objects(), update.Target{Root: c.store.Root(), Workspace: c.Dir}
	var writes, bases []object.Change
	for _, name := range slices.Sorted(maps.Keys(edits.Files)) {
		edit := edits.Files[name]
		if edit.Old == nil || edit.New == nil {
			lost = append(lost, name)
			continue
		}
		write, base := object.Change{Path: string(edit.Path)}, object.Change{Path: string(edit.Path)}
		if write.Old, err = target.Read(db, write.Path); err != nil {
			return nil, err
		}
		if write.New, err = c.entry(*edit.New); err != nil {
			return nil, err
		}
		if base.New, err = c.entry(*edit.Old); err != nil {
			return nil, err
		}
		if write.Old != write.New {
			writes = append(writes, write)
		}
		bases = append(bases, base)
	}
	before, err := db.Edit(c.before, bases)
	if err == nil {
		err = target.Apply(ctx, db, writes)
	}
	if err != nil {
		return nil, err
	}
	for _, base := range bases {
		c.edited[base.Path] = true
	}
	c.before = before
	c.redoFolders(edits.Folders)
	if !c.redoStash(ctx, edits.Stash) {
		lost = append(lost, stashName)
	}
	_, err = c.watcher.Changes(ctx) // These edits have been reported.
	return lost, err
}

// redoFolders leaves a folder as it is where others have put files in the way.
func (c *Copy) redoFolders(folders map[string]bool) {
	root, err := os.OpenRoot(c.store.Root())
	if err != nil {
		return
	}
	defer root.Close()
	paths := map[string]bool{}
	for quoted, exists := range folders {
		if path, err := strconv.Unquote(quoted); err == nil {
			paths[strings.TrimSuffix(path, "/")] = exists
		}
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(paths))) {
		if paths[path] {
			_ = root.MkdirAll(path, 0o777)
		} else if info, err := root.Lstat(path); err == nil && info.IsDir() {
			_ = root.Remove(path)
		}
	}
}

func (c *Copy) entry(version Version) (object.Entry, error) {
	if version.Mode == 0 {
		return object.Entry{}, nil
	}
	if rest, inCopy := strings.CutPrefix(string(version.Data), copyMark); inCopy && version.Mode == object.ModeSymlink {
		version.Data = []byte(c.Dir + rest)
	}
	id, err := c.store.Objects().Write(object.TypeBlob, version.Data)
	return object.Entry{Mode: version.Mode, ID: id}, err
}
