// Package mirror copies, updates and removes trees of files.
package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const workers = 4

// Options say what is copied, and what is noted of it. Both functions get the path of the original.
type Options struct {
	// Skip is asked for each entry, one at a time.
	Skip func(path string, entry fs.DirEntry) bool
	// Sum, if set, gives the Sum of a small file. It is called from several goroutines.
	Sum func(path string, data []byte) string
}

// Copy copies a file or a directory with its modes, times and links, and follows no link. It
// leaves out what skip names, and what is missing, unreadable or a device.
func Copy(ctx context.Context, from, to string, skip func(path string, entry fs.DirEntry) bool) error {
	return new(Entry).copy(ctx, from, to, Options{Skip: skip})
}

// Update is Copy for a directory, and makes e its record. Where e is that of an earlier copy, which
// Salvage has just brought to the same place, only what has changed in the original is copied.
func (e *Entry) Update(ctx context.Context, from, to string, options Options) error {
	if err := e.copy(ctx, from, to, options); err != nil {
		return err
	}
	return e.awaitTick(to)
}

// copier makes folders on one goroutine, and hands the files of each to one other. Several that
// create files in the same folder would only wait for its lock.
type copier struct {
	Options
	files *errgroup.Group
	began int64
}

func (e *Entry) copy(ctx context.Context, from, to string, options Options) error {
	info, err := os.Lstat(from)
	if err != nil || options.Skip(from, fs.FileInfoToDirEntry(info)) {
		return ignoreUnreadable(err)
	}
	files, ctx := errgroup.WithContext(ctx)
	files.SetLimit(workers)
	c := &copier{Options: options, files: files, began: time.Now().UnixNano()}
	if e.Type = info.Mode().Type(); !info.IsDir() {
		return c.copyFile(location{unix.AT_FDCWD, from, from}, location{unix.AT_FDCWD, to, to}, e)
	}
	if err := os.MkdirAll(to, dirMode); err != nil {
		return err
	}
	err = c.copyFolder(ctx, from, to, e)
	return errors.Join(files.Wait(), err)
}

func (c *copier) copyFolder(ctx context.Context, from, to string, folder *Entry) error {
	if err := c.list(from, to, folder); err != nil {
		return err
	}
	c.files.Go(func() error { return c.copyFiles(ctx, from, to, folder) })
	for i := range folder.Entries {
		if e := &folder.Entries[i]; e.Type.IsDir() {
			if err := c.copyFolder(ctx, from+"/"+e.Name, to+"/"+e.Name, e); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// list gives a folder the entries of its original. It removes the others, and makes those that are folders.
func (c *copier) list(from, to string, folder *Entry) error {
	originals, err := os.ReadDir(from)
	if ignoreUnreadable(err) != nil {
		return err
	}
	entries := make([]Entry, 0, len(originals))
	for _, original := range originals {
		kind := original.Type()
		if !c.Skip(from+"/"+original.Name(), original) && kind&^(fs.ModeDir|fs.ModeSymlink) == 0 {
			entries = append(entries, Entry{Name: original.Name(), Type: kind})
		}
	}
	kept := make([]bool, len(entries))
	for _, old := range folder.Entries {
		if i, found := slices.BinarySearchFunc(entries, old.Name, compareName); found && entries[i].Type == old.Type {
			entries[i], kept[i] = old, true
		} else if err := Remove(to + "/" + old.Name); err != nil {
			return err
		}
	}
	folder.Entries = entries
	for i := range entries {
		if entries[i].Type.IsDir() && !kept[i] {
			if err := makeFolder(to + "/" + entries[i].Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// dirMode is that of the user's own directories, before the umask.
const dirMode = 0o777

func makeFolder(path string) error {
	if os.Mkdir(path, dirMode) == nil {
		return nil
	}
	return os.MkdirAll(path, dirMode) // It may be there already.
}

func (c *copier) copyFiles(ctx context.Context, from, to string, folder *Entry) error {
	source, err := location{unix.AT_FDCWD, from, from}.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return ignoreUnreadable(err)
	}
	defer unix.Close(source)
	// With a final dot, the caller's own folder may be a link.
	target, err := location{unix.AT_FDCWD, to + "/.", to}.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	for i := range folder.Entries {
		e := &folder.Entries[i]
		if e.Type.IsDir() || e.Original != unknown && e.Original == statAt(source, e.Name) {
			continue
		}
		err := c.copyFile(location{source, e.Name, from + "/" + e.Name}, location{target, e.Name, to + "/" + e.Name}, e)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	folder.Copy = statAt(target, ".")
	return nil
}

func ignoreUnreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
