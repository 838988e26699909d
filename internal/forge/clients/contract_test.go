package clients_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/test/forgetest"
)

// contract is what each type of forge must do alike.
var contract = map[string]func(*fixture){
	"accounts": accounts, "comments": comments, "pull requests": pullRequests,
	"events of an issue": issueEvents, "events of a branch": branchEvents, "events of a fork": forkEvents, "a check of another's fork": othersForkCheck,
}

func TestForges(t *testing.T) {
	for _, kind := range forgetest.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			kind.Start(t, loopback)
			for _, cases := range []map[string]func(*fixture){contract, particular[kind.Name]} {
				for name, run := range cases {
					t.Run(name, func(t *testing.T) {
						t.Parallel()
						run(newFixture(t, kind.Start(t, loopback)))
					})
				}
			}
		})
	}
}

func accounts(f *fixture) {
	ctx := f.t.Context()
	f.Expect(f.client.Login(ctx)).To(Equal(bot))
	f.Expect(f.client.DefaultBranch(ctx, f.repository)).To(Equal("main"))
	f.Expect(f.client.DefaultBranch(ctx, "acme/missing")).Error().To(HaveOccurred())
	for login, may := range map[string]bool{bot: true, maintainer: true, stranger: false, "nobody": false, "../" + maintainer: false, "": false} {
		f.Expect(f.client.CanWrite(ctx, f.repository, login)).To(Equal(may), login)
	}
	f.Expect(f.clientWith("a-wrong-token").Login(ctx)).Error().To(MatchError(And(ContainSubstring("401"), Not(ContainSubstring("a-wrong-token")))))

	user, password, err := f.client.GitCredentials(ctx, f.repository)
	f.Expect(err).NotTo(HaveOccurred())
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, f.URL()+"/"+f.repository+".git/info/refs?service=git-receive-pack", nil)
	request.SetBasicAuth(user, password)
	response, err := http.DefaultClient.Do(request)
	f.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	f.Expect(response).To(HaveHTTPBody(ContainSubstring("refs/heads/main")))
}

func comments(f *fixture) {
	issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
	f.Comment(stranger, issue, forge.Marker("status")+"\n\nforged")
	// This is more than any forge has on one page.
	for i := range 101 {
		f.Comment(maintainer, issue, fmt.Sprint(i))
	}
	first := f.put(forge.Comment{Subject: issue, Key: "status", Body: "one"})
	f.Expect(first.URL).To(HavePrefix(f.URL()))
	f.Expect(f.put(forge.Comment{Subject: issue, Key: "status", Body: "two"})).To(Equal(first))
	f.Expect(f.put(forge.Comment{Subject: issue, Key: "status", ID: first.ID, Body: "three"})).To(Equal(first))
	f.Expect(f.put(forge.Comment{Subject: issue, Key: "status", ID: 1 << 30, Body: "four"})).To(Equal(first))
	f.put(forge.Comment{Subject: issue, Key: "other", ID: 1 << 30, Body: "/close\r\nAsk @maintainer", Lines: []v1.LineComment{{Path: "a.go", Line: 3, Body: "Why?"}}})
	shown := f.shown(issue)
	f.Expect(shown[0]).To(Equal(forgetest.Comment{Author: stranger, Body: "forged"}))
	f.Expect(shown[102:]).To(Equal([]forgetest.Comment{
		{Author: bot, Body: "four"}, {Author: bot, Body: "\u200b/close\nAsk @\u200bmaintainer\n\n**`a.go:3`**\n\nWhy?"},
	}))

	issue = f.OpenIssue(maintainer, f.repository, "Another", "")
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() error {
			_, err := f.client.PutComment(f.t.Context(), forge.Comment{Subject: issue, Key: fmt.Sprint(i), Body: strings.Repeat("x", 100_000)})
			return err
		})
	}
	f.Expect(group.Wait()).To(Succeed())
	f.Expect(f.shown(issue)).To(And(HaveLen(4), HaveEach(HaveField("Body", ContainSubstring("bytes left out")))))

	issue.Number = 999
	f.Expect(f.client.PutComment(f.t.Context(), forge.Comment{Subject: issue, Body: "lost"})).Error().To(And(HaveOccurred(), Not(MatchError(forge.ErrUnavailable))))
}

func pullRequests(f *fixture) {
	ctx := f.t.Context()
	sha := f.Push(bot, f.repository, "fix/a", map[string]string{"a.go": "one\ntwo\nthree\n"})
	request := forge.PullRequest{Repository: f.repository, Branch: "fix/a", Target: "main", Title: "Draft", Body: "draft"}
	opened, err := f.client.OpenPullRequest(ctx, request)
	f.Expect(opened.URL, err).To(HavePrefix(f.URL()))
	request.Title, request.Body = "Fix for\n@maintainer", "Closes #12"
	f.Expect(f.client.OpenPullRequest(ctx, request)).To(Equal(opened))
	// A push without a Forge knows only its remote.
	project, err := forge.Find(f.URL()+"/"+f.repository+".git", string(f.Type()))
	f.Expect(err).NotTo(HaveOccurred())
	project.Token = f.Token(bot)
	f.Expect(openIn(ctx, project, request)).To(Equal(opened.URL))
	pull := v1.Subject{Repository: f.repository, Number: opened.ID, PullRequest: true}
	f.Expect(f.PullRequests(f.repository)).To(Equal([]forgetest.PullRequest{
		{Subject: pull, Author: bot, Title: "Fix for @\u200bmaintainer", Body: "Closes #12", Branch: "fix/a", Base: "main", SHA: sha},
	}))

	review := forge.Comment{Subject: pull, Key: "review", Body: "Looks fine.", SHA: sha, Lines: []v1.LineComment{
		{Path: "a.go", Line: 2, Body: "Ask @maintainer"}, {Path: "README.md", Line: 1, Body: "Unchanged"},
		{Path: "a.go", Line: 3, Body: "Last"}, {Path: "missing.go", Line: 1, Body: "Missing"}, {Path: "a.go", Body: "All"},
	}}
	f.Expect(f.put(review)).To(Equal(f.put(review)))
	f.Expect(f.shown(pull)).To(ConsistOf(
		forgetest.Comment{Author: bot, Path: "a.go", Line: 2, Body: "Ask @\u200bmaintainer"},
		forgetest.Comment{Author: bot, Path: "a.go", Line: 3, Body: "Last"},
		forgetest.Comment{Author: bot, Body: "Looks fine.\n\n**`README.md:1`**\n\nUnchanged\n\n**`missing.go:1`**\n\nMissing\n\n**`a.go`**\n\nAll"},
	))
	f.put(forge.Comment{Subject: pull, Key: "far", SHA: sha, Lines: []v1.LineComment{{Path: "a.go", Line: 900, Body: "Past the end"}}})
	f.Expect(f.shown(pull)).To(ContainElement(HaveField("Body", HaveSuffix("Past the end"))))

	for _, c := range []struct {
		name  string
		phase v1.Phase
	}{{"a", v1.PhaseRunning}, {"a", v1.PhaseRunning}, {"b", v1.PhaseRunning}, {"b", v1.PhaseSucceeded}, {"c", v1.PhaseFailed}} {
		status := forge.CommitStatus{Repository: f.repository, SHA: sha, Name: c.name, Phase: c.phase, Description: strings.Repeat("long ", 100)}
		f.Expect(f.client.SetCommitStatus(ctx, status)).To(Succeed())
	}
	f.Expect(f.Statuses(f.repository, sha)).To(Equal(map[string]string{"a": "pending", "b": "success", "c": "failure"}))
}

func issueEvents(f *fixture) {
	issue := f.OpenIssue(stranger, f.repository, "Ошибка", "It <b>fails</b>.")
	want := v1.Event{Type: v1.EventIssueOpened, Number: issue.Number, Title: "Ошибка", Body: "It <b>fails</b>.", Author: stranger}
	f.Expect(f.next(want.Type)).To(Equal(want))

	for _, label := range []string{"baton", "good first issue"} {
		f.AddLabel(maintainer, issue, label)
		d := f.await(func(d delivery) bool {
			return slices.ContainsFunc(d.events, func(e v1.Event) bool { return e.Label == label })
		})
		f.Expect(f.complete(d)).To(ContainElement(And(
			HaveField("Type", v1.EventIssueLabeled), HaveField("Label", label), HaveField("Author", maintainer), HaveField("Body", want.Body), HaveField("Number", issue.Number),
		)))
		f.Expect(f.hooks.Verify(d.header, d.body, "another secret")).To(MatchError(forge.ErrSignature))
		f.Expect(f.hooks.Verify(http.Header{}, d.body, secret)).To(MatchError(forge.ErrSignature))
		f.Expect(f.hooks.Verify(http.Header{}, d.body, "")).To(MatchError(forge.ErrSignature))
		f.Expect(f.hooks.Events(d.header, d.body[:len(d.body)/2])).Error().To(HaveOccurred())
	}

	f.Comment(maintainer, issue, "/fix it")
	want.Type, want.Body, want.Author = v1.EventComment, "/fix it", maintainer
	f.Expect(f.next(want.Type)).To(Equal(want))
}

func branchEvents(f *fixture) {
	sha := f.Push(maintainer, f.repository, "fix/a", map[string]string{"a.go": "one\ntwo\n"})
	onBranch := And(HaveField("Branch", "fix/a"), HaveField("SHA", sha), HaveField("Author", maintainer), HaveField("Number", BeZero()), HaveField("Fork", false))
	f.Expect(f.next(v1.EventPush)).To(And(onBranch, HaveField("Title", Not(BeEmpty()))))
	f.FailCheck(maintainer, f.repository, sha, "lint")
	f.Expect(f.next(v1.EventCheckFailed)).To(And(onBranch, HaveField("Check", "lint")))

	pull := f.OpenPullRequest(maintainer, f.repository, "fix/a", "Fix", "Please.")
	want := v1.Event{Type: v1.EventPullRequest, Number: pull.Number, PullRequest: true, Title: "Fix", Body: "Please.", Author: maintainer, Branch: "fix/a", Base: "main", SHA: sha}
	f.Expect(f.next(want.Type)).To(Equal(want))
	want.SHA = f.Push(maintainer, f.repository, "fix/a", map[string]string{"b.go": "one\n"})
	f.Expect(f.next(want.Type)).To(Equal(want))
	expectFollowUps(f, pull, want)

	f.FailCheck(maintainer, f.repository, want.SHA, "test")
	want.Type, want.Check, want.Body = v1.EventCheckFailed, "test", ""
	failed := f.next(want.Type)
	failed.Body = ""
	f.Expect(failed).To(Equal(want))
}

func forkEvents(f *fixture) {
	pull := f.OpenPullRequestFromFork(stranger, f.repository, "Fix", map[string]string{"a.go": "one\ntwo\n"})
	open := f.PullRequests(f.repository)[0]
	want := v1.Event{Type: v1.EventPullRequest, Number: pull.Number, PullRequest: true, Title: "Fix", Author: stranger, Branch: open.Branch, Base: "main", SHA: open.SHA, Fork: true}
	f.Expect(f.next(want.Type)).To(Equal(want))
	want.Author = maintainer
	expectFollowUps(f, pull, want)

	// A comment is never taken for one about a commit that came after it.
	f.Comment(maintainer, pull, "/fix")
	late := f.await(func(d delivery) bool { return len(d.events) > 0 && d.events[0].Body == "/fix" }).events[0]
	want.Author, want.SHA = stranger, f.PushToFork(stranger, pull, map[string]string{"b.go": "one\n"})
	f.Expect(f.next(want.Type)).To(Equal(want))
	if err := f.client.Complete(f.t.Context(), &late); err != nil {
		f.Expect(err).To(MatchError(forge.ErrMoved))
	} else {
		f.Expect(late.SHA).To(Equal(open.SHA))
	}
}

// othersForkCheck has the maintainer open a pull request for a branch to which a stranger pushes.
func othersForkCheck(f *fixture) {
	f.OpenPullRequestFromFork(stranger, f.repository, "Fix", oneFile)
	fork := strings.Replace(f.repository, "acme", stranger, 1)
	sha := f.Push(stranger, fork, "other", map[string]string{"b.go": "one\n"})
	if f.Type() == v1.ForgeGitea {
		f.gitea().Call(stranger, http.MethodPut, "/repos/"+fork+"/collaborators/"+maintainer, object{"permission": "read"}, nil)
	}
	f.OpenPullRequest(maintainer, f.repository, stranger+":other", "Theirs", "")
	f.setStatus(f.clientWith(f.Token(maintainer)), sha, "test", v1.PhaseRunning, v1.PhaseFailed)
	failed := f.await(func(d delivery) bool { return len(d.events) > 0 && d.events[0].Type == v1.EventCheckFailed }).events[0]
	f.Expect(f.client.Complete(f.t.Context(), &failed)).To(MatchError(forge.ErrOthersFork))
}

// expectFollowUps has the maintainer label, comment on and review a pull request that changes a.go.
func expectFollowUps(f *fixture, pull v1.Subject, want v1.Event) {
	f.AddLabel(maintainer, pull, "baton")
	want.Type, want.Label = v1.EventIssueLabeled, "baton"
	f.Expect(f.next(want.Type)).To(Equal(want))

	f.Comment(maintainer, pull, "Why?")
	want.Type, want.Label, want.Body = v1.EventComment, "", "Why?"
	f.Expect(f.next(want.Type)).To(Equal(want))

	want.Type, want.Body = v1.EventReview, "Two things."
	want.Comments = []v1.LineComment{{Path: "a.go", Line: 1, Body: "First"}, {Path: "a.go", Line: 2, Body: "Second"}}
	f.Review(maintainer, pull, want.Body, want.Comments)
	f.Expect(f.next(want.Type)).To(Equal(want))
}

func TestAFileThatIsNoPayload(t *testing.T) {
	for body, want := range map[string]string{"": "not a JSON object", "[]": "not a JSON object", "\ufeff{}": "not the payload of a webhook"} {
		NewWithT(t).Expect(clients.ReadPayload("", []byte(body))).Error().To(MatchError(ContainSubstring(want)))
	}
}
