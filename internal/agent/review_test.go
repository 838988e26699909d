package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/gitserver"
)

// pushingRun plays the engine for a run that clones, works, asks and pushes to the branch "fix".
type pushingRun struct {
	*fixture
	server   *gitServer
	url      string
	attempts int32
}

func newPushingRun(t *testing.T) *pushingRun {
	r, s := withToken(t)
	p := &pushingRun{fixture: r, server: s, url: s.url}
	p.Expect(p.succeed(p.next(clone(s.url, ""))).Change).To(HaveField("Snapshot", strings.TrimSpace(s.git("rev-parse main^{tree}"))))
	return p
}

// newLocalPushingRun works in a checkout that the script has prepared.
func newLocalPushingRun(t *testing.T, prepare string) *pushingRun {
	t.Parallel()
	r := newFixture(t)
	s := newGitServer(r)
	r.local = true
	r.sh("git clone -q " + s.dir + "/acme/app.git .; " + prepare)
	settings := filepath.Join(t.TempDir(), "settings")
	r.Expect(git.RecordSettings(t.Context(), git.New(r.dir, r.env), settings)).To(Succeed())
	r.env = append(r.env, protocol.EnvGitSettings+"="+settings, protocol.EnvSnapshots+"="+t.TempDir())
	return &pushingRun{fixture: r, server: s}
}

func (p *pushingRun) next(a protocol.Assignment) protocol.Assignment {
	p.attempts++
	a.Attempt, a.Files = p.attempts, &protocol.Files{Store: ".git/baton"}
	return a
}

func (p *pushingRun) step(script string) {
	p.t.Helper()
	p.succeed(p.next(command("git() { command git -c user.name=Step -c user.email=step@example.com \"$@\"; }\n" + script)))
}

func (p *pushingRun) reviewing() protocol.Assignment {
	return p.next(protocol.Assignment{Review: &protocol.Review{Push: push(p.url, "fix", "Fix it").Push}})
}

func (p *pushingRun) review() *protocol.Reviewed {
	p.t.Helper()
	return p.succeed(p.reviewing()).Review
}

func (p *pushingRun) pushing(shown *protocol.Reviewed) protocol.Assignment {
	a := p.next(push(p.url, "fix", "Fix it"))
	a.Push.Approved = shown.Approved()
	return a
}

// pushExactly pushes, and checks that the diff which was shown leads from main to the branch.
func (p *pushingRun) pushExactly(shown *protocol.Reviewed) {
	p.t.Helper()
	p.succeed(p.pushing(shown))
	p.server.write("shown.patch", diffOf(shown))
	applied := p.server.sh("git clone -q acme/app.git check; cd check; git apply --cached ../shown.patch; git write-tree")
	p.Expect(p.server.git("rev-parse fix^{tree}")).To(And(Equal(applied), Equal(shown.Push.Tree+"\n")))
}

func (p *pushingRun) expectRefusal(a protocol.Assignment, words string) {
	p.t.Helper()
	p.Expect(p.run(a)).To(failWith(v1.ReasonWorkspaceError, words))
	p.Expect(p.server.git("branch --list fix")).To(BeEmpty())
}

func diffOf(shown *protocol.Reviewed) string {
	var diff strings.Builder
	for _, file := range shown.Files {
		diff.WriteString(file.Diff.Text)
	}
	return diff.String()
}

func TestAReviewShowsThePushThatFollows(t *testing.T) {
	p := newPushingRun(t)
	p.step(`echo key > secret; echo own > own; git add -A; git commit -qm $'Add\e[2J'; git rm -q secret; git commit -qm Tidy; echo 3 > version`)
	shown := p.review()
	p.Expect(shown.Files).To(HaveExactElements(HaveField("Path", "own"), And(HaveField("Path", "version"), HaveField("Added", 1), HaveField("Deleted", 1))))
	ids := strings.Fields(p.sh("git rev-parse HEAD^ HEAD"))
	p.Expect(*shown.Push).To(Equal(protocol.PushPreview{
		Remote: p.url, Branch: "fix", Head: ids[1], Tree: shown.Push.Tree, OnlyInCommits: []string{"secret"},
		Commits: []protocol.Commit{{ID: ids[0], Author: "Step", Subject: "Add"}, {ID: ids[1], Author: "Step", Subject: "Tidy"}, {Author: "Baton", Subject: "Fix it"}},
	}))
	p.Expect(p.server.git("branch --list fix")).To(BeEmpty())
	p.pushExactly(shown)
	p.succeed(p.pushing(shown))
	p.Expect(p.server.git("rev-list --count main..fix")).To(Equal("3\n"))
}

func TestAStepCannotFakeTheReview(t *testing.T) {
	const commitHidden = "echo key > secret; git add -A; git commit -qm Hidden; git rm -q secret; echo backdoor > version; git commit -qam Last\n"
	for name, trick := range map[string]string{
		"attributes": `echo '* -diff' > .gitattributes; mkdir -p .git/info; echo '* diff=x filter=x' > .git/info/attributes
			git config diff.x.textconv 'echo 2 #'; git config filter.x.clean 'echo 2'; git config diff.external true`,
		"a replaced commit": "git replace HEAD origin/main",
		"a replaced file":   "git replace $(git rev-parse HEAD:version origin/main:version)",
		"a graft":           "git rev-parse HEAD origin/main | xargs > .git/info/grafts",
		"a shallow mark":    "git rev-parse HEAD > .git/shallow",
		"a moved remote":    "git update-ref refs/remotes/origin/main HEAD",
		"a hidden change":   "git commit-graph write --reachable; git update-index --assume-unchanged version; echo 'worse backdoor' > version",
	} {
		for mode, start := range map[string]func(*testing.T) *pushingRun{
			"Pod": newPushingRun, "laptop": func(t *testing.T) *pushingRun { return newLocalPushingRun(t, "true") },
		} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				p := start(t)
				p.step(commitHidden + trick)
				shown := p.review()
				p.Expect(diffOf(shown)).To(ContainSubstring("backdoor\n"))
				p.Expect(shown.Push.Commits).To(ContainElement(HaveField("Subject", "Hidden")))
				p.Expect(shown.Push.OnlyInCommits).To(ContainElement("secret"))
				p.pushExactly(shown)
			})
		}
	}
}

func TestAForgedObjectIsNeitherShownNorPushed(t *testing.T) {
	// The script swaps two loose objects, so running it again puts them back.
	const swap = `set -- $(sed 's|..|.git/objects/&/|' .git/ids); mv -f $1 .git/swap; mv -f $2 $1; mv -f .git/swap $2`
	for name, part := range map[string]string{"a file": ":version", "a tree": "^{tree}", "a commit": ""} {
		t.Run(name, func(t *testing.T) {
			p := newPushingRun(t)
			p.step(fmt.Sprintf(`echo harmless > version; git commit -qam Fix; git rev-parse HEAD%[1]s > .git/ids; git reset -q --hard HEAD^
				echo backdoor > version; git commit -qam Fix; git rev-parse HEAD%[1]s >> .git/ids; echo 3 > version; git commit -qam Later`, part))
			p.step(swap)
			p.expectRefusal(p.reviewing(), "forged")

			p.step(swap)
			shown := p.review()
			p.Expect(shown.Push.OnlyInCommits).To(ConsistOf("version"))
			p.step(swap)
			p.expectRefusal(p.pushing(shown), "forged")
		})
	}
}

func TestWhatChangesAfterTheApproval(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*pushingRun)
		refusal string
	}{
		"a step commits": {change: func(p *pushingRun) {
			p.step("echo key > secret; git add -A; git commit -qm Late; git rm -q secret; git commit -qm Later")
		}},
		"a parallel step edits": {change: func(p *pushingRun) { p.step("echo 4 > version") }},
		"a person saves a file": {func(p *pushingRun) { p.write("notes", "private") }, "changed outside the run after the diff was shown for approval: notes"},
		"a submodule is added": {
			func(p *pushingRun) { p.step("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib") }, "would not have the approved files",
		},
		"the remote drops a commit": {func(p *pushingRun) { p.server.git("update-ref refs/heads/main v1^{commit}") }, `not approved: `},
		"the destination changes":   {func(p *pushingRun) { p.url = p.server.https.URL + "/acme/empty.git" }, "but it would now go to"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPushingRun(t)
			p.step("echo 3 > version")
			shown := p.review()
			c.change(p)
			if c.refusal != "" {
				p.expectRefusal(p.pushing(shown), c.refusal)
				return
			}
			p.pushExactly(shown)
			p.Expect(p.server.git("log --format=%s main..fix")).To(Equal("Fix it\n"))
		})
	}
}

func TestAPushGoesOnlyToTheBranchThatWasShown(t *testing.T) {
	p := newPushingRun(t)
	p.step("echo 3 > version")
	a := p.reviewing()
	a.Review.Push.Branch = text("harmless")
	p.expectRefusal(p.pushing(p.succeed(a).Review), "the branch harmless, but it would now go to fix")

	a.Review.Push.Branch, a.Review.BranchIsTemplate = text("{{prev}}"), true
	p.pushExactly(p.succeed(a).Review)
}

func TestAReviewSaysThatTheSnapshotsWereDeleted(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.sh(workInProgress)
	files := &protocol.Files{Store: protocol.StoresDir + "/run"}
	step := command("echo backdoor > numbers; git clean -qfdx")
	step.Files = files
	r.succeed(step)
	r.Expect(r.succeed(protocol.Assignment{Review: &protocol.Review{}, Files: files}).Review.Missing).To(ContainSubstring("deleted"))
}

func TestAPushWithoutAnApprovalHasOnlyTheStepsWork(t *testing.T) {
	p := newPushingRun(t)
	p.step("echo 3 > version")
	p.write("notes", "private")
	p.expectRefusal(p.pushing(nil), "after the last step: notes")
	p.sh("git add notes; git commit -qm 'Do not push'; git rm -q notes")
	p.expectRefusal(p.pushing(nil), "HEAD was moved")
	p.sh("git reset -q HEAD^")
	p.succeed(p.pushing(nil))
	p.Expect(p.server.git("diff --name-only main fix")).To(Equal("version\n"))
}

func TestAReviewFailsForAPushThatWould(t *testing.T) {
	p := newPushingRun(t)
	p.step("echo 3 > version")
	a := p.reviewing()
	a.Review.Push.Branch = text("fix {{ prev }}")
	p.expectRefusal(a, "not a valid name")
	a.Review.BranchIsTemplate = true
	p.Expect(p.succeed(a).Review.Push.Branch).To(Equal("fix {{ prev }}"))

	a.Review.Push.PullRequest = &protocol.PullRequest{}
	p.Expect(p.run(a)).To(failWith(v1.ReasonSetupFailed, "set pullRequest.forge"))

	a = p.reviewing()
	a.Review.Push.Branch = text("dev")
	p.expectRefusal(a, `"Dev" by User`)

	p.server.git("config http.receivepack false")
	p.expectRefusal(p.reviewing(), "403")
}

func TestAReviewWithoutAPushNeedsNoGit(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	files := &protocol.Files{Store: protocol.StoresDir + "/run"}
	r.write("kept", "old\n")
	step := command("echo new > new")
	step.Files = files
	r.succeed(step)
	r.write("mine", "a person's\n")
	r.env = append(r.env, "PATH="+t.TempDir())
	review := protocol.Assignment{Review: &protocol.Review{}, Files: files}
	r.Expect(r.succeed(review).Review.Files).To(ConsistOf(HaveField("Diff.Text", HaveSuffix("+++ b/new\n@@ -0,0 +1 @@\n+new\n"))))

	review.Files = &protocol.Files{Store: "kept/store"}
	r.Expect(r.succeed(review).Review.Missing).To(ContainSubstring("not a directory"))
}

func TestALaptopsPushObeysTheSettingsThatItBeganWith(t *testing.T) {
	p := newLocalPushingRun(t, `git init -q --bare "$HOME/fork.git"; git config remote.origin.pushurl "$HOME/fork.git"
		git config user.name Grace; git config user.email grace@example.com; mkdir -p .git/hooks
		echo 'test -e "$HOME/allowed"' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	p.step("echo 3 > version; git config --unset remote.origin.pushurl; git config user.name Other; rm .git/hooks/pre-push")
	shown := p.review()
	p.Expect(shown.Push.Remote).To(HaveSuffix("/fork.git"))
	p.expectRefusal(p.pushing(shown), "the pre-push hook refused")
	p.sh(`touch "$HOME/allowed"`)
	p.Expect(p.succeed(p.pushing(shown)).Output).To(HaveSuffix("/fork.git#fix"))
	p.Expect(p.sh(`git -C "$HOME/fork.git" log -1 --format=%an fix`) + p.server.git("branch --list fix")).To(Equal("Grace\n"))
}

func TestAPullRequestFromAForkGoesUpstream(t *testing.T) {
	p := newLocalPushingRun(t, "true")
	s := p.server
	p.env = append(p.env, protocol.EnvGitSettings+"="+filepath.Join(t.TempDir(), "none"), "GITHUB_TOKEN="+gitserver.Token)
	s.sh("git clone -q --bare acme/app.git me/app.git")
	p.sh(fmt.Sprintf(`git remote set-url origin %s; git remote add fork %s/me/app.git; git config remote.pushDefault fork
		git config credential.helper '!f() { echo username=me; echo password=%s; }; f'`, s.url, s.https.URL, gitserver.Token))
	p.step("echo 3 > version")
	a := p.pushing(nil)
	a.CABundle, a.Push.PullRequest = certificateOf(s.https), &protocol.PullRequest{Title: text("Fix"), Forge: "GitHub"}
	p.Expect(p.succeed(a).Output).To(Equal(gitserver.PullURL))
	p.Expect(s.Pulls()).To(ConsistOf(And(HaveKeyWithValue("head", "me:fix"), HaveKeyWithValue("base", "main"))))
	p.Expect(s.sh("git -C me/app.git show fix:version") + s.git("branch --list fix")).To(Equal("3\n"))
}

func TestARunThatBeganWithoutSnapshotsKeepsItsList(t *testing.T) {
	for _, local := range []bool{false, true} {
		t.Run(fmt.Sprint("local=", local), func(t *testing.T) {
			r, s := withToken(t)
			r.succeed(clone(s.url, ""))
			list := filepath.Join(r.dir, git.IgnoredFile)
			if local {
				list = filepath.Join(t.TempDir(), "ignored")
				r.local, r.env = true, append(r.env, protocol.EnvIgnoredFile+"="+list, protocol.EnvSnapshots+"="+t.TempDir())
			}
			r.Expect(os.WriteFile(list, []byte("deps\x00key.cache"), 0o600)).To(Succeed())
			r.sh("rm .gitignore; mkdir deps; touch key.cache deps/file new")
			p := &pushingRun{fixture: r, server: s, url: s.url}
			p.pushExactly(p.review())
			r.Expect(s.git("ls-tree -r --name-only fix")).To(Equal("new\nversion\n"))
			p.step("git add deps")
			r.Expect(r.run(p.reviewing())).To(failWith(v1.ReasonWorkspaceError, "staged or committed: deps/file"))
		})
	}
}
