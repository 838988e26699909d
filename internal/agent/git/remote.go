package git

import (
	"context"
	"strings"
)

// remoteState is what a delivery needs to know of the remote.
type remoteState struct {
	// base is the commit that the base ref leads to, and tip that of the branch. Either may be empty.
	base, tip string
	// target is the base if that is a branch, and else the default branch.
	target string
}

func (o *Outbox) fetch(ctx context.Context, d Delivery) (remoteState, error) {
	const heads = "refs/heads/"
	out, err := o.git.Line(ctx, "ls-remote", "--symref", "--", d.Remote, "HEAD", heads+d.Base, heads+d.Branch)
	if err != nil {
		return remoteState{}, err
	}
	var state remoteState
	exists := map[string]bool{}
	for line := range strings.SplitSeq(out, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		if branch, ok := strings.CutPrefix(value, "ref: "+heads); ok && ref == "HEAD" {
			state.target = branch
		} else {
			exists[ref] = true
		}
	}
	get := func(ref string) string {
		if o.git.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", d.Remote, ref) != nil {
			return ""
		}
		return o.git.commit(ctx, "FETCH_HEAD")
	}
	// A fetch that fails leaves its commit unknown. The push then reports the cause, or is refused.
	if exists[heads+d.Base] {
		state.target, state.base = d.Base, get(heads+d.Base)
	} else if d.Base != "" {
		state.base = get(d.Base)
	}
	if state.base == "" && exists["HEAD"] {
		state.base = get("HEAD")
	}
	if exists[heads+d.Branch] {
		state.tip = get(heads + d.Branch)
	}
	return state, ctx.Err()
}
