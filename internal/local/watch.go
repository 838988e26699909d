package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runlist"
)

// unlockPause gives a driver that has stopped answering the time to let go of its lock.
const unlockPause = 100 * time.Millisecond

// WatchList reports all runs, and then each change, until the context ends or report fails. It also
// fails if notifications were lost, and can then be called again.
func (h Host) WatchList(ctx context.Context, report func(runlist.Change) error) error {
	files, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching local runs: %w", err)
	}
	defer files.Close()
	w := &listWatcher{
		host: h, files: files, undriven: make(chan string),
		known: map[string]*v1.WorkflowRun{}, unreadable: map[string]error{}, followed: map[string]bool{},
	}
	defer w.followers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	names, err := w.begin()
	for whole := true; err == nil; whole = false {
		change := runlist.Change{Whole: whole}
		for _, name := range names {
			err = errors.Join(err, w.refresh(ctx, name, &change))
		}
		for _, name := range slices.Sorted(maps.Keys(w.unreadable)) {
			change.Warnings = append(change.Warnings, w.unreadable[name])
		}
		if err := report(change); err != nil {
			return err
		}
		if err == nil {
			names, err = w.next(ctx)
		}
	}
	return fmt.Errorf("watching local runs: %w", err)
}

// listWatcher watches the folder of all runs, and those of the runs that can still change.
type listWatcher struct {
	host       Host
	files      *fsnotify.Watcher
	known      map[string]*v1.WorkflowRun
	unreadable map[string]error

	// A driver that is killed changes no file, so each is followed until it is gone.
	followed  map[string]bool
	followers sync.WaitGroup
	undriven  chan string
}

// begin also lists the folders that are not yet runs.
func (w *listWatcher) begin() (names []string, err error) {
	if err := errors.Join(os.MkdirAll(w.host.Dir, 0o700), w.files.Add(w.host.Dir)); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(w.host.Dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// next waits until a run may have changed.
func (w *listWatcher) next(ctx context.Context) (names []string, err error) {
	root := filepath.Clean(w.host.Dir)
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-w.files.Errors:
			return nil, err
		case name := <-w.undriven:
			delete(w.followed, name)
			return []string{name}, nil
		case event := <-w.files.Events:
			switch dir, entry := filepath.Dir(event.Name), filepath.Base(event.Name); {
			case event.Name == root && event.Has(fsnotify.Remove|fsnotify.Rename):
				return nil, fmt.Errorf("%s was removed", root)
			case dir == root:
				return []string{entry}, nil
			case entry == headerFile || entry == statusFile || entry == driverFile:
				return []string{filepath.Base(dir)}, nil
			}
		}
	}
}

// refresh reads a run, and adds what has become of it to the change.
func (w *listWatcher) refresh(ctx context.Context, name string, change *runlist.Change) error {
	dir := filepath.Join(w.host.Dir, name)
	run, err := w.host.Open(name)
	if err != nil || !run.object.Status.Phase.Final() {
		if err := w.files.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		w.follow(ctx, &Run{host: w.host, name: name})
		run, err = w.host.Open(name) // It may have changed before it was watched.
	}
	if last := w.known[name]; last != nil && (err != nil || last.UID != run.object.UID) {
		change.Removed = append(change.Removed, last)
	}
	delete(w.known, name)
	delete(w.unreadable, name)
	switch {
	case errors.Is(err, ErrNotFound):
	case err != nil:
		w.unreadable[name] = err
	default:
		w.known[name] = &v1.WorkflowRun{ObjectMeta: run.object.ObjectMeta}
		change.Runs = append(change.Runs, run.object)
		if run.object.Status.Phase.Final() {
			_ = w.files.Remove(dir) // Most were never watched.
		}
	}
	return nil
}

// follow sends a run's name on undriven when its driver, if it has one, is gone.
func (w *listWatcher) follow(ctx context.Context, run *Run) {
	if driven, _ := run.driven(); !driven || w.followed[run.name] {
		return
	}
	w.followed[run.name] = true
	w.followers.Go(func() {
		for driven := true; driven && ctx.Err() == nil; driven, _ = run.driven() {
			_ = run.watchDriver(ctx, func(v1.WorkflowRunStatus) {}, nil) // Only its end matters.
			time.Sleep(unlockPause)
		}
		select {
		case w.undriven <- run.name:
		case <-ctx.Done():
		}
	})
}
