package program

import (
	"k8s.io/utils/ptr"

	"baton.dev/baton/internal/protocol"
)

// clone starts a run that pushes from the latest commit of its pull request. It may have waited for
// its turn behind one that has pushed there, and could not push on top of an older commit.
func (p *Program) clone() *protocol.Clone {
	git := p.Git()
	clone := &protocol.Clone{URL: git.URL, Ref: git.Ref, ForPush: p.Has(KindPush), Checkout: ptr.Deref(p.Checkout, protocol.Checkout{})}
	clone.Checkout.Latest = clone.ForPush && p.eventsPullRequest() != nil
	return clone
}

// eventsPullRequest is nil unless the event is about one whose branch is in the workspace's repository.
func (p *Program) eventsPullRequest() *protocol.OpenPullRequest {
	event := p.Run.Event
	if event == nil || !event.PullRequest || event.Fork || event.Branch == "" || p.Cluster && p.Checkout == nil {
		return nil
	}
	return &protocol.OpenPullRequest{Repository: event.Repository, Number: event.Number, Branch: event.Branch}
}
