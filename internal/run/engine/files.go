package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// currentFor is how long a snapshot spares the next attempt from taking one. A person's edit in
// that time counts as the attempt's, as it would a moment later.
const currentFor = time.Second

// files keeps what the state knows of the workspace.
type files struct {
	program *program.Program
	status  *v1.WorkflowRunStatus
}

// history names the snapshots that the run shares with its predecessors and successors.
func (f files) history() string {
	return cmp.Or(f.status.State.Files.History, fmt.Sprintf("%s-%d", f.program.Run.Name, f.status.StartedAt.Unix()))
}

// describe is what an attempt that begins now is told.
func (f files) describe(now time.Time) *protocol.Files {
	if f.program.Debug {
		return nil
	}
	if !f.program.SharesFiles() {
		return &protocol.Files{}
	}
	state := f.status.State.Files
	told := &protocol.Files{
		Store:   protocol.StoresDir + "/" + f.history(),
		History: f.history(),
		Known:   protocol.Known{Attempt: state.Latest, Seq: state.Seq, Snapshot: state.Snapshot, Group: state.Group},
		Current: state.TakenAt != nil && now.Sub(state.TakenAt.Time) < currentFor,
	}
	if f.program.Has(program.KindClone) {
		told.Store = ".git/baton"
	}
	return told
}

// note takes in what an attempt has done to the workspace.
func (f files) note(step *program.Step, attempt *records.Attempt, now time.Time) {
	state, change := &f.status.State.Files, attempt.Change
	switch {
	case !f.program.SharesFiles():
	case change == nil || change.Missing != "":
		if MayHaveChanged(step, attempt) {
			state.Changes++
			state.TakenAt = nil
		}
	case change.Seq > state.Seq:
		if change.Changed && change.Snapshot != state.Snapshot {
			state.Changes++
		}
		// A change that adds nothing stays out of the chain that readers follow.
		if len(change.Files) > 0 || change.Snapshot != state.Snapshot {
			state.Latest, state.Seq, state.Snapshot, state.Group = attempt.ID, change.Seq, change.Snapshot, change.Group
		}
		state.TakenAt = new(metav1.NewMicroTime(now))
	}
}

// notePause has the next attempt look for what a person has changed meanwhile.
func (f files) notePause() { f.status.State.Files.TakenAt = nil }

// unreported are the failures after which an agent may not have said what it changed.
var unreported = []v1.Reason{
	v1.ReasonInterrupted, v1.ReasonOutcomeUnknown, v1.ReasonCancelled, v1.ReasonTimeout,
	v1.ReasonOOMKilled, v1.ReasonAgentFailed, v1.ReasonServiceFailed, v1.ReasonLimitExceeded,
}

// MayHaveChanged is false of an attempt that is known to have left the workspace as it was.
func MayHaveChanged(step *program.Step, attempt *records.Attempt) bool {
	if change := attempt.Change; change != nil {
		return change.Changed || change.Missing != ""
	}
	return step != nil && step.WritesWorkspace() && attempt.Failure != nil && slices.Contains(unreported, attempt.Failure.Reason)
}

// earlierTry names the leaf's attempt before the present one, if what that changed is still in the workspace.
func (n *node) earlierTry() v1.Ref {
	switch {
	case !n.program.SharesFiles() || !n.step.WritesWorkspace() || n.step.Isolation == v1.IsolationMerge:
		return ""
	case len(n.Failures) > 0:
		return n.Failures[0]
	}
	return n.Leaf.GoesOnFrom
}

// unreportedTries lists a leaf's attempts since the last one that said what it had changed.
func unreportedTries(v view) (ids []int32) {
	for ref := v.at.earlierTry(); ref != ""; {
		record, err := v.read(ref)
		if err != nil || (record.Attempt.Change != nil && record.Attempt.Change.Missing == "") {
			break
		}
		ids, ref = append(ids, record.Attempt.ID), record.Attempt.EarlierTry
	}
	return ids
}

// needsReview reports whether there is anything to show with an approval.
func (f files) needsReview(approval *program.Approval) bool {
	state := f.status.State.Files
	return approval.Push != "" || state.Changes > 0 && state.Seq > 0
}

// complete adds to an assignment what depends on the workspace's history, none of which is in its
// fingerprint. A failed read aborts the call.
func (f files) complete(assignment *protocol.Assignment, v view, now time.Time) {
	if assignment.Comment != nil { // It has no workspace.
		assignment.Comment.Key = commentKey(f.history(), v.at)
		return
	}
	if assignment.Files = f.describe(now); assignment.Files != nil {
		assignment.Files.Unreported = unreportedTries(v)
	}
	switch n := v.at; n.step.Kind {
	case program.KindReview:
		assignment.Review.Push, assignment.Review.BranchIsTemplate = previewPush(v)
	case program.KindRestore:
		if index, err := v.read(f.status.State.Reusable); err == nil {
			assignment.Restore.Attempts = index.Reusable.Undone
		}
		if n.parent.parent != nil {
			assignment.Restore.LastAttempt = f.status.State.Inherited
		}
	case program.KindPush:
		assignment.Push.Approved, _ = f.approval(n, v.read)
	}
}
