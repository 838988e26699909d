package engine

import (
	"cmp"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// This file finds the approval that binds a push. Copies and members ask at the same time, so the
// latest approval need not be the one that has shown it.

// keepApproval notes that a person has approved the review of a push, unless files have changed since that began.
func (t *transition) keepApproval(n *node) {
	review, files := n.Visit.Review, &t.state.Files
	if review.Record == "" || n.step.Approval.Push == "" || review.Changes != files.Changes {
		return
	}
	approval := &records.Approval{Path: n.Path, Review: review.Record}
	if files.Approved.Changes == files.Changes {
		approval.Earlier = files.Approved.Record
	}
	files.Approved = v1.Review{Record: t.store.add(&records.Record{Approval: approval}), Changes: files.Changes}
}

// approval returns what binds a push, if anything does, and whether its approver was shown this very
// push. One who was shown another has approved the files, but not the branch.
func (f files) approval(push *node, read records.Reader) (approved *protocol.Approved, shown bool) {
	ref, shown := f.binding(push, read)
	if ref == "" {
		return nil, false
	}
	record, err := read(ref)
	if err != nil {
		return nil, false
	}
	if approved = record.Attempt.Review.Approved(); approved == nil {
		return nil, false
	}
	if !shown {
		approved.Branch = ""
	}
	return approved, shown
}

// binding is the review whose files a push is to publish. That is the one of its own approval, or else
// one since which no step has changed files: the latest that has shown this push, or else the latest.
func (f files) binding(push *node, read records.Reader) (review v1.Ref, shown bool) {
	for at := range push.outward() {
		if at.Visit != nil && at.step == push.step && at.Visit.Review.Record != "" {
			return at.Visit.Review.Record, true
		}
	}
	state := f.status.State.Files
	for ref := state.Approved.Record; ref != "" && state.Approved.Changes == state.Changes; {
		record, err := read(ref)
		if err != nil {
			return "", false
		}
		approval := record.Approval
		if f.program.Step(approval.Path.Step()).Approval.Push == push.step.Name && !inDifferentCopies(approval.Path, push.Path) {
			return approval.Review, true
		}
		review, ref = cmp.Or(review, approval.Review), approval.Earlier
	}
	return review, false
}

// inDifferentCopies reports whether two paths lead through two copies of one forEach.
func inDifferentCopies(a, b v1.Path) bool {
	first, second := a.Segments(), b.Segments()
	for i := 0; i < min(len(first), len(second)) && first[i].Step == second[i].Step; i++ {
		if one, other := first[i].Copy, second[i].Copy; one != other && one != v1.NoCopy && other != v1.NoCopy {
			return true
		}
	}
	return false
}
