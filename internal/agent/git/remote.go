package git

import (
	"context"
	"strings"

	"baton.dev/baton/internal/snapshot/object"
)

const (
	heads = "refs/heads/"
	// remoteAlias is what git is given in place of an address.
	remoteAlias = "baton://remote"
)

// remoteState is what a push needs to know of the remote.
type remoteState struct {
	// base is the commit that the base ref leads to, and tip that of the branch. Either may be empty.
	base, tip object.ID
	// target is the base if that is a branch, and else the default branch.
	target string
}

// at returns a runner for which remoteAlias is the address. Git rewrites an address only once, so
// the user's rules, which a Destination has applied, are not applied again.
func (s *StagingRepo) at(url string) Runner {
	r := s.git
	if r.relay != nil {
		url = r.relay.URL()
	}
	r.Env = Configure(r.Env, map[string]string{"url." + url + ".insteadOf": remoteAlias})
	return r
}

// inspect fetches the base, and the branch if it has a name yet.
func (s *StagingRepo) inspect(ctx context.Context, to Destination, branch string) (state remoteState, err error) {
	upstream := s.at(to.Upstream)
	refs, defaultBranch, err := upstream.list(ctx, "HEAD", heads+to.Base, heads+branch)
	if err != nil {
		return state, err
	}
	state.target = defaultBranch
	switch {
	case refs[heads+to.Base] != "":
		state.target = to.Base
		state.base, err = s.obtain(ctx, upstream, heads+to.Base, refs)
	case to.Base != "":
		// A tag or a commit. For a branch that only the user has, the default branch is used.
		state.base, _ = upstream.fetch(ctx, to.Base)
	}
	if err == nil && state.base == "" && refs["HEAD"] != "" {
		state.base, err = s.obtain(ctx, upstream, "HEAD", refs)
	}
	destination := s.at(to.URLs[0])
	if err == nil && to.URLs[0] != to.Upstream {
		refs, _, err = destination.list(ctx, heads+branch)
	}
	if err == nil && refs[heads+branch] != "" {
		state.tip, err = s.obtain(ctx, destination, heads+branch, refs)
	}
	return state, err
}

// obtain returns the commit of a branch that the remote has listed, and fetches it unless it is here.
func (s *StagingRepo) obtain(ctx context.Context, remote Runner, ref string, listed map[string]object.ID) (object.ID, error) {
	if s.objects.Has(listed[ref]) {
		return listed[ref], nil
	}
	return remote.fetch(ctx, ref)
}

// list returns those of the refs that the remote has, and its default branch if HEAD is among them.
func (r Runner) list(ctx context.Context, names ...string) (refs map[string]object.ID, defaultBranch string, err error) {
	listing, err := r.Line(ctx, append([]string{"ls-remote", "--symref", "--", remoteAlias}, names...)...)
	refs = map[string]object.ID{}
	for line := range strings.SplitSeq(listing, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		if branch, symbolic := strings.CutPrefix(value, "ref: "+heads); !symbolic {
			refs[ref] = object.ID(value)
		} else if ref == "HEAD" {
			defaultBranch = branch
		}
	}
	return refs, defaultBranch, err
}

func (r Runner) fetch(ctx context.Context, ref string, options ...string) (object.ID, error) {
	args := append([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}, options...)
	if err := r.Run(ctx, append(args, "--", remoteAlias, ref)...); err != nil {
		return "", err
	}
	// Git checks the hashes of the tag and the commit that it reads here.
	id, err := r.Line(ctx, "rev-parse", "--verify", "FETCH_HEAD^{commit}")
	return object.ID(id), err
}

// push never forces.
func (r Runner) push(ctx context.Context, commit object.ID, branch string, options ...string) error {
	args := append([]string{"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"}, options...)
	return r.Run(ctx, append(args, "--", remoteAlias, string(commit)+":"+heads+branch)...)
}
