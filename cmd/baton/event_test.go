package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/test/forgetest"
)

var answering = flow(`
triggers: [{forge: git, repository: acme/*, event: Comment, command: /ask}]
steps: [{name: tell, comment: {body: "On '${{ event.title }}' you asked: {{input}}"}}]`)

// forgeFixture has an issue on a forge, and keeps what the forge's hook sends.
type forgeFixture struct {
	*fixture
	host      forgetest.Host
	issue     v1.Subject
	delivered chan []byte
}

func newForgeFixture(t *testing.T, start func(forgetest.T, string) forgetest.Host) *forgeFixture {
	f := &forgeFixture{fixture: newFixture(t, "flow.yaml", answering), host: start(t, "127.0.0.1"), delivered: make(chan []byte, 100)}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.delivered <- body
	}))
	t.Cleanup(hook.Close)
	repository := f.host.NewRepository(map[string]string{"README.md": "Hello"})
	f.issue = f.host.OpenIssue(forgetest.Stranger, repository, "A title", "A body")
	f.host.AddHook(repository, hook.URL, "secret")
	return f
}

// comment writes the payload of a new comment to event.json.
func (f *forgeFixture) comment(as string, on v1.Subject, text string) {
	f.host.Comment(as, on, text)
	for body := range f.delivered {
		if bytes.Contains(body, []byte(text)) {
			f.write("event.json", string(body))
			return
		}
	}
}

func (f *forgeFixture) giveToken() {
	f.env = append(f.env, strings.ToUpper(string(f.host.Type()))+"_TOKEN="+f.host.Token(forgetest.Bot))
}

func (f *forgeFixture) inActions(event string) {
	f.env = append(f.env, "GITHUB_EVENT_PATH="+filepath.Join(f.dir, "event.json"), "GITHUB_EVENT_NAME="+event, "GITHUB_SERVER_URL="+f.host.URL())
}

func (f *forgeFixture) batonsComments() []forgetest.Comment {
	return slices.DeleteFunc(f.host.Comments(f.issue), func(c forgetest.Comment) bool { return c.Author != forgetest.Bot })
}

func TestAPayloadIsAnsweredOnlyWithATokenAndARemote(t *testing.T) {
	for _, kind := range forgetest.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			f, g := newForgeFixture(t, kind.Start), NewWithT(t)
			const answer = "On 'A title' you asked: $(why) {{prev}}"
			f.comment(forgetest.Maintainer, f.issue, "/ask $(why) {{prev}}")
			run := []string{"run", "flow.yaml", "--event", "event.json", "--format", "text"}

			f.baton(0, run...).says("_TOKEN is not set").prints(answer)
			f.baton(0, "get", f.run()).prints("Comment on "+f.issue.Repository+"#1 by maintainer", f.host.URL())
			f.giveToken()
			f.baton(0, run...).says("no remote of this directory").prints(answer)
			g.Expect(f.batonsComments()).To(BeEmpty())

			for _, args := range [][]string{{"init"}, {"remote", "add", "origin", f.host.URL() + "/" + f.issue.Repository}} {
				git := exec.CommandContext(t.Context(), "git", args...)
				git.Dir, git.Env = f.dir, f.env
				f.must(git.Run())
			}
			f.baton(0, run...).prints(f.host.URL())
			g.Expect(f.batonsComments()).To(ConsistOf(HaveField("Body", ContainSubstring(answer))))
		})
	}
}

func TestAJobInActionsFindsItsEvent(t *testing.T) {
	f, g := newForgeFixture(t, forgetest.GitHub), NewWithT(t)
	f.inActions("issue_comment")
	f.comment(forgetest.Maintainer, f.issue, "/ask first")
	f.baton(2, "run", "flow.yaml").says("cannot be checked without GITHUB_TOKEN")
	f.write("plain.yaml", flow(` {steps: [{name: a, run: echo plain}]}`))
	f.baton(0, "run", "plain.yaml", "--format", "text").prints("plain")
	f.baton(0, "run", "flow.yaml", "--event", "none", "--format", "text", "this").prints("On '' you asked: this")

	f.giveToken()
	f.baton(0, "run", "flow.yaml")
	g.Expect(f.batonsComments()).To(ConsistOf(HaveField("Body", ContainSubstring("you asked: first"))))

	runs := f.runs()
	for _, ignored := range []struct{ author, text, why string }{
		{forgetest.Stranger, "/ask second", "stranger may not write to"},
		{forgetest.Bot, "/ask third", "Baton's own account"},
		{forgetest.Maintainer, "Do not /ask", "does not start with /ask"},
	} {
		f.comment(ignored.author, f.issue, ignored.text)
		f.baton(0, "run", "flow.yaml").says("starts no run", ignored.why)
	}
	f.inActions("discussion_comment")
	f.baton(0, "run", "flow.yaml").says("starts no run")
	g.Expect(f.runs()).To(Equal(runs))

	f.inActions("workflow_dispatch")
	f.baton(0, "run", "flow.yaml", "--format", "text", "by hand").prints("On '' you asked: by hand")
}

func TestAResumedRunKeepsItsEventAndCommentsOnce(t *testing.T) {
	f := newForgeFixture(t, forgetest.GitHub)
	f.inActions("issue_comment")
	f.giveToken()
	steps := ` {steps: [{name: first, comment: {body: First}}, {name: check, run: exit 1}, {name: last, comment: {body: "${{ event.payload.comment.body }}"}}]}`
	f.write("flow.yaml", flow(steps))
	f.comment(forgetest.Maintainer, f.issue, "Say this")
	f.baton(1, "run", "flow.yaml")
	f.write("flow.yaml", flow(strings.Replace(steps, "exit 1", "exit 0", 1)))
	f.baton(0, "resume", f.run(), "--file", "flow.yaml")
	NewWithT(t).Expect(f.batonsComments()).To(HaveExactElements(HaveField("Body", HaveSuffix("First")), HaveField("Body", HaveSuffix("Say this"))))
}

func TestAPushNeedsTheEventsCommitAndNoFork(t *testing.T) {
	f := newForgeFixture(t, forgetest.GitHub)
	f.inActions("issue_comment")
	f.giveToken()
	f.write("flow.yaml", flow(` {steps: [{name: publish, push: {branch: "${{ event.branch }}", message: m}}]}`))
	repository, files := f.issue.Repository, map[string]string{"new": "text"}

	f.host.Push(forgetest.Maintainer, repository, "change", files)
	f.comment(forgetest.Maintainer, f.host.OpenPullRequest(forgetest.Maintainer, repository, "change", "Own", ""), "First comment")
	f.baton(2, "run", "flow.yaml").says("not at the event's commit")

	f.comment(forgetest.Maintainer, f.host.OpenPullRequestFromFork(forgetest.Stranger, repository, "Forked", files), "Second comment")
	f.baton(1, "run", "flow.yaml").says("from a fork cannot push")
}

func TestAForksCodeGetsNoCredentials(t *testing.T) {
	f := newForgeFixture(t, forgetest.GitHub)
	f.inActions("issue_comment")
	f.giveToken()
	f.env = append(f.env, "LICENCE=a-licence-number", "PLAIN=plain")
	f.write("flow.yaml", flow(`
steps:
- {name: test, secrets: {LICENCE: {}}, run: 'echo "got ${GITHUB_TOKEN:-no token}, ${LICENCE:-no licence}, $PLAIN"'}
- {name: tell, comment: {body: "{{test}}"}}`))
	f.issue = f.host.OpenPullRequestFromFork(forgetest.Stranger, f.issue.Repository, "Forked", map[string]string{"new": "text"})
	f.comment(forgetest.Maintainer, f.issue, "Test it")
	f.baton(0, "run", "flow.yaml")
	NewWithT(t).Expect(f.batonsComments()).To(HaveExactElements(HaveField("Body", ContainSubstring("got no token, no licence, plain"))))
}

func TestFaultsOfAPayloadAndOfATrigger(t *testing.T) {
	f := newFixture(t, "flow.yaml", answering, "list.json", "[]", "other.json", "{}",
		"faulty.yaml", strings.Replace(answering, "command: /ask", "\n    when: event.lable", 1))
	f.baton(2, "run", "flow.yaml", "--event", "missing.json").says("missing.json")
	f.baton(2, "run", "flow.yaml", "--event", "list.json").says("list.json: it is not a JSON object")
	f.baton(2, "run", "flow.yaml", "--event", "other.json").says("not the payload of a webhook")
	f.baton(2, "run", "faulty.yaml", "--event", "other.json").says("faulty.yaml:6:", `did you mean "label"?`)
}

func TestFailuresOfACaseWithAnEvent(t *testing.T) {
	f := newFixture(t, "flow.yaml", answering, "flow.test.yaml", `cases:
- event: {type: Comment, repository: a/b, body: /ask}
- event: {type: Comment, repository: acme/app, body: /ask this, payload: {id: 1}}
  expect: {ignored: "", comments: [that], pushes: {main: {}}}`)
	f.baton(1, "test").prints("flow.test.yaml:2: the event starts no run: no trigger", "a run has started", "comment 1 differs", "-main", "0 passed, 2 failed")
	f.write("flow.test.yaml", "cases: [{event: {type: Coment}}]")
	f.baton(2, "test").says(`did you mean "Comment"?`, "repository must be a path")
}
