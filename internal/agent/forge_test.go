package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/proxy"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/test/forgetest"
	"baton.dev/baton/test/gitserver"
)

// forgeRun plays the engine for a run whose repository is behind the operator's real proxy.
type forgeRun struct {
	*pushingRun
	repository protocol.Repository
	event      v1.Event
	caller     atomic.Pointer[runner.ForgeCaller]
	// operator and forge may each answer a request in the other's place.
	operator, forge func(http.ResponseWriter, *http.Request) bool
}

// noRuns is a cache in which the proxy finds no run to label.
type noRuns struct{ client.Reader }

func (noRuns) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

func (f *forgeRun) connect(site protocol.ForgeSite, path string, to forge.Client) {
	f.repository = protocol.Repository{Forge: "git", Site: site, Path: path}
	f.url, f.event = f.repository.URL(), v1.Event{Forge: "git", Repository: path}
	handler := proxy.New(proxy.Config{
		Caller: func(*http.Request) (runner.ForgeCaller, error) { return *f.caller.Load(), nil }, Cache: noRuns{},
		Open: func(context.Context, string, string, string) (forges.Connection, error) {
			return forges.Connection{Client: to, Forge: &v1.Forge{Spec: v1.ForgeSpec{URL: site.URL}}}, nil
		},
	})
	f.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		forProxy := strings.HasPrefix(request.URL.Path, protocol.ForgePath)
		if forProxy && (f.operator == nil || !f.operator(w, request)) {
			handler.ServeHTTP(w, request)
		}
		return forProxy
	}
}

// gitOnly is the client of a gitServer.
type gitOnly struct{ forge.Client }

func (gitOnly) DefaultBranch(context.Context, string) (string, error) { return "main", nil }

func (gitOnly) GitCredentials(context.Context, string) (user, password string, err error) {
	return "baton", gitserver.Token, nil
}

func newForgeRun(t *testing.T) *forgeRun {
	t.Parallel()
	r := newFixture(t)
	f := &forgeRun{pushingRun: &pushingRun{fixture: r, server: newGitServer(r)}}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// CGI takes no body in chunks.
		body, _ := io.ReadAll(request.Body)
		request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		if f.forge == nil || !f.forge(w, request) {
			f.server.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(site.Close)
	f.connect(protocol.ForgeSite{Type: v1.ForgeGitea, URL: site.URL}, "acme/app", gitOnly{})
	return f
}

// as makes an assignment the live attempt.
func (f *forgeRun) as(kind program.Kind, a protocol.Assignment) protocol.Assignment {
	a.Repository = &f.repository
	f.caller.Store(&runner.ForgeCaller{Namespace: "team", Kind: kind, Repository: a.Repository, Branch: a.PushBranch(), Event: new(f.event)})
	return f.next(a)
}

func (f *forgeRun) cloning(ref string, checkout protocol.Checkout) protocol.Assignment {
	return f.as(program.KindClone, protocol.Assignment{Clone: &protocol.Clone{URL: f.url, Ref: ref, Checkout: checkout}})
}

func (f *forgeRun) pushingTo(branch, base string) protocol.Assignment {
	a := push(f.url, branch, "Change")
	a.Push.Base = base
	return f.as(program.KindPush, a)
}

func (f *forgeRun) commitOf(ref string) string {
	return strings.TrimSpace(f.server.git("rev-parse " + ref))
}

func remarking(words string) OmegaMatcher {
	return HaveField("Activity", ContainElement(HaveField("Detail", ContainSubstring(words))))
}

func TestCloneReviewAndPushThroughTheOperator(t *testing.T) {
	for _, version := range []string{"0", "2"} {
		t.Run("protocol "+version, func(t *testing.T) {
			f := newForgeRun(t)
			f.env = append(f.env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=protocol.version", "GIT_CONFIG_VALUE_0="+version, "http_proxy=http://proxy.invalid")
			// So many refs make git compress its request.
			f.server.sh(`cd acme/app.git; for i in $(seq 40); do git update-ref refs/heads/b$i $(git commit-tree -m $i main^{tree}); done`)
			var compressed, version2 atomic.Bool
			f.forge = func(_ http.ResponseWriter, request *http.Request) bool {
				compressed.CompareAndSwap(false, request.Header.Get("Content-Encoding") == "gzip")
				version2.CompareAndSwap(false, request.Header.Get("Git-Protocol") == "version=2")
				return false
			}
			f.succeed(f.cloning("refs/pull/1/head", protocol.Checkout{}))
			f.Expect(compressed.Load()).To(BeTrue())
			f.Expect(version2.Load()).To(Equal(version == "2"))
			f.Expect(f.sh("git remote get-url origin")).To(Equal(f.url + "\n"))
			f.Expect(f.sh(`grep -rhIo -e ` + gitserver.Token + ` -e 'run-1\.' -e 'http[s]*://[^ ]*' .git "$HOME" "$TMPDIR" | sort -u`)).To(Equal(f.url + "\n"))

			f.step("head -c 3000000 /dev/urandom > large") // Git sends more than 1 MiB in chunks.
			shown := f.succeed(f.as(program.KindReview, f.reviewing())).Review
			f.Expect(shown.Push.Remote).To(Equal(f.url))
			f.Expect(f.succeed(f.as(program.KindPush, f.pushing(shown))).Output).To(Equal(f.url + "#fix"))
			f.Expect(f.server.git("cat-file -s fix:large")).To(Equal("3000000\n"))
		})
	}
}

func TestTheDefaultBranchIsRefusedBeforeAnyoneIsAsked(t *testing.T) {
	f := newForgeRun(t)
	f.succeed(f.cloning("", protocol.Checkout{}))
	f.step("echo 3 > version")
	review := protocol.Assignment{Review: &protocol.Review{Push: push(f.url, "main", "Change").Push}}
	f.Expect(f.run(f.as(program.KindReview, review))).To(failWith(v1.ReasonWorkspaceError, "main is the default branch of acme/app"))
	f.Expect(f.run(f.pushingTo("main", ""))).To(failWith(v1.ReasonWorkspaceError, "main is the default branch of acme/app"))
	f.Expect(f.server.git("show main:version")).To(Equal("2\n"))

	f.server.sh(`printf '#!/bin/sh\necho the branch is protected; exit 1' > acme/app.git/hooks/pre-receive; chmod +x acme/app.git/hooks/pre-receive`)
	f.Expect(f.run(f.pushingTo("fix", ""))).To(And(failWith(v1.ReasonWorkspaceError, "the branch is protected"), failWith(v1.ReasonWorkspaceError, f.url)))
}

func TestATransferThatIsCutIsMadeAgain(t *testing.T) {
	f := newForgeRun(t)
	var posts atomic.Int32
	f.operator = func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method != http.MethodPost {
			return false
		}
		switch posts.Add(1) {
		case 1:
			http.Error(w, "the run is not being driven here yet", http.StatusServiceUnavailable)
			return true
		case 2:
			panic(http.ErrAbortHandler)
		}
		return false
	}
	f.succeed(f.cloning("", protocol.Checkout{}))
	f.step("echo 3 > version")

	// The forge takes the push, and its answer is lost.
	var lost atomic.Bool
	f.forge = func(w http.ResponseWriter, request *http.Request) bool {
		if strings.HasSuffix(request.URL.Path, "/git-receive-pack") && !lost.Swap(true) {
			f.server.ServeHTTP(httptest.NewRecorder(), request)
			w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
			fmt.Fprint(w, "00")
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
		return false
	}
	f.succeed(f.pushingTo("fix", ""))
	f.Expect(lost.Load()).To(BeTrue())
	f.Expect(f.server.git("log --format=%s main..fix")).To(Equal("Change\n"))
}

func TestAFollowUpUndoesNobodysCommit(t *testing.T) {
	f := newForgeRun(t)
	seen := protocol.Checkout{Commit: f.commitOf("dev"), Latest: true}
	f.succeed(f.cloning("dev", seen))
	f.step("touch first")
	followUp := f.pushingTo("dev", "dev")
	followUp.Push.PullRequest = &protocol.PullRequest{Title: text("Another title")}
	followUp.Push.Open = &protocol.OpenPullRequest{Repository: "acme/app", Number: 7, Branch: "dev"}
	f.Expect(f.succeed(followUp).Output).To(Equal(f.repository.Site.URL + "/acme/app/pulls/7"))

	// The next run has waited for its turn, so its event is about the same commit.
	f.Expect(f.succeed(f.cloning("dev", seen))).To(remarking("dev has moved since the event"))
	f.step("touch second")
	f.succeed(f.pushingTo("dev", "dev"))
	f.Expect(f.server.git("diff --name-only " + seen.Commit + " dev")).To(Equal("first\nsecond\n"))

	f.succeed(f.cloning("dev", seen))
	f.step("touch third")
	f.server.sh("git clone -qb dev acme/app.git person; cd person; touch mine; git add mine; git commit -qm Mine; git push -q")
	f.Expect(f.run(f.pushingTo("dev", "dev"))).To(failWith(v1.ReasonWorkspaceError, `"Mine" by User`))
	f.Expect(f.server.git("log -1 --format=%s dev")).To(Equal("Mine\n"))

	seen.Latest = false
	f.succeed(f.cloning("dev", seen))
	f.Expect(f.sh("git rev-parse HEAD; git branch --show-current")).To(Equal(seen.Commit + "\ndev\n"))
}

func TestAFollowUpBringsNothingBack(t *testing.T) {
	f := newForgeRun(t)
	f.server.sh("git clone -qb dev acme/app.git person; cd person; touch oops; git add oops; git commit -qm Oops; git push -q")
	f.succeed(f.cloning("dev", protocol.Checkout{Commit: f.commitOf("dev"), Latest: true}))
	f.step("touch first")
	followUp := func() protocol.Assignment {
		a := f.pushingTo("dev", "dev")
		a.Push.Open = &protocol.OpenPullRequest{Repository: "acme/app", Number: 7, Branch: "dev"}
		return a
	}
	f.server.git("update-ref refs/heads/dev dev^")
	f.Expect(f.run(followUp())).To(failWith(v1.ReasonWorkspaceError, "no longer has the commit"))
	f.server.git("update-ref -d refs/heads/dev")
	f.Expect(f.run(followUp())).To(failWith(v1.ReasonWorkspaceError, "has been deleted"))
}

func TestAForksRunIsPinnedAndFollowsTheBase(t *testing.T) {
	f := newForgeRun(t)
	f.server.sh(`cd seed; mkdir -p d .agents/skills .claude; echo rule-base > AGENTS.md; echo @rules.md > d/CLAUDE.md; echo rule-nested > d/rules.md
		echo base | tee .agents/skills/a > .claude/settings.json; git add -A; git commit -qm Rules; git push -q ../acme/app.git main
		mkdir -p d/e d/.codex; echo rule-fork | tee AGENTS.md d/AGENTS.md d/rules.md d/e/AGENTS.md d/.codex/config.toml .agents/skills/a > version
		rm -r .claude; ln -s d .claude; git add -A; git commit -qm Seen; git commit -qm Unseen --allow-empty; git push -qf ../acme/app.git HEAD:refs/pull/1/head`)
	pinned := protocol.Checkout{Commit: f.commitOf("refs/pull/1/head^"), From: "refs/pull/1/head", Base: "main"}
	f.Expect(f.succeed(f.cloning("", pinned))).To(remarking("d/.codex/config.toml"))
	f.Expect(f.sh("git rev-parse HEAD; cat version .agents/skills/a .claude/*; test ! -e d/.codex/config.toml")).To(Equal(pinned.Commit + "\nrule-fork\nbase\nbase\n"))

	ask := f.next(prompt(v1.ProtocolOpenAI, "Review it."))
	ask.Fork, ask.LeftOut, ask.Workdir, ask.Prompt.ProjectInstructions = true, []string{"the secret TOKEN"}, "d/e", true
	ask.Prompt.MCPServers = map[string]v1.MCPServer{"tracker": {Command: []string{"tracker", "$TOKEN"}}}
	rules, result := f.rulesSent(ask)
	f.Expect(rules).To(Equal([]string{"rule-base", "rule-nested"}))
	f.Expect(result).To(And(remarking("does not get the secret TOKEN"), remarking("the MCP server tracker is left out")))

	f.server.sh("cd acme/app.git; git update-ref refs/pull/1/head dev; git gc -q --prune=now")
	f.Expect(f.run(f.cloning("", pinned))).To(failWith(v1.ReasonWorkspaceError, "it takes no other"))
}

func TestACloneSaysWhatItLeavesOut(t *testing.T) {
	f := newForgeRun(t)
	f.server.sh(`cd seed; touch .gitmodules; echo '*.bin filter=lfs' > .gitattributes; git add -A; git commit -qm More; git push -q ../acme/app.git main`)
	f.Expect(f.succeed(f.cloning("", protocol.Checkout{}))).To(And(remarking("submodules are not cloned"), remarking("Git LFS are not fetched")))
}

func commenting(subject v1.Subject, body string) protocol.Assignment {
	return protocol.Assignment{Comment: &protocol.Comment{Subject: subject, Key: "abc", Body: body}}
}

func TestTheWayToAPullRequestOnEachForge(t *testing.T) {
	t.Parallel()
	for _, kind := range forgetest.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			host, f := kind.Start(t, "127.0.0.1"), &forgeRun{pushingRun: &pushingRun{fixture: newFixture(t)}}
			path, site := host.NewRepository(map[string]string{"version": "1"}), protocol.ForgeSite{Type: host.Type(), URL: host.URL()}
			to, err := clients.New(forge.Config{Type: site.Type, URL: site.URL, Token: host.Token(forgetest.Bot)})
			f.Expect(err).NotTo(HaveOccurred())
			f.connect(site, path, to)

			// A second run for the same issue replaces the first one's work, in the same pull request.
			var page string
			for _, name := range []string{"first", "second"} {
				f.succeed(f.cloning("", protocol.Checkout{}))
				f.step("echo " + name + " > " + name + "; head -c 2000000 /dev/urandom > large")
				a := f.pushingTo("fix/1", "")
				a.Push.PullRequest = &protocol.PullRequest{Title: text(name)}
				page = f.succeed(a).Output
			}
			opened := host.PullRequests(path)
			f.Expect(opened).To(ConsistOf(And(HaveField("Title", "second"), HaveField("Base", "main"), HaveField("Branch", "fix/1"))))
			f.Expect(page).To(Equal(f.repository.PullRequestURL(opened[0].Number)))
			f.Expect(host.File(path, "fix/1", "first") + host.File(path, "fix/1", "second")).To(Equal("second\n"))

			fromFork := host.OpenPullRequestFromFork(forgetest.Stranger, path, "Mine", map[string]string{"version": "seen"})
			seen := host.PushToFork(forgetest.Stranger, fromFork, map[string]string{"notes": "seen"})
			host.PushToFork(forgetest.Stranger, fromFork, map[string]string{"version": "unseen"})
			f.event = v1.Event{Forge: "git", Repository: path, Number: fromFork.Number, PullRequest: true, Fork: true, SHA: seen}
			f.succeed(f.cloning("", protocol.Checkout{Commit: seen, From: f.repository.PullRequestRef(fromFork.Number), Base: "main"}))
			f.Expect(f.read("version")).To(Equal("seen"))
			for _, body := range []string{"A first try", "Thanks"} {
				f.Expect(f.succeed(f.as(program.KindComment, commenting(fromFork, body))).Output).To(HavePrefix(site.URL))
			}
			f.Expect(host.Comments(fromFork)).To(ConsistOf(And(HaveField("Author", forgetest.Bot), HaveField("Body", ContainSubstring("Thanks")))))
		})
	}
}

func TestALocalCommentNeedsTheUsersToken(t *testing.T) {
	t.Parallel()
	r, host := newFixture(t), forgetest.GitHub(t, "127.0.0.1")
	r.local = true
	token := host.Token(forgetest.Bot)
	issue := host.OpenIssue(forgetest.Maintainer, host.NewRepository(map[string]string{"version": "1"}), "Help", "")
	a := commenting(issue, "The token is "+token)
	a.Comment.Site = protocol.ForgeSite{Type: host.Type(), URL: host.URL()}
	r.Expect(r.succeed(a)).To(And(HaveField("Output", a.Comment.Body), remarking("set GITHUB_TOKEN")))
	r.Expect(host.Comments(issue)).To(BeEmpty())

	r.env = append(r.env, "GITHUB_TOKEN="+token)
	r.succeed(a)
	r.Expect(host.Comments(issue)).To(ConsistOf(HaveField("Body", And(ContainSubstring("The token is"), Not(ContainSubstring(token))))))
}
