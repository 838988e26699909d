package clients_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/test/forgetest"
)

// mock is what GitHub's and GitLab's have beyond a Host.
type mock interface {
	SetRole(path, login string, role forgetest.Role)
	OpenLabeledIssue(as, repository, title, body string, labels ...string) v1.Subject
	Refuse(refusal forgetest.Refusal)
}

var oneFile = map[string]string{"a.go": "one\ntwo\n"}

func runOn(t *testing.T, start func(forgetest.T, string) forgetest.Host, tests ...map[string]func(*fixture)) {
	t.Parallel()
	for _, cases := range tests {
		for name, run := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				run(newFixture(t, start(t, loopback)))
			})
		}
	}
}

// since are the completed events of all deliveries since its last call. A mock sends those in order.
func (f *fixture) since() (events []v1.Event) {
	f.t.Helper()
	f.OpenIssue(maintainer, f.repository, "The end", "")
	for {
		d := f.await(func(delivery) bool { return true })
		if len(d.events) > 0 && d.events[0].Title == "The end" {
			return events
		}
		events = append(events, f.complete(d)...)
	}
}

func (f *fixture) setStatus(client forge.Client, sha, name string, phases ...v1.Phase) {
	f.t.Helper()
	for _, phase := range phases {
		status := forge.CommitStatus{Repository: f.repository, SHA: sha, Name: name, Phase: phase, Description: "🚀 " + string(phase)}
		f.Expect(client.SetCommitStatus(f.t.Context(), status)).To(Succeed())
	}
}

// git runs in a folder of its own, with the repository as its origin and the client's credentials.
func (f *fixture) git(client forge.Client) func(command string) string {
	user, password, err := client.GitCredentials(f.t.Context(), f.repository)
	f.Expect(err).NotTo(HaveOccurred())
	folder := f.t.TempDir()
	run := func(command string) string {
		f.t.Helper()
		git := exec.CommandContext(f.t.Context(), "git", strings.Fields(command)...)
		git.Dir, git.Env = folder, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		output, err := git.CombinedOutput()
		f.Expect(err).NotTo(HaveOccurred(), "%s", output)
		return string(output)
	}
	run("init")
	run(fmt.Sprintf("remote add origin %s/%s.git", strings.Replace(f.URL(), "://", "://"+user+":"+password+"@", 1), f.repository))
	return run
}

func failedCheck(name, author string) OmegaMatcher {
	return And(HaveField("Type", v1.EventCheckFailed), HaveField("Check", name), HaveField("Author", author))
}

var onBothMocks = map[string]func(*fixture){
	"roles": func(f *fixture) {
		for role, may := range map[forgetest.Role]bool{forgetest.Reader: false, forgetest.Triager: false, forgetest.Writer: true, forgetest.Manager: true} {
			f.Host.(mock).SetRole(f.repository, "member", role)
			f.Expect(f.client.CanWrite(f.t.Context(), f.repository, "Member")).To(Equal(may), "role %d", role)
		}
		f.Host.(mock).SetRole("elsewhere", "outsider", forgetest.Manager)
		f.Expect(f.client.CanWrite(f.t.Context(), f.repository, "outsider")).To(BeFalse())
		f.Expect(f.client.CanWrite(f.t.Context(), f.repository, "dependabot[bot]")).To(BeFalse())
	},
	"each label is one event": func(f *fixture) {
		issue := f.Host.(mock).OpenLabeledIssue(maintainer, f.repository, "Bug", "", "a", "b")
		f.AddLabel(maintainer, issue, "c")
		f.Expect(f.since()).To(HaveExactElements(HaveField("Type", v1.EventIssueOpened), HaveField("Label", "a"), HaveField("Label", "b"), HaveField("Label", "c")))
	},
	"edits are no events": func(f *fixture) {
		f.Push(maintainer, f.repository, "fix", oneFile)
		pull := f.OpenPullRequest(maintainer, f.repository, "fix", "Fix", "")
		f.put(forge.Comment{Subject: pull, Key: "k", Body: "one"})
		f.Expect(f.since()).To(HaveLen(3))
		f.put(forge.Comment{Subject: pull, Key: "k", Body: "two"})
		f.Expect(f.client.OpenPullRequest(f.t.Context(), forge.PullRequest{Repository: f.repository, Branch: "fix", Target: "main", Title: "New"})).Error().NotTo(HaveOccurred())
		f.Expect(f.since()).To(BeEmpty())
	},
	"each review is one event": func(f *fixture) {
		f.Push(maintainer, f.repository, "fix", oneFile)
		pull := f.OpenPullRequest(maintainer, f.repository, "fix", "Fix", "")
		f.since()
		var lines []v1.LineComment
		for i := range 101 {
			lines = append(lines, v1.LineComment{Path: "a.go", Line: 1, Body: fmt.Sprint(i)})
		}
		review := func(body string, lines []v1.LineComment) OmegaMatcher {
			return And(HaveField("Type", v1.EventReview), HaveField("Body", body), HaveField("Comments", lines))
		}
		f.Review(maintainer, pull, "/fix all", lines)
		f.Review(maintainer, pull, "", lines[:2])
		f.Review(maintainer, pull, "", lines[7:8])
		f.Comment(maintainer, pull, "Thanks")
		f.Expect(f.since()).To(HaveExactElements(review("/fix all", lines), review("", lines[:2]), review("7", lines[7:8]), HaveField("Body", "Thanks")))
	},
	"line comments beside the changes": func(f *fixture) {
		f.Push(maintainer, f.repository, "fix", map[string]string{"README.md": "zero\none\ntwo\n"})
		pull := f.OpenPullRequest(maintainer, f.repository, "fix", "Fix", "")
		f.put(forge.Comment{Subject: pull, Key: "k", Body: "Fine", Lines: []v1.LineComment{{Path: "README.md", Line: 1, Body: "New"}, {Path: "README.md", Line: 3, Body: "Old"}}})
		f.Expect(f.shown(pull)).To(HaveExactElements(HaveField("Line", int32(1)), HaveField("Line", int32(3)), HaveField("Body", "Fine")))
	},
	"git": func(f *fixture) {
		pull := f.OpenPullRequestFromFork(stranger, f.repository, "Fix", oneFile)
		first, second := f.PullRequests(f.repository)[0].SHA, f.PushToFork(stranger, pull, map[string]string{"b.go": "b"})
		f.since()
		git := f.git(f.client)
		f.Expect(git("ls-remote origin")).To(MatchRegexp(second + `\trefs/(pull|merge-requests)/1/head`))
		git("fetch origin " + first)
		git("push origin " + first + ":refs/heads/fix " + first + ":refs/tags/v1")
		f.Expect(f.File(f.repository, "fix", "a.go")).To(Equal(oneFile["a.go"]))
		git("push origin :refs/heads/fix :refs/tags/v1")
		f.Expect(f.since()).To(ConsistOf(And(HaveField("Type", v1.EventPush), HaveField("Author", bot), HaveField("SHA", first))))
	},
	"a check is by whoever pushed": func(f *fixture) {
		f.Host.(mock).SetRole("acme", "ci", forgetest.Writer)
		ci := f.clientWith(f.Token("ci"))
		old := f.Push(maintainer, f.repository, "a", map[string]string{"old": "old"})
		theirs, own := f.Push(maintainer, f.repository, "a", oneFile), f.Push(bot, f.repository, "b", oneFile)
		f.OpenPullRequestFromFork(stranger, f.repository, "Fix", oneFile)
		fork := f.PullRequests(f.repository)[0]
		f.since()
		for _, sha := range []string{old, theirs, own, fork.SHA} {
			f.setStatus(ci, sha, "test", v1.PhaseRunning, v1.PhaseFailed)
		}
		f.Expect(f.since()).To(HaveExactElements(
			And(failedCheck("test", maintainer), HaveField("SHA", theirs), HaveField("Branch", "a"), HaveField("Fork", false)),
			failedCheck("test", bot),
			And(failedCheck("test", stranger), HaveField("Number", fork.Number), HaveField("Fork", true)),
		))
	},
	"Baton's statuses start nothing": func(f *fixture) {
		sha := f.Push(maintainer, f.repository, "fix", oneFile)
		f.since()
		f.setStatus(f.client, sha, "review", v1.PhasePending, v1.PhasePending, v1.PhaseRunning, v1.PhaseWaiting, v1.PhasePending, v1.PhaseFailed)
		f.Expect(f.since()).To(ConsistOf(failedCheck("review", bot)))
		f.FailCheck(maintainer, f.repository, sha, "test")
		f.setStatus(f.client, sha, "fix", v1.PhaseRunning, v1.PhaseSucceeded)
		f.Expect(f.since()).To(ConsistOf(failedCheck("test", maintainer)))
		f.Expect(f.Statuses(f.repository, sha)).To(Equal(map[string]string{"review": "failure", "test": "failure", "fix": "success"}))
	},
	"a comment whose answer is lost": func(f *fixture) {
		issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
		f.Host.(mock).Refuse(forgetest.Refusal{Method: http.MethodPost, Status: http.StatusBadGateway, TakesEffect: true})
		f.put(forge.Comment{Subject: issue, Key: "k", Body: "once"})
		f.Expect(f.shown(issue)).To(HaveLen(1))
	},
	"a long rate limit": func(f *fixture) {
		f.Host.(mock).Refuse(forgetest.Refusal{Method: http.MethodGet, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}})
		f.Expect(f.client.DefaultBranch(f.t.Context(), f.repository)).Error().To(MatchError(forge.ErrUnavailable))
	},
}
