package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/snapshot/history"
)

// remoteAccess is git, ready to talk to a remote.
type remoteAccess struct {
	git.Runner
	credentials git.Credentials
	// private is a directory that no step can reach.
	private string
}

// access uses the run's Forge or its git Secret where there is one, and else the user's own set-up.
func (a *attempt) access(ctx context.Context, remote string) (access remoteAccess, err error) {
	if _, err = a.env.Find("git"); err != nil {
		return access, err
	}
	if access.private, err = a.tempDir(); err != nil {
		return access, err
	}
	if a.Repository != nil {
		relay, err := a.broker.NewGitRelay(ctx)
		if err == nil {
			a.cleanups, access.Runner = append(a.cleanups, relay.Close), a.git().Through(relay, remote)
		}
		return access, err
	}
	if access.Runner = a.git(); a.host.gitCredentials == "" {
		return access, nil
	}
	if access.credentials, err = git.ReadCredentials(a.host.gitCredentials); err != nil {
		return access, err
	}
	a.secrets.Add(mask.Secret{Name: "git.password", Value: access.credentials.Password, Certain: true},
		mask.Secret{Name: "git.identity", Value: access.credentials.Identity})
	if err = a.trust(access.credentials.CA); err != nil {
		return access, err
	}
	access.Runner, err = access.credentials.Authenticate(a.git(), remote, access.private)
	return access, err
}

func (a *attempt) git() git.Runner {
	runner := git.New(a.host.workspace, a.env)
	runner.Secrets = a.secrets.Masker
	return runner
}

func (a *attempt) clone(ctx context.Context) error {
	access, err := a.access(ctx, a.Clone.URL)
	if err != nil {
		return err
	}
	a.log.Remarkf("cloning %s", forge.Public(a.Clone.URL))
	err = git.Clone(ctx, access.Runner, *a.Clone, func(dir string) {
		a.log.Remarkf("an earlier run's work is kept in %s", dir)
	})
	existing := errors.Is(err, git.ErrExistingCheckout)
	if existing {
		a.log.Remarkf("%v", err)
		err = nil
	} else if err == nil {
		err = a.finishCheckout(ctx)
	}
	if err == nil {
		err = a.startHistory(ctx, access, existing)
	}
	return failure.Or(v1.ReasonWorkspaceError, err)
}

// finishCheckout says how the files differ from those that the user may expect.
func (a *attempt) finishCheckout(ctx context.Context) error {
	wanted, own := a.Clone.Checkout, a.git().Isolated()
	if wanted.Latest {
		if head, _ := own.Line(ctx, "rev-parse", "HEAD"); head != wanted.Commit {
			a.log.Remarkf("%s has moved since the event, so the run starts from %.12s and not from %.12s", a.Clone.Ref, head, wanted.Commit)
		}
	}
	if _, err := os.Lstat(filepath.Join(a.host.workspace, ".gitmodules")); err == nil {
		a.log.Remarkf("submodules are not cloned")
	}
	if own.Run(ctx, "grep", "--quiet", "--fixed-strings", "filter=lfs", "--", ":(glob)**/.gitattributes") == nil {
		a.log.Remarkf("files in Git LFS are not fetched, and hold only their pointers")
	}
	if wanted.Base == "" {
		return nil
	}
	changed, err := git.AdoptBase(ctx, own, wanted.Base)
	if len(changed) > 0 {
		a.log.Remarkf("these settings of coding agents are as the base branch has them, and not the fork: %s", clip.List(changed))
	}
	return err
}

// startHistory takes the first snapshot, and makes sure that the run publishes nothing that was on
// the volume before it.
func (a *attempt) startHistory(ctx context.Context, access remoteAccess, existing bool) error {
	if a.Files == nil {
		return nil
	}
	if existing {
		if err := git.RemoveIgnoredFile(a.host.workspace); err != nil {
			return err
		}
	}
	h, err := a.history()
	if err != nil {
		return err
	}
	first, err := h.Restart(ctx)
	if err != nil {
		return err
	}
	defer first.Store.Close()
	if existing && a.Clone.ForPush {
		if err := a.refuseUncommitted(ctx, access, first); err != nil {
			return err
		}
	}
	a.noteChange(h.Report(ctx, a.Attempt))
	return nil
}

func (a *attempt) refuseUncommitted(ctx context.Context, access remoteAccess, first *history.Snapshot) error {
	staging, err := git.OpenStagingRepo(ctx, access.Runner, first.Store.Objects().Format(), access.private)
	if err != nil {
		return err
	}
	defer staging.Close()
	names, err := staging.Uncommitted(ctx, toPublish(first, staging.Head(ctx), nil))
	if len(names) > 0 {
		return fmt.Errorf("the workspace holds a checkout with uncommitted changes, which the push step would publish: %s", clip.List(names))
	}
	return err
}
