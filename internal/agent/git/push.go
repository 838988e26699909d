package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/snapshot/object"
)

// shallowFile lists the commits at which a shallow history ends.
const shallowFile = "shallow"

// PushRequest says what to publish where.
type PushRequest struct {
	Snapshot    Snapshot
	Destination Destination
	// Branch is empty if it has no name yet. Such a push can be planned, but not made.
	Branch  string
	Message string
	// Run tells this run's commits from those of others. History, if set, is shared with its predecessors.
	Run, History string
	// Job is shared with the other runs whose commits this one may replace.
	Job string
	// FollowsUp says that the run started from the Branch, which is that of a pull request.
	FollowsUp bool
}

// Plan is what a push would do. A review shows one, and a push carries one out.
type Plan struct {
	// Head is the commit that the files go on top of.
	Head object.ID
	// Tree has the files that are published, and From those of the remote that the work started from.
	From, Tree object.ID
	// Commit is what the branch will be at. It is empty if there is nothing to publish.
	Commit object.ID
	// OnlyInCommits lists files of which the new commits have a version that neither tree has.
	OnlyInCommits []string

	staging *StagingRepo
	request PushRequest
	graph   graph
	remote  remoteState
	// commits are those that the remote lacks, parents first.
	commits []*commit
}

// CheckBranch returns an error unless git accepts the name for a branch.
func (r Runner) CheckBranch(ctx context.Context, name string) error {
	if err := r.Run(ctx, "check-ref-format", heads+name); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%q is not a valid name for a branch", name))
	}
	return nil
}

// Plan works out a push, and fails if that would be refused. It changes nothing on the remote.
func (s *StagingRepo) Plan(ctx context.Context, req PushRequest) (*Plan, error) {
	tree, err := s.candidate(ctx, req.Snapshot)
	if err != nil {
		return nil, err
	}
	remote, err := s.inspect(ctx, req.Destination, req.Branch)
	if err != nil {
		return nil, err
	}
	plan := func() (*Plan, error) {
		p := &Plan{Head: req.Snapshot.Head, Tree: tree, staging: s, request: req, graph: newGraph(s.objects), remote: remote}
		return p, p.complete(ctx)
	}
	p, err := plan()
	_, unseen := errors.AsType[unseenCommitError](err)
	if (unseen || errors.Is(err, object.ErrNotFound)) && remote.base != "" && s.isShallow() {
		// The part of the history that the workspace lacks may settle it.
		if _, err := s.at(req.Destination.Upstream).fetch(ctx, heads+remote.target, "--unshallow"); err != nil {
			return nil, err
		}
		return plan()
	}
	return p, err
}

func (s *StagingRepo) isShallow() bool {
	_, err := os.Stat(filepath.Join(s.dir, shallowFile))
	return err == nil
}

// unmarkShallow has git send the history of commits that the workspace calls shallow, though it has their parents.
func (s *StagingRepo) unmarkShallow(commits []*commit) error {
	if !s.isShallow() {
		return nil
	}
	file, whole := filepath.Join(s.dir, shallowFile), idSet(commits)
	list, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	kept := filter(slices.Collect(strings.Lines(string(list))), func(line string) bool { return !whole[object.ID(strings.TrimSpace(line))] })
	return errors.Join(os.Remove(file), os.WriteFile(file, []byte(strings.Join(kept, "")), 0o600)) //nolint:gosec // The directory is our own.
}

func (p *Plan) complete(ctx context.Context) error {
	start, err := p.graph.mergeBase(ctx, p.Head, p.remote.base)
	if err != nil {
		return err
	}
	if p.From, err = p.staging.treeOf(start); err != nil {
		return err
	}
	tipTree, err := p.staging.treeOf(p.remote.tip)
	if err != nil {
		return err
	}
	unchanged := p.From == p.Tree
	// Work that goes on from the branch is compared with that, which shows what it undoes there.
	if continues, err := p.continuesBranch(ctx, start); err != nil {
		return err
	} else if continues {
		p.From, unchanged = tipTree, false
	}
	switch {
	case unchanged:
		return nil
	case p.remote.tip != "" && tipTree == p.Tree:
		p.Commit = p.remote.tip
		return nil
	}
	if err := p.checkStartKept(ctx); err != nil {
		return err
	}
	if p.Commit, err = p.newTip(ctx, p.request.Snapshot.StartHead); err != nil {
		return err
	}
	if p.commits, err = p.graph.only(ctx, p.Commit, p.remote.base, p.remote.tip); err != nil {
		return err
	}
	return cmp.Or(p.checkContents(ctx, p.request.Snapshot.IgnoredAtStart), p.staging.unmarkShallow(p.commits))
}

// continuesBranch reports whether the workspace's history has the branch, and start does not.
func (p *Plan) continuesBranch(ctx context.Context, start object.ID) (bool, error) {
	if inHead, err := p.graph.contains(ctx, p.remote.tip, p.Head); err != nil || !inHead {
		return false, err
	}
	inStart, err := p.graph.contains(ctx, p.remote.tip, start)
	return !inStart, err
}

// Objects reads the plan's trees.
func (p *Plan) Objects() *object.Database { return p.staging.objects }

// Target is the branch that a pull request should go to.
func (p *Plan) Target() string { return p.remote.target }

// NewCommit is a commit that the remote lacks.
type NewCommit struct {
	// ID is empty for the commit that the push makes.
	ID object.ID
	object.Commit
}

// NewCommits lists the commits that the push would publish, parents first.
func (p *Plan) NewCommits() (commits []NewCommit) {
	for _, c := range p.commits {
		listed := NewCommit{ID: c.ID, Commit: c.Commit}
		if c.ID == p.Commit && c.ID != p.Head {
			listed.ID = ""
		}
		commits = append(commits, listed)
	}
	return commits
}

// DryRun finds out whether the credentials allow the push, without making it.
func (p *Plan) DryRun(ctx context.Context) error {
	if p.Commit == "" {
		return nil
	}
	// A branch without a name is tried under one that no branch has.
	branch := cmp.Or(p.request.Branch, "baton-"+string(p.Commit))
	for _, url := range p.request.Destination.URLs {
		if err := p.staging.at(url).push(ctx, p.Commit, branch, "--dry-run"); err != nil {
			return err
		}
	}
	return nil
}

// Push makes the remote branch hold the plan's files. It never forces, and may be repeated.
func (p *Plan) Push(ctx context.Context) error {
	if p.Commit == "" {
		return nil
	}
	branch := p.request.Branch
	for i, url := range p.request.Destination.URLs {
		remote, tip := p.staging.at(url), p.remote.tip
		if i > 0 {
			refs, _, err := remote.list(ctx, heads+branch)
			if err != nil {
				return err
			}
			tip = refs[heads+branch]
		}
		if tip == p.Commit {
			continue
		}
		if err := p.runHook(ctx, url, tip); err != nil {
			return err
		}
		if err := remote.push(ctx, p.Commit, branch); err != nil {
			return err
		}
	}
	return nil
}

// runHook runs the user's hook in the workspace, where it can read the commits that are being pushed.
func (p *Plan) runHook(ctx context.Context, url string, tip object.ID) error {
	s := p.staging
	if s.hook == "" {
		return nil
	}
	r := s.user.With("GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(s.dir, "objects"), "GIT_NO_REPLACE_OBJECTS=1")
	none := object.ID(strings.Repeat("0", len(p.Commit)))
	update := fmt.Sprintf("%s %[1]s %s %s", p.Commit, heads+p.request.Branch, cmp.Or(tip, none))
	return runHook(ctx, r, s.hook, p.request.Destination.Remote, url, update)
}
