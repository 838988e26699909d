package agent

import (
	"context"
	"errors"
	"fmt"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/secrets"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/history"
	"baton.dev/baton/internal/snapshot/object"
)

// guardOf has the attempt search its own changes and commits before they are reported.
func (a *attempt) guardOf(store string) history.Guard {
	inspect := func(ctx context.Context, change history.Unreported) error {
		// An attempt that overlapped this one may have found some.
		a.secrets.Add(secrets.Found(store)...)
		if err := a.noteMasks(store, change); err != nil {
			return fmt.Errorf("searching the changes for masks: %w", err)
		}
		if !a.secrets.own || a.secrets.IsEmpty() {
			return nil
		}
		if err := a.noteSecrets(ctx, store, change); err != nil {
			return fmt.Errorf("searching the changes for secrets: %w", err)
		}
		return nil
	}
	return history.Guard{ID: a.host.secretsID, Replaces: a.Files.Unreported, Inspect: inspect, Mask: a.secrets.Bytes}
}

func (a *attempt) noteSecrets(ctx context.Context, store string, change history.Unreported) error {
	search := &git.Search{Objects: change.Objects, Secrets: a.secrets.Masker}
	err := search.Changes(ctx, change.From, change.To)
	for i := 0; err == nil && i < len(change.Tips); i++ {
		err = search.Commits(ctx, change.Tips[i], change.OldTips...)
	}
	noted := map[mask.Secret]bool{}
	for _, finding := range search.Found {
		if !noted[finding.Secret] {
			if err := secrets.NoteFound(store, finding.Secret); err != nil {
				return err
			}
			noted[finding.Secret] = true
		}
	}
	if len(search.Found) > 0 {
		a.log.Remarkf("a push would be refused, since there is a secret in the changes: %s", describeFindings(search.Found))
	}
	return err
}

// refuseUnsearched fails a push, or the review before it, of changes that may hold a secret which this agent does not know.
func refuseUnsearched(now *history.Snapshot) error {
	switch err := now.CheckSearched(); {
	case errors.Is(err, history.ErrHolderRuns):
		return errors.New("nothing was pushed, since a step with Secrets is still changing the workspace: have the push wait for it")
	case err != nil:
		return fmt.Errorf("nothing was pushed, since %w: run it again with baton resume --from STEP", err)
	}
	return nil
}

// refuseSecrets fails a push, or the review before it, that would publish a secret, or a mask in its place.
func (a *attempt) refuseSecrets(ctx context.Context, plan *git.Plan, push *protocol.Push) error {
	search, err := plan.FindSecrets(ctx, a.secrets.Masker)
	if err != nil || plan.Commit == "" {
		return err
	}
	search.Text(push.Branch.String(), "the branch's name")
	if request := push.PullRequest; request != nil {
		search.Text(request.Title.String()+"\n"+request.Body.String(), "the pull request")
	}
	if len(search.Found) == 0 {
		return a.refuseMasks(search.Objects, plan)
	}
	return fmt.Errorf("nothing was pushed, since that would publish a secret: %s; correct the step that put it there, "+
		"or add one that takes it out, and go on with baton resume --file", describeFindings(search.Found))
}

func describeFindings(found []git.Finding) string {
	var described []string
	for _, finding := range found {
		described = append(described, finding.Name+" in "+finding.Place)
	}
	return clip.List(described)
}

// publicSecrets returns a search of the commit that the run began with. It takes no lock, since a
// change is masked under the history's.
func (a *attempt) publicSecrets(h *history.History) func(*mask.Masker) []mask.Secret {
	root := snapshot.FindRoot(a.host.workspace, a.host.snapshotOptions())
	repo, inRepository := gitdir.At(root)
	if !inRepository {
		return nil
	}
	head := repo.Head
	switch {
	case h != nil && h.Exists():
		head = h.StartHead
	case h != nil && h.Known.Seq > 0:
		return nil // The snapshots were deleted, and a step may have made any commit.
	default:
		now := repo.Head()
		head = func() object.ID { return now }
	}
	return func(all *mask.Masker) (public []mask.Secret) {
		db := object.NewDatabase(repo.Settings(root, a.host.env.Get).Format, repo.Objects())
		defer db.Close()
		search := &git.Search{Objects: db, Secrets: all}
		if commit, err := db.ReadCommit(head()); err == nil {
			_ = search.Changes(context.Background(), "", commit.Tree) // What cannot be read makes nothing public.
		}
		for _, finding := range search.Found {
			public = append(public, finding.Secret)
		}
		return public
	}
}
