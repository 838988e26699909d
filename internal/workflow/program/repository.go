package program

import (
	"crypto/sha256"
	"fmt"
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
	return !isRequest(p.Run.Event) || slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Comment != nil && step.Comment.Lines != nil })
}

func isRequest(event *v1.Event) bool {
	return event.Type == v1.EventComment || event.Type == v1.EventReview
}

// NewPush has what all pushes of a run share, and so lacks only what a step says.
func (p *Program) NewPush() *protocol.Push {
	git := ptr.Deref(p.Git(), v1.GitSource{})
	return &protocol.Push{URL: git.URL, Base: git.Ref, Open: p.eventsPullRequest(), Site: p.Site, Job: jobOf(p.Run.Event)}
}

// jobOf is one for all runs on an issue or a pull request, but each comment and review asks for another.
func jobOf(event *v1.Event) string {
	if event == nil || event.Number == 0 {
		return ""
	}
	job := fmt.Appendf(nil, "%s %d %t", event.Repository, event.Number, event.PullRequest)
	if isRequest(event) {
		job = fmt.Appendf(job, " %q %q", event.URL, event.Body)
	}
	sum := sha256.Sum256(job)
	return fmt.Sprintf("%x", sum[:12])
}

// eventsPullRequest is nil unless the event is about one whose branch is in the workspace's repository.
func (p *Program) eventsPullRequest() *protocol.OpenPullRequest {
	event := p.Run.Event
	if event == nil || !event.PullRequest || event.Fork || event.Branch == "" || p.Cluster && p.Checkout == nil {
		return nil
	}
	return &protocol.OpenPullRequest{Repository: event.Repository, Number: event.Number, Branch: event.Branch}
}
