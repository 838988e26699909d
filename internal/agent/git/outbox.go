package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Outbox is a private repository in which a workspace's state is committed and from which it is
// pushed. So the workspace's HEAD, index and branches stay as they are, and none of its hooks,
// filters or URL rewrites takes effect.
type Outbox struct {
	git Runner
	// reader knows the workspace's filters, where its settings can be trusted. Else it is git.
	reader Runner
	// Origin and Branch are the workspace's own, and known only to OpenLocalOutbox.
	Origin, Branch string
}

// OpenOutbox opens the clone in the runner's directory without reading its settings, which is
// what makes it safe beside credentials. It keeps its files in the private directory.
func OpenOutbox(ctx context.Context, r Runner, private string) (*Outbox, error) {
	gitDir := filepath.Join(r.Dir, ".git")
	if info, err := os.Lstat(gitDir); err != nil || !info.IsDir() {
		return nil, errors.New("the workspace is no longer a clone: it has no .git directory")
	}
	// Git quotes a bad line of these files, and each could be a link to a credential.
	if _, err := os.Lstat(filepath.Join(gitDir, "objects/info/alternates")); err == nil {
		return nil, errors.New("the workspace's repository borrows objects from another, which a push does not follow")
	}
	r.Env = Configure(r.Env, map[string]string{"core.commitGraph": "false", "core.multiPackIndex": "false"})
	return openOutbox(ctx, r, Repository{Top: r.Dir, Own: gitDir, Common: gitDir}, private)
}

// harmless are the settings of a user's repository that say how to read it, and who the user is.
const harmless = `^(extensions\.(objectformat|refstorage)|core\.(repositoryformatversion|filemode|autocrlf|eol|ignorecase|precomposeunicode|excludesfile)|user\.(name|email))$`

// OpenLocalOutbox opens the user's own repository around the runner's directory.
func OpenLocalOutbox(ctx context.Context, r Runner, private string) (*Outbox, error) {
	repo, err := r.Locate(ctx)
	if err != nil {
		return nil, fmt.Errorf("a push needs a git repository: %w", err)
	}
	o, err := openOutbox(ctx, r, repo, private)
	if err != nil {
		return nil, err
	}
	o.reader = r.In(repo.Top)
	if err := repo.FollowExcludes(o.git.Env.Get("GIT_DIR")); err != nil {
		return nil, err
	}
	// Each of these is absent if git fails.
	o.Origin, _ = r.Line(ctx, "config", "remote.origin.url")
	o.Branch, _ = r.Line(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	settings, _ := r.Names(ctx, "config", "-z", "--get-regexp", harmless)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "\n")
		if err := r.Run(ctx, "config", "--file", filepath.Join(o.git.Env.Get("GIT_DIR"), "config"), "--", key, value); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func openOutbox(ctx context.Context, r Runner, repo Repository, private string) (*Outbox, error) {
	gitDir := filepath.Join(private, "outbox")
	if err := repo.Borrow(ctx, gitDir); err != nil {
		return nil, err
	}
	r = r.In(repo.Top).With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+repo.Top, "GIT_NO_REPLACE_OBJECTS=1")
	return &Outbox{git: r, reader: r}, nil
}

// Delivery says what to publish where.
type Delivery struct {
	Remote, Branch, Message string
	// Base is the ref that the workspace started from. Without one, it is the default branch.
	Base string
	// Run tells this run's commits from those of others.
	Run string
	// Ignored is never published.
	Ignored Ignored
}

// Receipt says what a delivery came to.
type Receipt struct {
	// Commit is the branch's tip, and empty if the workspace has no changes.
	Commit string
	// Target is the branch that a pull request should go to.
	Target string
}

// Deliver makes the remote branch hold the workspace's files. It never forces, and may be repeated.
func (o *Outbox) Deliver(ctx context.Context, d Delivery) (Receipt, error) {
	if err := o.git.Run(ctx, "check-ref-format", "refs/heads/"+d.Branch); err != nil {
		return Receipt{}, cmp.Or(ctx.Err(), fmt.Errorf("%q is not a valid name for a branch", d.Branch))
	}
	tree, err := o.stage(ctx, d.Ignored)
	if err != nil {
		return Receipt{}, err
	}
	remote, err := o.inspect(ctx, d)
	if err != nil {
		return Receipt{}, err
	}
	head := o.git.commit(ctx, "HEAD")
	start, _ := o.git.Line(ctx, "merge-base", head, remote.base)
	from := o.treeOf(ctx, start)
	if from == tree {
		return Receipt{}, nil
	}
	if remote.tip != "" && o.treeOf(ctx, remote.tip) == tree {
		return Receipt{Commit: remote.tip, Target: remote.target}, nil
	}
	if err := o.vet(ctx, from, tree, head, remote.base, d.Ignored); err != nil {
		return Receipt{}, err
	}
	parents, err := o.parents(ctx, d, head, remote)
	if err != nil {
		return Receipt{}, err
	}
	commit := head
	if len(parents) != 1 || parents[0] != head || o.treeOf(ctx, head) != tree {
		if commit, err = o.commit(ctx, d, tree, parents); err != nil {
			return Receipt{}, err
		}
	}
	err = o.git.Run(ctx, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", d.Remote, commit+":refs/heads/"+d.Branch)
	return Receipt{Commit: commit, Target: remote.target}, err
}

// treeOf returns a commit's tree. That of no commit is the empty one.
func (o *Outbox) treeOf(ctx context.Context, commit string) string {
	args := []string{"rev-parse", commit + "^{tree}"}
	if commit == "" {
		args = []string{"mktree"}
	}
	tree, _ := o.git.Line(ctx, args...) // Without an answer, the trees differ.
	return tree
}

func (o *Outbox) contains(ctx context.Context, commit, ancestor string) bool {
	return o.git.Run(ctx, "merge-base", "--is-ancestor", ancestor, commit) == nil
}

// parents puts the new commit on top of the branch as well as of the workspace's history. Its files
// then replace the branch's, so the branch may hold nothing unseen but an earlier try at the same job.
func (o *Outbox) parents(ctx context.Context, d Delivery, head string, remote remoteState) ([]string, error) {
	if remote.tip == "" || o.contains(ctx, head, remote.tip) {
		return strings.Fields(head), nil
	}
	by, err := o.git.Line(ctx, "log", "-1", "--no-show-signature", "--format=%cn <%ce>", remote.tip, "--")
	if err != nil {
		return nil, err
	}
	ours := by == fmt.Sprintf("%s <%s>", committer(d.Run), Email) || d.Branch != remote.target && strings.HasSuffix(by, "<"+Email+">")
	switch {
	case !ours:
		return nil, fmt.Errorf("the branch %s has commits that this run has not seen, the latest by %s: push to another branch", d.Branch, by)
	case head == "" || o.contains(ctx, remote.tip, head):
		return []string{remote.tip}, nil
	}
	return []string{remote.tip, head}, nil
}

func committer(run string) string { return fmt.Sprintf("%s (run %s)", Name, run) }

func (o *Outbox) commit(ctx context.Context, d Delivery, tree string, parents []string) (string, error) {
	r := o.git.With("GIT_COMMITTER_NAME="+committer(d.Run), "GIT_COMMITTER_EMAIL="+Email)
	if r.Run(ctx, "config", "user.email") != nil {
		r.Env = Configure(r.Env, map[string]string{"user.name": Name, "user.email": Email})
	}
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	id, err := r.Feed(ctx, d.Message, args...)
	return strings.TrimSpace(id), err
}
