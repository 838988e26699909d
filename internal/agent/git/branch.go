package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/snapshot/object"
)

// The headers of Baton's commits.
const (
	// historyHeader names what a run shares with its predecessors and successors.
	historyHeader = "baton-history"
	// jobHeader has PushRequest.Job.
	jobHeader = "baton-job"
	// stepCommitHeader names a commit further down that a step has made. Nothing else tells that from
	// a person's, since a laptop's steps have the user's name.
	stepCommitHeader = "baton-step-commit"
)

// maker says who made a commit. Of two claims, the greater counts.
type maker int

const (
	aPerson maker = iota
	anotherJob
	thisJob
	// thisRun includes its predecessors.
	thisRun
)

// unseenCommitError refuses to replace somebody else's work.
type unseenCommitError struct {
	branch string
	commit *commit
	maker  maker
}

func (e unseenCommitError) Error() string {
	const room = 100
	by, advice := e.commit.Committer, "start from that branch, or push to another"
	if e.maker == anotherJob {
		advice = "it was made for another request, so ask for the change on the branch's pull request, or delete the branch to start over"
	}
	return fmt.Sprintf("the branch %s has a commit that this run has not seen, and would undo: %.12s %q by %s: %s",
		e.branch, e.commit.ID, clip.Line(e.commit.Subject(), room), clip.Line(by.Name+" <"+by.Email+">", room), advice)
}

func committer(run string) string { return fmt.Sprintf("%s (run %s)", Name, run) }

// parents puts the new commit on top of the branch as well as of the workspace's history.
func (p *Plan) parents(ctx context.Context) ([]object.ID, error) {
	head, tip := p.Head, p.remote.tip
	unseen, err := p.graph.only(ctx, tip, head)
	if err != nil {
		return nil, err
	}
	if len(unseen) == 0 {
		return slices.DeleteFunc([]object.ID{head}, func(id object.ID) bool { return id == "" }), nil
	}
	if err := p.checkReplaceable(ctx, unseen); err != nil {
		return nil, err
	}
	if contained, err := p.graph.contains(ctx, head, tip); err != nil || contained {
		return []object.ID{tip}, err
	}
	return []object.ID{tip, head}, nil
}

// checkReplaceable makes sure that each commit whose files the push replaces is an earlier try at the
// same job: another run's while it is only on this branch, and else only this run's.
func (p *Plan) checkReplaceable(ctx context.Context, unseen []*commit) error {
	unmerged, err := p.graph.only(ctx, p.remote.tip, p.Head, p.remote.base)
	if err != nil {
		return err
	}
	onlyHere, startedHere := idSet(unmerged), p.request.FollowsUp || p.request.Branch == p.remote.target
	makers := map[object.ID]maker{}
	for _, c := range slices.Backward(unseen) {
		if c.Committer.Email == Email {
			headers, err := p.staging.headers(c.ID)
			if err != nil {
				return err
			}
			for _, id := range append(headers[stepCommitHeader], string(c.ID)) {
				makers[object.ID(id)] = max(makers[object.ID(id)], p.request.makerOf(c, headers))
			}
		}
		by := makers[c.ID]
		if by != thisRun && (by != thisJob || !onlyHere[c.ID] || startedHere) {
			return unseenCommitError{p.request.Branch, c, by}
		}
	}
	return nil
}

// makerOf says whose one of Baton's commits is.
func (r PushRequest) makerOf(c *commit, headers map[string][]string) maker {
	switch {
	case c.Committer.Name == committer(r.Run) || slices.Contains(headers[historyHeader], r.History):
		return thisRun
	case strings.Join(headers[jobHeader], " ") == r.Job:
		return thisJob
	}
	return anotherJob
}

// checkStartKept keeps a follow-up from bringing back what a person has taken off its branch.
func (p *Plan) checkStartKept(ctx context.Context) error {
	if !p.request.FollowsUp {
		return nil
	}
	branch, start := p.request.Branch, p.request.Snapshot.StartHead
	if p.remote.tip == "" {
		return fmt.Errorf("the branch %s of the pull request has been deleted, and a push would bring it back", branch)
	}
	if kept, err := p.graph.contains(ctx, start, p.remote.tip); err != nil || kept {
		return err
	}
	return fmt.Errorf("the branch %s no longer has the commit %.12s that this run started from, and a push would bring it back: start a new run", branch, start)
}

// headers returns the values of each of a commit's headers.
func (s *StagingRepo) headers(id object.ID) (map[string][]string, error) {
	_, data, err := s.objects.Read(id)
	lines, _, _ := strings.Cut(string(data), "\n\n")
	headers := map[string][]string{}
	for line := range strings.SplitSeq(lines, "\n") {
		if key, value, _ := strings.Cut(line, " "); value != "" {
			headers[key] = append(headers[key], value)
		}
	}
	return headers, err
}

// newTip returns the commit that the branch is to have. That is the workspace's own if it has the
// files, unless a later run could then not tell who made the steps' commits.
func (p *Plan) newTip(ctx context.Context, startHead object.ID) (object.ID, error) {
	parents, err := p.parents(ctx)
	if err != nil {
		return "", err
	}
	steps, err := p.graph.only(ctx, p.Head, p.remote.base, p.remote.tip, startHead)
	if err != nil {
		return "", err
	}
	headTree, err := p.staging.treeOf(p.Head)
	if err != nil {
		return "", err
	}
	unmarked := slices.ContainsFunc(steps, func(c *commit) bool {
		if c.Committer.Email == Email {
			return p.request.Job != ""
		}
		return p.request.Branch != p.remote.target
	})
	if headTree == p.Tree && slices.Equal(parents, []object.ID{p.Head}) && !unmarked {
		return p.Head, nil
	}
	return p.staging.writeCommit(ctx, p.request, p.Tree, parents, steps)
}

func (s *StagingRepo) writeCommit(ctx context.Context, req PushRequest, tree object.ID, parents []object.ID, steps []*commit) (object.ID, error) {
	r := s.git.With("GIT_COMMITTER_NAME="+committer(req.Run), "GIT_COMMITTER_EMAIL="+Email)
	if r.Run(ctx, "config", "user.email") != nil {
		r.Env = Configure(r.Env, map[string]string{"user.name": Name, "user.email": Email})
	}
	text := fmt.Appendf(nil, "tree %s\n", tree)
	for _, parent := range parents {
		text = fmt.Appendf(text, "parent %s\n", parent)
	}
	for _, role := range []string{"author", "committer"} {
		signature, err := r.Line(ctx, "var", "GIT_"+strings.ToUpper(role)+"_IDENT")
		if err != nil {
			return "", err
		}
		text = fmt.Appendf(text, "%s %s\n", role, signature)
	}
	if req.History != "" {
		text = fmt.Appendf(text, "%s %s\n", historyHeader, req.History)
	}
	if req.Job != "" {
		text = fmt.Appendf(text, "%s %s\n", jobHeader, req.Job)
	}
	for _, step := range steps {
		text = fmt.Appendf(text, "%s %s\n", stepCommitHeader, step.ID)
	}
	return s.objects.Write(object.TypeCommit, append(text, "\n"+req.Message...))
}
