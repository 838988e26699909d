package proxy

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/workflow/program"
)

// The steps that may read the workspace's repository, ask whether they could push, and push.
var (
	readers    = []program.Kind{program.KindClone, program.KindReview, program.KindPush}
	dryRunners = []program.Kind{program.KindReview, program.KindPush}
	pushers    = []program.Kind{program.KindPush}
)

// repository is that of an attempt's workspace.
type repository struct {
	protocol.Repository
	connection forges.Connection
}

// openRepository refuses a step that is of none of the kinds.
func (p *proxy) openRepository(ctx context.Context, caller runner.ForgeCaller, kinds []program.Kind) (*repository, error) {
	switch {
	case !slices.Contains(kinds, caller.Kind):
		return nil, refuse("a %s step cannot do that on a Forge", caller.Kind)
	case caller.Repository == nil:
		return nil, refuse("the run's workspace is not on a Forge")
	}
	connection, err := p.open(ctx, caller, caller.Repository.Forge, caller.Repository.Path)
	if err != nil {
		return nil, err
	}
	// An approver is shown this address.
	if was := caller.Repository.Site.URL; forges.SiteOf(connection.Forge).URL != was {
		return nil, refuse("Forge %s is no longer at %s, as it was when the run began", caller.Repository.Forge, was)
	}
	return &repository{*caller.Repository, connection}, nil
}

// openForPush also refuses a fork's run.
func (p *proxy) openForPush(ctx context.Context, caller runner.ForgeCaller, kinds []program.Kind) (*repository, error) {
	if caller.Event != nil && caller.Event.Fork {
		return nil, refuse("%v", program.ErrForkPush)
	}
	return p.openRepository(ctx, caller, kinds)
}

// checkBranch refuses the default branch, and any name that a server or a person's git could take for it.
func (r *repository) checkBranch(ctx context.Context, branch string) error {
	first, _, _ := strings.Cut(strings.ToLower(branch), "/")
	if strings.EqualFold(branch, "HEAD") || slices.Contains([]string{"", "refs", "heads", "tags", "remotes", "origin"}, first) {
		return refuse("%q could be taken for another ref: give the branch a plain name, such as baton/fix", branch)
	}
	initial, err := r.connection.DefaultBranch(ctx, r.Path)
	if err != nil {
		return refuse("cannot find the default branch of %s: %v", r.Path, err)
	}
	if strings.EqualFold(norm.NFC.String(branch), norm.NFC.String(initial)) {
		return refuse("%s is the default branch of %s, to which no run may push: push to another, and open a pull request", initial, r.Path)
	}
	return nil
}
