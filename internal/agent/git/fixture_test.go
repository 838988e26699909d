package git_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/test/gitserver"
)

// fixture is a folder with a bare repository app.git, a colleague's checkout of it, and an empty workspace.
type fixture struct {
	*WithT
	t *testing.T
	// root holds all three, and remote is the path of the bare repository.
	root, remote string
	env          proc.Env
	workspace    git.Runner

	// These belong to the latest run. Its settings are nil in a Pod.
	runs      int
	store     *snapshot.Store
	baseline  object.ID
	startHead object.ID
	settings  *git.Settings
}

// newFixture gives the remote a branch main, a tag v1 one commit behind it, a branch dev, and the
// ref of a pull request. The file "version" tells them apart.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{WithT: NewWithT(t), t: t}
	var err error
	f.root, err = filepath.EvalSymlinks(t.TempDir())
	f.Expect(err).NotTo(HaveOccurred())
	f.remote = filepath.Join(f.root, "app.git")
	f.env = proc.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	f.workspace = git.New(filepath.Join(f.root, "workspace"), f.env)
	f.shIn(".", `mkdir workspace; git init -q -b main colleague; cd colleague
		echo 1 > version; echo old > old; echo '*.cache' > .gitignore; git add -A; git commit -qm First; git tag v1
		echo 2 > version; git commit -qam Second
		git switch -qc dev; echo dev > version; git commit -qam Dev
		git switch -q --detach; echo pull > version; git commit -qam Pull; git update-ref refs/pull/1/head HEAD
		git switch -q main; git clone -q --mirror . ../app.git`)
	return f
}

// shIn runs a script as a user would, in a folder below the root, and returns its trimmed output.
func (f *fixture) shIn(dir, script string) string {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), "sh", "-ec", script)
	cmd.Dir = filepath.Join(f.root, dir)
	cmd.Env = f.env.With("GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=ada@example.com", "GIT_COMMITTER_NAME=Ada", "GIT_COMMITTER_EMAIL=ada@example.com")
	out, err := cmd.CombinedOutput()
	f.Expect(err).NotTo(HaveOccurred(), "%s\n%s", script, out)
	return strings.TrimSpace(string(out))
}

// sh runs a script in the workspace.
func (f *fixture) sh(script string) string {
	f.t.Helper()
	return f.shIn("workspace", script)
}

// onRemote runs git in the bare repository.
func (f *fixture) onRemote(args string) string {
	f.t.Helper()
	return f.shIn("app.git", "git "+args)
}

// clone returns the folder, if any, in which an earlier clone's work was saved.
func (f *fixture) clone(ref string) (backup string, err error) {
	err = git.Clone(f.t.Context(), f.workspace, protocol.Clone{URL: f.remote, Ref: ref}, func(dir string) { backup = dir })
	return backup, err
}

func (f *fixture) mustClone() {
	f.t.Helper()
	f.Expect(f.clone("")).To(BeEmpty())
	f.begin()
}

// checkOut begins a run on a laptop, in the repository that the script makes.
func (f *fixture) checkOut(script string) {
	f.t.Helper()
	f.shIn(".", script)
	dir := filepath.Join(f.t.TempDir(), "settings")
	f.Expect(git.RecordSettings(f.t.Context(), f.workspace, dir)).To(Succeed())
	settings, err := git.RecordedSettings(dir)
	f.Expect(err).NotTo(HaveOccurred())
	f.settings = &settings
	f.begin()
}

// begin takes the first snapshot of a new run.
func (f *fixture) begin() {
	f.t.Helper()
	store, err := snapshot.Open(f.t.TempDir(), f.workspace.Dir, snapshot.Options{Getenv: f.env.Get})
	f.Expect(err).NotTo(HaveOccurred())
	f.t.Cleanup(store.Close)
	f.baseline, err = store.Take(f.t.Context())
	f.Expect(err).NotTo(HaveOccurred())
	f.store, f.startHead = store, store.Head()
	f.runs++
}

func (f *fixture) staging() (staging *git.StagingRepo, err error) {
	ctx, format := f.t.Context(), f.store.Objects().Format()
	if f.settings == nil {
		return git.OpenStagingRepo(ctx, f.workspace, format, f.t.TempDir())
	}
	repo, err := f.workspace.Locate(ctx)
	if err != nil {
		return nil, err
	}
	return git.OpenLocalStagingRepo(ctx, f.workspace, repo, *f.settings, format, f.t.TempDir())
}

// request asks for the workspace, as it is now, to be pushed.
func (f *fixture) request(branch string) git.PushRequest {
	f.t.Helper()
	tree, err := f.store.Take(f.t.Context())
	f.Expect(err).NotTo(HaveOccurred())
	destination := git.Settings{}.Destination(f.remote, "")
	if f.settings != nil {
		destination = f.settings.Destination("", "")
	}
	return git.PushRequest{
		Snapshot: git.Snapshot{
			Objects: f.store.Objects(), Tree: tree, Baseline: f.baseline, Head: f.store.Head(), StartHead: f.startHead,
			Nested: f.store.NestedRepositories(), IgnoredAtStart: f.store.IgnoredAtStart,
		},
		Destination: destination, Branch: branch, Message: "Change", Run: fmt.Sprint("run-", f.runs), History: fmt.Sprint("history-", f.runs),
	}
}

func (f *fixture) push(request git.PushRequest) (*git.Plan, error) {
	staging, err := f.staging()
	if err != nil {
		return nil, err
	}
	f.t.Cleanup(staging.Close)
	plan, err := staging.Plan(f.t.Context(), request)
	if err != nil {
		return nil, err
	}
	if err := plan.Push(f.t.Context()); err != nil {
		return nil, err
	}
	return plan, nil
}

func (f *fixture) mustPush(request git.PushRequest) *git.Plan {
	f.t.Helper()
	plan, err := f.push(request)
	f.Expect(err).NotTo(HaveOccurred())
	return plan
}

// changed lists the files of a plan's diff.
func (f *fixture) changed(plan *git.Plan) (names []string) {
	f.t.Helper()
	changes, err := plan.Objects().Diff(plan.From, plan.Tree)
	f.Expect(err).NotTo(HaveOccurred())
	for _, change := range changes {
		names = append(names, change.Path)
	}
	return names
}

// serve puts the remote behind a server that asks for gitserver.Token.
func (f *fixture) serve() {
	handler, err := gitserver.New(f.root)
	f.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(handler)
	f.t.Cleanup(server.Close)
	f.remote = server.URL + "/app.git"
}

func errorWith(part string) OmegaMatcher { return MatchError(ContainSubstring(part)) }
