package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/workflow/program"
)

// ErrUnpushedChanges follows the name of a run.
var ErrUnpushedChanges = errors.New("has changes that were never pushed")

// start is what a copy held when it was made.
type start struct {
	Snapshot object.ID `json:"snapshot"`
	// Tips are what its refs led to. There are none outside a repository.
	Tips []string `json:"tips,omitempty"`
}

// noteStart takes a copy's first snapshot.
func (r *Run) noteStart(ctx context.Context, isRepository bool) error {
	first, err := r.history().Record(ctx)
	if err != nil {
		return err
	}
	found := start{Snapshot: first.Tree}
	if isRepository {
		tips, err := r.git().Line(ctx, "rev-parse", "--all")
		if err != nil {
			return err
		}
		found.Tips = strings.Fields(tips + " " + string(first.Head))
	}
	return writeJSON(r.workspacePath(startFile), found)
}

// hasOtherCommits reports whether steps have left commits beside those of HEAD, as on a branch or in the stash.
func (r *Run) hasOtherCommits(ctx context.Context, tips []string) (bool, error) {
	if len(tips) == 0 {
		return false, nil
	}
	commit, err := r.git().Feed(ctx, "^"+strings.Join(tips, "\n^")+"\n",
		"rev-list", "--max-count=1", "--ignore-missing", "--stdin", "--all", "--not", "--remotes", "HEAD", "--")
	return commit != "", err
}

// CheckPushed returns ErrUnpushedChanges if deleting the run would lose changes in its private copy.
func (r *Run) CheckPushed(ctx context.Context) error {
	status := &r.object.Status
	if !r.hasCopy() || r.sharesWorkspace() || status.State.Program == "" {
		return nil
	}
	p, err := migrate.LoadProgram(ctx, r.Records(), status)
	pushed := false
	if err == nil {
		pushed, err = r.isAllPushed(ctx, p, status)
	}
	if err != nil {
		return fmt.Errorf("%s %w, as far as can be told (%w), in %s", r.name, ErrUnpushedChanges, err, r.Dir())
	}
	if !pushed {
		return fmt.Errorf("%s %w, in %s", r.name, ErrUnpushedChanges, r.Dir())
	}
	return nil
}

func (r *Run) hasCopy() bool {
	_, err := os.Stat(r.workspacePath(copyDir))
	return !r.InPlace() && !errors.Is(err, fs.ErrNotExist)
}

// isAllPushed reports whether the copy's files are those of the latest push, or else those of the start.
func (r *Run) isAllPushed(ctx context.Context, p *program.Program, status *v1.WorkflowRunStatus) (bool, error) {
	var first start
	if err := readJSON(r.workspacePath(startFile), &first); err != nil {
		return false, err
	}
	if other, err := r.hasOtherCommits(ctx, first.Tips); other || err != nil {
		return false, err
	}
	now, err := r.history().Record(ctx)
	if err != nil {
		return false, err
	}
	defer now.Store.Close()
	if now.Tree == first.Snapshot {
		return true, nil
	}
	if pushed, err := r.pushedSnapshot(ctx, p, status); err != nil || pushed != now.Tree {
		return false, err
	}
	// A push leaves out the changes inside a submodule that .gitmodules ignores.
	changes, err := now.Store.Objects().Diff(first.Snapshot, now.Tree)
	return !slices.ContainsFunc(changes, func(change object.Change) bool {
		return slices.ContainsFunc(now.Store.NestedRepositories(), func(dir string) bool { return strings.HasPrefix(change.Path, dir+"/") })
	}), err
}

// pushedSnapshot is that of the latest push that succeeded, if any did.
func (r *Run) pushedSnapshot(ctx context.Context, p *program.Program, status *v1.WorkflowRunStatus) (object.ID, error) {
	for id := status.State.Attempts; id > 0 && p.Has(program.KindPush); id-- {
		record, err := records.LoadAttempt(ctx, r.Records(), status, id)
		if err != nil {
			return "", err
		}
		if attempt := record.Attempt; attempt.Failure == nil && attempt.Pushed != "" {
			return object.ID(attempt.Pushed), nil
		}
	}
	return "", nil
}

// closeCopy removes the copy of a run that has succeeded and pushed all. That of any other run that has
// ended stays for a resume, or for its user.
func (r *Run) closeCopy(ctx context.Context, p *program.Program) {
	status, err := r.stored()
	if err != nil || !status.Phase.Final() {
		return
	}
	switch pushed, _ := r.isAllPushed(ctx, p, &status); { // After an error it is false.
	case !pushed:
		r.notify("Changes that are not pushed stay in %s\nTo get the run's changes into your own files:\n  baton diff %s --apply", r.Dir(), r.name)
	case status.Phase == v1.PhaseSucceeded && p.Has(program.KindPush):
		// The copy goes at once, so that no resume finds half of it.
		if os.Rename(r.workspacePath(copyDir), r.workspacePath(snapshotsDir, copyDir)) == nil {
			_ = errors.Join(mirror.Remove(r.workspacePath(snapshotsDir)), mirror.Remove(r.workspacePath(settingsDir))) // Else they go with the run.
			r.notify("No changes are left to push, so the private copy is removed.")
		}
	}
}
