package agent_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/gitserver"
)

func clone(url, ref string) protocol.Assignment {
	return protocol.Assignment{Clone: &protocol.Clone{URL: url, Ref: ref}}
}

func push(url, branch, message string) protocol.Assignment {
	return protocol.Assignment{Push: &protocol.Push{URL: url, Branch: text(branch), Message: text(message)}}
}

func withToken(t *testing.T) (*fixture, *gitServer) {
	t.Parallel()
	r := newFixture(t)
	s := newGitServer(r)
	r.mountSecret(map[string]string{"password": gitserver.Token + "\n", "ca.crt": certificateOf(s.https)})
	return r, s
}

func TestCloneRefs(t *testing.T) {
	r, s := withToken(t)
	for ref, want := range map[string]string{
		"": "2\nmain\n", "dev": "dev\ndev\n", "v1": "1\n", "refs/pull/1/head": "pull\n", strings.TrimSpace(s.git("rev-parse dev")): "dev\n",
	} {
		r.succeed(clone(s.url, ref))
		r.Expect(r.sh("cat version; git branch --show-current; git status --short")).To(Equal(want), ref)
	}
	r.Expect(r.sh("grep -r " + gitserver.Token + ` . "$HOME" "$TMPDIR" || true`)).To(BeEmpty())
	r.Expect(filepath.Join(r.dir, ".git/hooks")).To(BeADirectory())
	r.Expect(r.run(clone(s.url, "nowhere"))).To(failWith(v1.ReasonWorkspaceError, `no branch, tag or commit "nowhere"`))
}

func TestCloneIntoAVolumeThatHoldsThings(t *testing.T) {
	r, s := withToken(t)
	r.sh("mkdir -m 700 lost+found; echo mine > 'my [notes]'")
	r.succeed(clone(s.url, ""))
	r.sh("echo changed > version; touch leftover build.cache; git config filter.x.smudge 'touch ran'; echo '* filter=x' > .git/info/attributes")
	r.succeed(clone(s.url, ""))
	r.Expect(r.sh("LC_ALL=C ls -A; cat version; git status --short")).To(Equal(".baton-earlier\n.git\n.gitignore\nbuild.cache\nlost+found\nmy [notes]\nversion\n2\n"))

	r.dir = t.TempDir()
	r.write("version", "precious")
	r.Expect(r.run(clone(s.url, ""))).To(failWith(v1.ReasonWorkspaceError, `"version", which the clone would overwrite`))
	r.sh("git init -q; git remote add origin https://elsewhere.example/app.git")
	r.Expect(r.run(clone(s.url, ""))).To(failWith(v1.ReasonWorkspaceError, "already holds a repository"))
	r.sh("git remote set-url origin " + s.url)
	r.succeed(clone(s.url, ""))
	r.Expect(r.read("version")).To(Equal("precious"))
}

func TestACloneKeepsTheWorkOfTheOneBeforeIt(t *testing.T) {
	for name, c := range map[string]struct{ work, recover string }{
		"a commit":             {`printf 'precious\0' > new; git add new; git commit -qm Work`, `git apply "$kept"/since-*.patch; tr '\0' '\n' < new`},
		"a change":             {`echo precious > version`, `git apply "$kept"/since-*.patch; cat version`},
		"a new file":           {`mkdir dir; echo precious > dir/new`, `cat "$kept"/files/dir/new`},
		"a newly ignored file": {`echo results/ >> .gitignore; mkdir results; echo precious > results/r`, `cat "$kept"/files/results/r`},
		"a filtered file":      {`echo '*.bin filter=lfs' > .gitattributes; echo precious > a.bin`, `cat "$kept"/files/a.bin`},
		"a nested repository":  {`git init -q dep; echo precious > dep/work`, `cat "$kept"/files/dep/work`},
		"another branch": {
			`git switch -qc side; echo precious > new; git add new; git commit -qm Work; git switch -q main`,
			`git fetch -q "$kept"/branches.bundle side; git show FETCH_HEAD:new`,
		},
		"the older of two stashes": {
			`echo precious > new; git stash -qu; echo later > version; git stash -q`,
			`git fetch -q "$kept"/branches.bundle refs/stashes/1; git stash apply -q FETCH_HEAD >/dev/null; cat new`,
		},
		"a submodule": {
			`git clone -q . "$HOME/lib"; git -c protocol.file.allow=always submodule add -q "$HOME/lib" lib; echo precious > lib/work`,
			`test -d "$kept"/files/.git/modules/lib; cat "$kept"/files/lib/work`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, s := withToken(t)
			r.succeed(clone(s.url, ""))
			r.sh(c.work)
			r.succeed(clone(s.url, ""))
			r.succeed(clone(s.url, "dev"))
			r.Expect(r.sh("git status --short; ls .baton-earlier | wc -l")).To(Equal("1\n"))
			r.Expect(r.sh("git checkout -q main; kept=$(echo .baton-earlier/*); " + c.recover)).To(Equal("precious\n"))
		})
	}
}

func TestCredentialsThatAreWrong(t *testing.T) {
	r, s := withToken(t)
	r.mountSecret(map[string]string{"password": "wrong-token"})
	a := clone(s.url, "")
	r.Expect(r.run(a)).To(failWith(v1.ReasonWorkspaceError, "certificate"))
	a.CABundle = certificateOf(s.https)
	r.Expect(r.run(a)).To(failWith(v1.ReasonWorkspaceError, "Authentication failed"))
	r.mountSecret(map[string]string{"token": gitserver.Token})
	r.Expect(r.run(a)).To(failWith(v1.ReasonSetupFailed, `neither "password" nor "identity"`))
	r.Expect(os.ReadDir(r.dir)).To(BeEmpty())
}

func TestSSH(t *testing.T) {
	if out, err := exec.CommandContext(t.Context(), "ssh", "-V").CombinedOutput(); err != nil {
		t.Skipf("ssh does not run here: %v %s", err, out)
	}
	r, s := withToken(t)
	url, secret := s.serveSSH()
	r.mountSecret(secret)
	r.succeed(clone(url, ""))
	r.write("new", "file")
	r.succeed(push(url, "fix", "Add a file"))
	r.Expect(s.git("show fix:new")).To(Equal("file"))

	_, other := s.serveSSH()
	r.mountSecret(map[string]string{"identity": secret["identity"], "known_hosts": other["known_hosts"]})
	r.Expect(r.run(clone(url, ""))).To(failWith(v1.ReasonWorkspaceError, "Host key verification failed"))
}

func TestPushAndPullRequest(t *testing.T) {
	r, s := withToken(t)
	r.succeed(clone(s.url, ""))
	a := push(s.url, "fix/it\n", hostile)
	a.Push.PullRequest = &protocol.PullRequest{Title: text("Fix\nit"), Body: text(hostile), Forge: "GitHub"}
	r.Expect(r.succeed(a).Output).To(BeEmpty())
	r.Expect(s.git("branch --list 'fix/*'")).To(BeEmpty())

	r.sh("echo own > own; git add own; git commit -qm 'By the step'; echo 3 > version; echo x > x.cache; rm .gitignore; echo '*.cache' > .git/info/exclude")
	state := r.sh(gitState)
	r.Expect(r.succeed(a).Output).To(Equal(gitserver.PullURL))
	tip := s.git("rev-parse fix/it")
	r.Expect(s.git("ls-tree --name-only fix/it")).To(Equal("own\nversion\n"))
	r.Expect(s.git("cat-file commit fix/it")).To(HaveSuffix("\n\n" + hostile))
	r.Expect(s.git("log --format=%an main..fix/it")).To(Equal("Baton\nUser\n"))
	r.Expect(s.Pulls()).To(Equal([]map[string]string{{"title": "Fix it", "body": forge.Inert(hostile), "head": "fix/it", "base": "main"}}))

	r.Expect(r.succeed(a).Output).To(Equal(gitserver.PullURL))
	r.Expect(s.git("rev-parse fix/it")).To(Equal(tip), "a repeated push adds nothing")

	r.write("version", "4")
	a.Push.PullRequest.Title = text("Better")
	r.succeed(a)
	r.Expect(s.git("rev-parse fix/it^")).To(Equal(tip))
	r.Expect(s.Pulls()).To(ConsistOf(HaveKeyWithValue("title", "Better")))
	r.Expect(r.sh(gitState)).To(Equal(state))
}

func TestAnEventTellsTheTypeOfItsOwnForgeOnly(t *testing.T) {
	r, s := withToken(t)
	r.succeed(clone(s.url, ""))
	r.write("version", "3")
	a := push(s.url, "fix", "Fix")
	a.Push.PullRequest = &protocol.PullRequest{Title: text("Fix")}
	a.Push.Site = protocol.ForgeSite{Type: v1.ForgeGitHub, URL: "https://git.example"}
	r.Expect(r.run(a)).To(failWith(v1.ReasonSetupFailed, "set pullRequest.forge"))
	a.Push.Site.URL = strings.TrimSuffix(s.url, "/acme/app.git")
	r.Expect(r.succeed(a).Output).To(Equal(gitserver.PullURL))
}

func TestPushLosesNobodysCommits(t *testing.T) {
	r, s := withToken(t)
	r.succeed(clone(s.url, ""))
	r.write("version", "3")
	r.Expect(r.run(push(s.url, "dev", "Mine"))).To(failWith(v1.ReasonWorkspaceError, `"Dev" by User`))
	r.Expect(r.run(push(s.url, "a..b", "Mine"))).To(failWith(v1.ReasonWorkspaceError, "not a valid name"))
	r.Expect(r.succeed(push(s.url, "nightly", "Mine")).Output).To(Equal(s.url + "#nightly"))

	later := newFixture(t)
	later.env = append(r.env, protocol.EnvRun+"=run-2") //nolint:gocritic // The same Secret, another run.
	later.succeed(clone(s.url, ""))
	// With the same message in the same second, this would be the very commit that nightly has.
	r.succeed(push(s.url, "main", "Mine too"))
	r.write("version", "4")
	r.succeed(push(s.url, "main", "Mine again"))

	later.write("other", "file")
	later.Expect(later.run(push(s.url, "main", "Theirs"))).To(failWith(v1.ReasonWorkspaceError, "run run-1"))
	later.succeed(push(s.url, "nightly", "Theirs"))
	r.Expect(s.git("diff --name-only v1 nightly") + s.git("show main:version")).To(Equal("other\nversion\n4"))
}

func TestPushFromATagAndToAnEmptyRepository(t *testing.T) {
	r, s := withToken(t)
	r.succeed(clone(s.url, "v1"))
	a := push(s.url, "fix", "Fix")
	a.Push.Base = "v1"
	r.Expect(r.succeed(a).Output).To(BeEmpty())

	empty := s.https.URL + "/acme/empty.git"
	r.succeed(clone(empty, ""))
	r.Expect(r.succeed(push(empty, "main", "First")).Output).To(BeEmpty())
	r.write("first", "file")
	r.succeed(push(empty, "main", "First"))
	r.Expect(s.sh("git -C acme/empty.git ls-tree --name-only main")).To(Equal("first\n"))
}

func TestNothingPlantedInTheWorkspaceTakesEffect(t *testing.T) {
	r, s := withToken(t)
	secret := r.mountSecret(map[string]string{"password": gitserver.Token, "ca.crt": certificateOf(s.https)})
	r.succeed(clone(s.url, ""))
	trap := t.TempDir()
	r.sh(fmt.Sprintf(`
		git init -q --bare %[1]s/decoy.git
		printf '#!/bin/sh\ntouch %[1]s/sprung; cat\n' > %[1]s/spring; chmod +x %[1]s/spring
		git init -q nested; (cd nested; echo a > a; git add a; git commit -qm Nested; git update-ref refs/remotes/origin/main HEAD)
		git add nested 2>/dev/null; touch nested/a
		for repository in . nested; do (
			cd $repository; mkdir -p .git/hooks; echo '* filter=x' > .gitattributes
			for hook in pre-commit commit-msg pre-push reference-transaction post-index-change; do cp %[1]s/spring .git/hooks/$hook; done
			for key in core.fsmonitor filter.x.clean credential.helper core.sshCommand gpg.program; do git config $key %[1]s/spring; done
			git config url.%[1]s/decoy.git.insteadOf %[2]s; git config remote.origin.url %[1]s/decoy.git
		) done
		echo 3 > version; ln -s %[3]s/password stolen; ln -s %[3]s/password .git/shallow
		git config core.worktree %[3]s`, trap, s.url, secret))

	r.Expect(r.run(push(s.url, "fix", "Change"))).To(failWith(v1.ReasonWorkspaceError, "git filter"))
	r.sh("rm .gitattributes")
	r.succeed(push(s.url, "fix", "Change"))
	r.Expect(s.git("show fix:version")).To(Equal("3\n"))
	r.Expect(s.git("log --patch --all")).NotTo(ContainSubstring(gitserver.Token))
	r.Expect(filepath.Join(trap, "sprung")).NotTo(BeAnExistingFile())
	r.Expect(s.sh("git -C " + trap + "/decoy.git for-each-ref")).To(BeEmpty())

	r.sh("mkdir -p .git/objects/info; ln -s " + secret + "/password .git/objects/info/alternates")
	r.Expect(r.run(push(s.url, "fix", "Change"))).To(failWith(v1.ReasonWorkspaceError, "borrows objects"))
}

func TestALocalPushUsesTheUsersSetUp(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	s := newGitServer(r)
	r.local = true
	a := push("", "fix", "Change")
	a.CABundle = certificateOf(s.https)
	r.Expect(r.run(a)).To(failWith(v1.ReasonWorkspaceError, "needs a git repository"))

	r.sh(fmt.Sprintf(`
		git clone -q --branch dev %s/acme/app.git .; git remote set-url origin %s
		git config --global credential.helper '!f() { echo username=me; echo password=%s; }; f'
		git config user.name Local; git config user.email local@example.com
		git update-index --skip-worktree .gitignore; rm .gitignore
		mkdir sub; echo new > sub/new`, s.dir, s.url, gitserver.Token))
	state := r.sh(gitState)
	r.dir += "/sub"
	a.Push.PullRequest = &protocol.PullRequest{Title: text("Change")}
	r.Expect(r.run(a)).To(failWith(v1.ReasonSetupFailed, "set pullRequest.forge"))
	a.Push.PullRequest.Forge = "GitHub"
	r.succeed(a)
	r.Expect(s.git("log --name-status --format=%an dev..fix")).To(Equal("Local\n\nA\tsub/new\n"))
	r.Expect(s.Pulls()).To(ConsistOf(HaveKeyWithValue("base", "dev")))
	r.Expect(r.sh("cd ..; " + gitState)).To(Equal(state))
}
