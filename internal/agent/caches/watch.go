package caches

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/flock"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/regular"
)

const (
	markPrefix = "unsearched-"
	// searchTime is longer than a Pod has to end in.
	searchTime = 45 * time.Second
)

// Watch is the mark of an attempt that may be writing a secret into a cache. Its agent holds a lock on
// the file, and removes it if there is none. Otherwise it stays, with what was found if anything was.
type Watch struct {
	cache Cache
	mark  *os.File
	// since is by the clock of the volume, which need not be the node's.
	since int64
}

// watch adds to the attempt's id, since a debug run on the same volume counts from 1 too.
func (c Cache) watch(attempt int32) (*Watch, error) {
	mark, err := os.OpenFile(c.statePath(fmt.Sprint(markPrefix, attempt, "-", rand.Text())), os.O_RDWR|os.O_CREATE, snapshot.FileMode)
	if err != nil {
		return nil, err
	}
	since, err := changedAt(mark.Name())
	if err := errors.Join(err, flock.Apply(mark, syscall.LOCK_EX|syscall.LOCK_NB)); err != nil {
		return nil, errors.Join(err, mark.Close())
	}
	return &Watch{c, mark, since}, nil
}

// End searches the files that have changed since the attempt began. Its processes must have ended.
func (w *Watch) End(secrets *mask.Masker) error {
	defer w.mark.Close()
	if !secrets.IsEmpty() {
		if err := w.search(secrets); err != nil {
			_, err = w.mark.WriteString(secrets.String(err.Error()))
			return err
		}
	}
	return os.Remove(w.mark.Name())
}

func (w *Watch) search(secrets *mask.Masker) error {
	return filepath.WalkDir(w.cache.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = w.searchEntry(path, entry, secrets)
		}
		// The next step is at work already. What this one cannot read, it has not written.
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return fmt.Errorf("%s: %w", path, err)
	})
}

func (w *Watch) searchEntry(path string, entry fs.DirEntry, secrets *mask.Masker) error {
	if changed, err := changedAt(path); err != nil || changed < w.since {
		return err
	}
	var target string
	if entry.Type() == fs.ModeSymlink {
		target, _ = os.Readlink(path) // One that is gone leads nowhere.
	}
	if _, err := secrets.Copy(io.Discard, strings.NewReader(path+" "+target)); err != nil || !entry.Type().IsRegular() {
		return err
	}
	file, _, err := regular.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = secrets.Copy(io.Discard, file)
	return err
}

// changedAt is a time that no program can set back.
func changedAt(path string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return stat.Ctim.Nano(), err
}

// checkSearched waits for the searches that are under way, and fails if any mark stays.
func (c Cache) checkSearched(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	entries, err := os.ReadDir(c.statePath(""))
	for _, entry := range entries {
		if rest, isMark := strings.CutPrefix(entry.Name(), markPrefix); isMark && err == nil {
			attempt, _, _ := strings.Cut(rest, "-")
			err = awaitSearch(ctx, c.statePath(entry.Name()), attempt)
		}
	}
	return err
}

func awaitSearch(ctx context.Context, path, attempt string) error {
	mark, _, err := regular.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer mark.Close()
	if flock.Await(ctx, mark, syscall.LOCK_SH) == nil && !flock.IsInPlace(mark) {
		return nil
	}
	if found, _ := io.ReadAll(io.LimitReader(mark, 1<<10)); len(found) > 0 {
		return errors.New(string(found))
	}
	return fmt.Errorf("attempt %s did not finish searching it for secrets", attempt)
}
