// Package update changes the files of a workspace, all or nothing.
//
// The new contents are first written beside their places. Then only renames are left, which move
// each old file aside and its successor in, and which can be reversed without free space. A journal
// in the workspace lets the next process reverse them if this one is killed.
package update

import (
	"context"
	"errors"
	"fmt"
	"os"

	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/snapshot/object"
)

// Target is the files to change. Both of its paths are absolute.
type Target struct {
	// Root is where the paths of changes start. It is Workspace or a folder above it.
	Root      string
	Workspace string
}

// ConflictError names files that are not as an update expects them, or are in its way.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	return "other changes are in the way, in " + clip.List(e.Paths)
}

// Check returns the ConflictError that Apply would.
func (t Target) Check(db *object.Database, changes []object.Change) error {
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	_, err = makePlan(files{root, db.Format()}, changes)
	return err
}

// Apply makes the changes, or after any error none of them. It replaces only a file that is the
// change's Old entry, and never writes through a link.
func (t Target) Apply(ctx context.Context, db *object.Database, changes []object.Change) error {
	return t.apply(ctx, db, changes, (*os.Root).Rename)
}

func (t Target) apply(ctx context.Context, db *object.Database, changes []object.Change, rename renameFunc) error {
	if len(changes) == 0 {
		return nil
	}
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	journal, err := t.lockJournal(ctx, os.O_CREATE)
	if err != nil {
		return unchanged(err)
	}
	defer journal.file.Close()

	tree := files{root, db.Format()}
	plan, err := makePlan(tree, changes)
	if err != nil {
		return errors.Join(err, journal.remove())
	}
	plan.InWorkspace = t.Root == t.Workspace
	moves := mover{files: tree, plan: plan, rename: rename}
	if err := carryOut(ctx, db, moves, journal); err != nil {
		if stuck := journal.finish(moves); stuck != nil {
			return fmt.Errorf("%w; and the files could not be put back yet: %w", err, stuck)
		}
		return unchanged(err)
	}
	// The update is made. What cannot be removed now is left to Recover.
	_ = journal.finish(moves)
	moves.removeEmptyFolders(t.Workspace)
	return nil
}

func unchanged(cause error) error { return fmt.Errorf("no file was changed: %w", cause) }

func carryOut(ctx context.Context, db *object.Database, moves mover, journal *journal) error {
	if err := journal.write(moves.plan); err != nil {
		return err
	}
	if err := stage(ctx, db, moves.files, moves.plan); err != nil {
		return err
	}
	if err := journal.setMoving(true); err != nil {
		return err
	}
	if err := moves.forward(); err != nil {
		return err
	}
	return journal.setMoving(false)
}

// Recover waits for an update that is under way, and takes back one whose process was killed.
func (t Target) Recover(ctx context.Context) error {
	journal, err := t.lockJournal(ctx, 0)
	if journal == nil {
		return err
	}
	defer journal.file.Close()
	return journal.remove()
}

// Read stores the file or link at a path in db. Anything else, and whatever is behind a link, is
// the zero Entry.
func (t Target) Read(db *object.Database, path string) (object.Entry, error) {
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return object.Entry{}, err
	}
	defer root.Close()
	tree := files{root, db.Format()}
	info, err := tree.lstat(path)
	if err != nil {
		return object.Entry{}, err
	}
	return tree.entry(path, info, db.Keep)
}
