package git

import (
	"context"
	"strings"
)

const heads = "refs/heads/"

// remoteState is what a delivery needs to know of the remote.
type remoteState struct {
	// base is the commit that the base ref leads to, and tip that of the branch. Either may be empty.
	base, tip string
	// target is the base if that is a branch, and else the default branch.
	target string
}

func (o *Outbox) inspect(ctx context.Context, d Delivery) (state remoteState, err error) {
	listing, err := o.git.Line(ctx, "ls-remote", "--symref", "--", d.Remote, "HEAD", heads+d.Base, heads+d.Branch)
	if err != nil {
		return state, err
	}
	exists := map[string]bool{}
	for line := range strings.SplitSeq(listing, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		if branch, ok := strings.CutPrefix(value, "ref: "+heads); ok && ref == "HEAD" {
			state.target = branch
		} else {
			exists[ref] = true
		}
	}
	switch {
	case exists[heads+d.Base]:
		state.target = d.Base
		state.base, err = o.fetch(ctx, d.Remote, heads+d.Base)
	case d.Base != "":
		// A tag or a commit. For a branch that only the user has, the default branch stands in.
		state.base, _ = o.fetch(ctx, d.Remote, d.Base)
	}
	if err == nil && state.base == "" && exists["HEAD"] {
		state.base, err = o.fetch(ctx, d.Remote, "HEAD")
	}
	if err == nil && exists[heads+d.Branch] {
		state.tip, err = o.fetch(ctx, d.Remote, heads+d.Branch)
	}
	return state, err
}

func (o *Outbox) fetch(ctx context.Context, remote, ref string) (commit string, err error) {
	if err := o.git.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, ref); err != nil {
		return "", err
	}
	return o.git.commit(ctx, "FETCH_HEAD"), nil
}
