package program

import (
	"slices"

	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// clone starts a run from the latest commit of its pull request, since it may have waited for its turn
// behind one that has pushed there. One that only judges its event's commit stays at that.
func (p *Program) clone() *protocol.Clone {
	git := p.Git()
	clone := &protocol.Clone{URL: git.URL, Ref: git.Ref, ForPush: p.Has(KindPush), Checkout: ptr.Deref(p.Checkout, protocol.Checkout{})}
	clone.Checkout.Latest = p.eventsPullRequest() != nil && (clone.ForPush || !p.judgesCommit())
	return clone
}

// judgesCommit is true unless the event is what a person wrote, and no step comments on that commit's lines.
func (p *Program) judgesCommit() bool {
	written := p.Run.Event.Type == v1.EventComment || p.Run.Event.Type == v1.EventReview
	return !written || slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Comment != nil && step.Comment.Lines != nil })
}

// eventsPullRequest is nil unless the event is about one whose branch is in the workspace's repository.
func (p *Program) eventsPullRequest() *protocol.OpenPullRequest {
	event := p.Run.Event
	if event == nil || !event.PullRequest || event.Fork || event.Branch == "" || p.Cluster && p.Checkout == nil {
		return nil
	}
	return &protocol.OpenPullRequest{Repository: event.Repository, Number: event.Number, Branch: event.Branch}
}
