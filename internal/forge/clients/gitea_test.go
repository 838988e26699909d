package clients_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/test/forgetest"
)

// particular has the cases that only one type of forge has.
var particular = map[string]map[string]func(*fixture){"Gitea": {
	"nobody is notified": giteaNotifications, "labels": giteaLabels, "what starts nothing": giteaNonEvents,
	"AGit and a deleted fork": giteaForks, "reviews": giteaReviews, "rights": giteaRights,
}}

type object = map[string]any

func (f *fixture) gitea() *forgetest.GiteaHost { return f.Host.(*forgetest.GiteaHost) }

// call is for a path within the repository.
func (f *fixture) call(as, method, path string, in, out any) {
	f.t.Helper()
	f.gitea().Call(as, method, "/repos/"+f.repository+path, in, out)
}

func (f *fixture) awaitAction(event, action string) delivery {
	f.t.Helper()
	return f.await(func(d delivery) bool {
		var payload struct{ Action string }
		return d.header.Get("X-Gitea-Event") == event && json.Unmarshal(d.body, &payload) == nil && payload.Action == action
	})
}

// nextSecond waits, since Gitea's times are whole seconds.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func giteaNotifications(f *fixture) {
	f.call(stranger, http.MethodDelete, "/subscription", nil, nil)
	issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
	notifications := func() (list []struct{ ID int64 }) {
		f.call(stranger, http.MethodGet, "/notifications", nil, &list)
		return list
	}
	random := rand.New(rand.NewPCG(3, 4))
	posted := f.put(forge.Comment{Subject: issue, Key: "code", Body: "`@stranger`\n```\n@stranger\n```\nwww.a.com@stranger"})
	for i := range 50 {
		body := forgetest.Markdown(random, stranger)
		f.put(forge.Comment{Subject: issue, Key: fmt.Sprint(i), Body: body})
		f.Expect(notifications()).To(BeEmpty(), "%q", body)
	}
	sha := f.Push(bot, f.repository, "fix", map[string]string{"a.go": "one\n"})
	opened, err := f.client.OpenPullRequest(f.t.Context(), forge.PullRequest{Repository: f.repository, Branch: "fix", Target: "main", Title: "@stranger", Body: "@stranger\nCloses #1"})
	f.Expect(err).NotTo(HaveOccurred())
	pull := v1.Subject{Repository: f.repository, Number: opened.ID, PullRequest: true}
	f.put(forge.Comment{Subject: pull, SHA: sha, Lines: []v1.LineComment{{Path: "a.go", Line: 1, Body: "@stranger"}}})
	f.Expect(notifications()).To(BeEmpty())

	var timeline []object
	f.call("", http.MethodGet, "/issues/1/timeline", nil, &timeline)
	f.Expect(timeline).To(ContainElement(HaveKeyWithValue("ref_action", "closes")))

	f.call("", http.MethodDelete, fmt.Sprint("/issues/comments/", posted.ID), nil, nil)
	f.Expect(f.put(forge.Comment{Subject: issue, Key: "code", ID: posted.ID, Body: "Again"}).ID).To(BeNumerically(">", posted.ID))

	f.Comment(bot, issue, "@stranger")
	f.Expect(notifications()).To(HaveLen(1))
}

func giteaLabels(f *fixture) {
	id := func(name string) int64 { return f.gitea().LabelID(f.repository, name) }
	// started has what the hook server would start a run for.
	started := map[[sha256.Size]byte]string{}
	added := func() (labels []string) {
		d := f.awaitAction("issues", "label_updated")
		for _, event := range f.complete(d) {
			if origin := forge.Origin(&event, sha256.Sum256(d.body)); started[origin] == "" {
				started[origin], labels = event.Label, append(labels, event.Label+" by "+event.Author)
			}
		}
		return labels
	}
	f.call(maintainer, http.MethodPost, "/issues", object{"title": "Bug", "labels": []int64{id("a")}}, nil)
	f.Expect(f.awaitAction("issues", "opened").events).To(HaveLen(1))
	f.Expect(added()).To(ConsistOf("a by maintainer"))
	nextSecond()
	f.call(maintainer, http.MethodPost, "/issues/1/labels", object{"labels": []int64{id("b"), id("c")}}, nil)
	f.Expect(added()).To(ConsistOf("b by maintainer", "c by maintainer"))
	f.call(maintainer, http.MethodDelete, fmt.Sprint("/issues/1/labels/", id("b")), nil, nil)
	f.Expect(added()).To(BeEmpty())
	f.call(maintainer, http.MethodPost, "/issues/1/labels", object{"labels": []int64{id("a"), id("b")}}, nil)
	f.Expect(added()).To(ConsistOf("b by maintainer"))

	clear(started)
	f.call("", http.MethodPost, "/issues/1/labels", object{"labels": []int64{id("d")}}, nil)
	f.Expect(added()).To(ConsistOf("d by owner"))

	// This is a change, an hour on, that adds no label.
	later := fmt.Sprintf(`{"issue": {"updated_at": %q}}`, time.Now().Add(time.Hour).Format(time.RFC3339))
	old := v1.Event{Type: v1.EventIssueLabeled, Repository: f.repository, Number: 1, Label: "a", Author: maintainer, Payload: later}
	f.Expect(f.client.Complete(f.t.Context(), &old)).To(MatchError(forge.ErrRedundant))
}

func giteaNonEvents(f *fixture) {
	issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
	var comment struct{ ID int64 }
	f.call(maintainer, http.MethodPost, "/issues/1/comments", object{"body": "Hello"}, &comment)
	f.call(maintainer, http.MethodPatch, fmt.Sprint("/issues/comments/", comment.ID), object{"body": "/fix"}, nil)
	f.call(maintainer, http.MethodDelete, fmt.Sprint("/issues/comments/", comment.ID), nil, nil)
	for _, change := range []object{{"body": "New"}, {"state": "closed"}, {"state": "open"}} {
		f.call(maintainer, http.MethodPatch, fmt.Sprint("/issues/", issue.Number), change, nil)
	}
	for _, c := range [][2]string{{"issue_comment", "edited"}, {"issue_comment", "deleted"}, {"issues", "edited"}, {"issues", "closed"}, {"issues", "reopened"}} {
		f.Expect(f.awaitAction(c[0], c[1]).events).To(BeEmpty(), "%s", c)
	}

	sha := f.Push(maintainer, f.repository, "old", map[string]string{"a.go": ""})
	f.Expect(f.awaitAction("push", "").events).To(HaveLen(1))
	f.Expect(f.awaitAction("create", "").events).To(BeEmpty())
	f.call(maintainer, http.MethodPost, "/statuses/"+sha, object{"state": "success", "context": "test"}, nil)
	f.Expect(f.awaitAction("status", "").events).To(BeEmpty())
	f.call(maintainer, http.MethodPost, "/tags", object{"tag_name": "v1", "target": sha}, nil)
	f.Expect(f.awaitAction("push", "").events).To(BeEmpty())
	f.call(maintainer, http.MethodDelete, "/branches/old", nil, nil)
	f.Expect(f.awaitAction("delete", "").events).To(BeEmpty())
	f.FailCheck(maintainer, f.repository, sha, "test")
	f.Expect(f.complete(f.awaitAction("status", ""))).To(BeEmpty())

	// Whoever reports it, the failure of Baton's own push is Baton's event.
	f.FailCheck(maintainer, f.repository, f.Push(bot, f.repository, "fix", map[string]string{"b.go": ""}), "test")
	f.Expect(f.next(v1.EventCheckFailed)).To(HaveField("Author", bot))
}

func giteaForks(f *fixture) {
	dir, address := f.t.TempDir(), strings.Replace(f.URL(), "://", "://"+stranger+":"+f.Token(stranger)+"@", 1)+"/"+f.repository
	for _, args := range [][]string{
		{"clone", address, "."}, {"-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "Fix"}, {"push", "origin", "HEAD:refs/for/main/fix"},
	} {
		git := exec.CommandContext(f.t.Context(), "git", args...)
		git.Dir, git.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		output, err := git.CombinedOutput()
		f.Expect(err).NotTo(HaveOccurred(), "%s", output)
	}
	agit := f.next(v1.EventPullRequest)
	f.Expect(agit).To(And(HaveField("Fork", true), HaveField("SHA", HaveLen(40))))
	f.FailCheck(maintainer, f.repository, agit.SHA, "test")
	f.Expect(f.next(v1.EventCheckFailed)).To(And(HaveField("Fork", true), HaveField("Author", stranger), HaveField("Number", agit.Number)))

	pull := f.OpenPullRequestFromFork(stranger, f.repository, "Fix", map[string]string{"a.go": "one\n"})
	opened, fork := f.next(v1.EventPullRequest), strings.Replace(f.repository, "acme", stranger, 1)
	request := forge.PullRequest{Repository: f.repository, Fork: fork, Branch: opened.Branch, Target: "main", Title: "Better"}
	f.Expect(f.clientWith(f.Token(stranger)).OpenPullRequest(f.t.Context(), request)).To(HaveField("ID", pull.Number))
	f.call(stranger, http.MethodPatch, fmt.Sprint("/pulls/", pull.Number), object{"state": "closed"}, nil)
	f.Expect(f.clientWith(f.Token(stranger)).OpenPullRequest(f.t.Context(), request)).To(HaveField("ID", pull.Number+1))

	f.gitea().Call(stranger, http.MethodDelete, "/repos/"+fork, nil, nil)
	f.Comment(maintainer, pull, "/fix")
	f.Expect(f.next(v1.EventComment)).To(And(HaveField("Fork", true), HaveField("SHA", opened.SHA)))

	// An older server sends no head with a comment.
	old := v1.Event{Type: v1.EventComment, Repository: f.repository, Number: pull.Number, PullRequest: true}
	f.Expect(f.client.Complete(f.t.Context(), &old)).To(MatchError(forge.ErrMoved))
}

func giteaReviews(f *fixture) {
	sha := f.Push(bot, f.repository, "fix", map[string]string{"a.go": "one\ntwo\n"})
	pull := f.OpenPullRequest(bot, f.repository, "fix", "Fix", "")
	// Each delivery gets the comments of its own review, though both have been made by then.
	var deliveries []delivery
	for _, text := range []string{"First", "Second"} {
		nextSecond()
		f.Review(maintainer, pull, "", []v1.LineComment{{Path: "a.go", Line: 1, Body: text}})
		deliveries = append(deliveries, f.awaitAction("pull_request_comment", "reviewed"))
	}
	f.Expect(f.complete(deliveries[0])).To(ConsistOf(HaveField("Comments", ConsistOf(HaveField("Body", "First")))))
	f.Expect(f.complete(deliveries[1])).To(ConsistOf(HaveField("Comments", ConsistOf(HaveField("Body", "Second")))))
	for _, verdict := range []string{"REQUEST_CHANGES", "APPROVED"} {
		f.call(maintainer, http.MethodPost, "/pulls/1/reviews", object{"event": verdict, "body": verdict}, nil)
		f.Expect(f.next(v1.EventReview)).To(And(HaveField("Body", verdict), HaveField("Comments", BeEmpty())))
	}

	draft := func(body string) {
		f.call(bot, http.MethodPost, "/pulls/1/reviews", object{"body": "Draft", "comments": []object{{"path": "a.go", "new_position": 1, "body": body}}}, nil)
	}
	line := func(key, sha string) forgetest.Comment {
		f.put(forge.Comment{Subject: pull, Key: key, SHA: sha, Lines: []v1.LineComment{{Path: "a.go", Line: 2, Body: key}}})
		for _, comment := range f.shown(pull) {
			if strings.HasSuffix(comment.Body, key) {
				return comment
			}
		}
		return forgetest.Comment{}
	}
	f.Expect(line("on a lost commit", strings.Repeat("1", 40))).To(And(HaveField("Author", bot), HaveField("Path", "")))
	lost := forge.CommitStatus{Repository: f.repository, SHA: strings.Repeat("1", 40), Name: "baton"}
	f.Expect(f.client.SetCommitStatus(f.t.Context(), lost)).To(And(MatchError(forge.ErrNotFound), Not(MatchError(forge.ErrUnavailable))))
	f.Expect(line("after a failure", sha)).To(HaveField("Path", "a.go"))
	draft("Written by a person")
	f.Expect(line("beside a draft", sha)).To(And(HaveField("Author", bot), HaveField("Path", "")))
	var reviews []object
	f.call(bot, http.MethodGet, "/pulls/1/reviews", nil, &reviews)
	f.Expect(reviews).To(ContainElement(HaveKeyWithValue("state", "PENDING")))
}

func giteaRights(f *fixture) {
	ctx := f.t.Context()
	f.Expect(f.client.CanWrite(ctx, f.repository, "owner")).To(BeTrue())
	writer := f.clientWith(f.Token(maintainer))
	f.Expect(writer.CanWrite(ctx, f.repository, bot)).To(BeTrue())
	f.Expect(writer.CanWrite(ctx, f.repository, stranger)).Error().To(MatchError(ContainSubstring("must be an administrator")))

	f.gitea().Call("", http.MethodPost, "/user/repos", object{"name": "personal"}, nil)
	for login, access := range map[string]string{bot: "write", maintainer: "write", stranger: "read"} {
		f.gitea().Call("", http.MethodPut, "/repos/owner/personal/collaborators/"+login, object{"permission": access}, nil)
	}
	for login, may := range map[string]bool{"owner": true, maintainer: true, stranger: false} {
		f.Expect(f.client.CanWrite(ctx, "owner/personal", login)).To(Equal(may), login)
	}

	var team struct{ ID int64 }
	f.gitea().Call("", http.MethodPost, "/orgs/acme/teams", object{"name": "hidden", "units_map": object{"repo.code": "write"}}, &team)
	f.call("", http.MethodPut, "/teams/hidden", nil, nil)
	f.gitea().Call("", http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", team.ID, stranger), nil, nil)
	f.Expect(f.client.CanWrite(ctx, f.repository, stranger)).Error().To(MatchError(ContainSubstring("is in the team hidden")))
	f.gitea().Call("", http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", team.ID, bot), nil, nil)
	f.Expect(f.client.CanWrite(ctx, f.repository, stranger)).To(BeTrue())

	// Gitea sends a write to a renamed repository on as a read.
	issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
	posted := f.put(forge.Comment{Subject: issue, Body: "one"})
	f.call("", http.MethodPatch, "", object{"name": "renamed"}, nil)
	f.Expect(f.client.PutComment(ctx, forge.Comment{Subject: issue, ID: posted.ID, Body: "two"})).Error().To(MatchError(ContainSubstring("has moved")))
}
