package forgetest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

// hookTime is the form of times in GitLab's hooks.
const hookTime = "2006-01-02 15:04:05 UTC"

// GitLabMock is GitLab as its documentation describes it. A hook's secret that starts with whsec_
// is a signing token, and any other is a secret token.
type GitLabMock struct{ *Mock }

// GitLab starts a GitLabMock, which ends with the test.
func GitLab(t T, listenHost string) Host {
	g := &GitLabMock{}
	g.Mock = newMock(t, listenHost, g, g.api())
	return g
}

// Type is GitLab.
func (g *GitLabMock) Type() v1.ForgeType { return v1.ForgeGitLab }

func (g *GitLabMock) gitAccount(_ *mockRepository, user, password string) string {
	if user == "" {
		return ""
	}
	return g.account(password)
}

func (g *GitLabMock) pullRef(number int64) string {
	return fmt.Sprintf("refs/merge-requests/%d/head", number)
}

// Review publishes a note for each line, and then the summary. Nothing marks them as one review.
func (g *GitLabMock) Review(as string, subject v1.Subject, body string, lines []v1.LineComment) {
	defer g.act()()
	merge := g.thread(subject)
	for _, line := range lines {
		g.comment(merge, Comment{Author: as, Body: line.Body, Path: line.Path, Line: line.Line})
	}
	if body != "" {
		g.comment(merge, Comment{Author: as, Body: body})
	}
}

// FailCheck fails a job of the commit's pipeline.
func (g *GitLabMock) FailCheck(as, repository, sha, name string) {
	defer g.act()()
	project := g.repository(repository)
	ref := g.refOf(project, sha)
	if merges := project.pullsWith(sha); ref == "" && len(merges) > 0 {
		ref = g.pullRef(merges[0].Number)
	}
	g.report(project, &mockStatus{author: as, sha: sha, ref: ref, name: name, state: "failed", job: true})
}

// refOf is that of a commit's pipeline, or else the first branch that has the commit.
func (g *GitLabMock) refOf(project *mockRepository, sha string) string {
	if statuses := project.latestStatuses(sha); len(statuses) > 0 {
		return statuses[0].ref
	}
	return append(g.branchesWith(project, sha), "")[0]
}

func (r *mockRepository) pullsWith(sha string) []*mockThread {
	return only(r.pulls(), func(merge *mockThread) bool {
		return slices.ContainsFunc(merge.heads, func(head mockPush) bool { return head.after == sha })
	})
}

// pipeline is the first status of a commit. Each commit has one pipeline, which later statuses join.
func (r *mockRepository) pipeline(sha string) *mockStatus {
	return only(r.statuses, func(status *mockStatus) bool { return status.sha == sha })[0]
}

func (g *GitLabMock) sign(header http.Header, event string, body []byte, secret string) {
	id, now := rand.Text(), fmt.Sprint(time.Now().Unix())
	header.Set("X-Gitlab-Event", event)
	header.Set("Idempotency-Key", id)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", now)
	encoded, signs := strings.CutPrefix(secret, "whsec_")
	if !signs {
		header.Set("X-Gitlab-Token", secret)
		return
	}
	key, _ := base64.StdEncoding.DecodeString(encoded)
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

func (g *GitLabMock) hook(project *mockRepository, as, kind string, payload object) {
	event := map[string]string{"issue": "Issue", "merge_request": "Merge Request", "note": "Note", "push": "Push", "tag_push": "Tag Push", "pipeline": "Pipeline"}[kind]
	if strings.HasSuffix(kind, "push") {
		payload["user_username"] = as
	} else {
		payload["user"] = g.showUser(as)
	}
	g.send(project, event+" Hook", with(payload, object{"object_kind": kind, "project": g.showProject(project)}))
}

func (t *mockThread) kind() string {
	if t.PullRequest {
		return "merge_request"
	}
	return "issue"
}

func showLabels(labels []string) []object {
	return showAll(labels, func(title string) object { return object{"title": title, "type": "ProjectLabel"} })
}

func (g *GitLabMock) threadHook(as string, thread *mockThread, attributes, changes object) {
	g.hook(thread.repository, as, thread.kind(), object{
		"event_type": thread.kind(), "object_attributes": with(g.hookAttributes(thread), attributes), "labels": showLabels(thread.labels), "changes": changes,
	})
}

func (g *GitLabMock) hookAttributes(t *mockThread) object {
	attributes := with(g.showThread(t), object{"url": g.page(t), "labels": showLabels(t.labels), "updated_at": g.now.Format(hookTime)})
	if t.PullRequest {
		return with(attributes, object{"source": g.showProject(t.source), "target": g.showProject(t.repository), "last_commit": object{"id": t.head()}})
	}
	return with(attributes, object{"confidential": false})
}

func (g *GitLabMock) opened(thread *mockThread) {
	changes := object{}
	if len(thread.labels) > 0 {
		changes["labels"] = object{"previous": []object{}, "current": showLabels(thread.labels)}
	}
	g.threadHook(thread.author, thread, object{"action": "open"}, changes)
}

func (g *GitLabMock) labeled(as string, thread *mockThread) {
	labels := object{"previous": showLabels(thread.labels[:len(thread.labels)-1]), "current": showLabels(thread.labels)}
	g.threadHook(as, thread, object{"action": "update"}, object{"labels": labels})
}

func (g *GitLabMock) headMoved(merge *mockThread, push mockPush) {
	g.threadHook(push.author, merge, object{"action": "update", "oldrev": push.before}, object{})
}

func (g *GitLabMock) commented(thread *mockThread, note *mockNote) {
	g.noteHook("create", thread, note)
}

func (g *GitLabMock) noteHook(action string, thread *mockThread, note *mockNote) {
	attributes := with(g.showNote(note), object{
		"action": action, "note": note.Body, "created_at": note.created.Format(hookTime), "url": fmt.Sprintf("%s#note_%d", g.page(thread), note.id),
	})
	delete(attributes, "body")
	delete(attributes, "author")
	g.hook(thread.repository, note.Author, "note", object{"event_type": "note", "object_attributes": attributes, thread.kind(): g.hookAttributes(thread)})
}

func (g *GitLabMock) pushed(project *mockRepository, push mockPush) {
	payload := object{"ref": push.ref, "before": push.before, "after": push.after, "checkout_sha": nil, "commits": []object{}}
	if push.after != noCommit {
		payload["checkout_sha"], payload["commits"] = push.after, []object{g.showCommit(project, push.after)}
	}
	if strings.HasPrefix(push.ref, branchPrefix) {
		g.hook(project, push.author, "push", payload)
	} else {
		g.hook(project, push.author, "tag_push", payload)
	}
}

// reported sends the state of the whole pipeline, whose builds leave out statuses that are not jobs.
func (g *GitLabMock) reported(project *mockRepository, status *mockStatus) {
	first, latest := project.pipeline(status.sha), project.latestStatuses(status.sha)
	attributes := object{
		"id": first.id, "ref": first.ref, "tag": false, "sha": first.sha, "source": "external", "finished_at": g.now.Format(hookTime),
		"url": fmt.Sprintf("%s/%s/-/pipelines/%d", g.url, project.path, first.id),
	}
	for _, state := range []string{"success", "canceled", "failed", "pending", "running"} {
		if slices.ContainsFunc(latest, func(status *mockStatus) bool { return status.state == state }) {
			attributes["status"] = state
		}
	}
	payload := object{"object_attributes": attributes, "merge_request": nil, "commit": g.showCommit(project, first.sha)}
	payload["builds"] = showAll(only(latest, func(status *mockStatus) bool { return status.job }), func(job *mockStatus) object {
		return object{"id": job.id, "name": job.name, "status": job.state, "allow_failure": false, "user": g.showUser(job.author)}
	})
	if first.job {
		attributes["source"] = "push"
	}
	for _, merge := range project.pulls() {
		if first.job && first.ref == g.pullRef(merge.Number) {
			attributes["source"], attributes["ref"] = "merge_request_event", merge.branch
			payload["merge_request"] = with(g.showThread(merge), object{"url": g.page(merge)})
		}
	}
	g.hook(project, first.author, "pipeline", payload)
}

func (g *GitLabMock) showUser(login string) object {
	return object{"id": slices.Index(g.accounts, login), "username": login, "name": strings.ToUpper(login), "state": "active"}
}

func (g *GitLabMock) showProject(r *mockRepository) object {
	return object{"id": r.id, "name": path.Base(r.path), "path_with_namespace": r.path, "web_url": g.url + "/" + r.path, "default_branch": mainBranch}
}

func (g *GitLabMock) showCommit(project *mockRepository, sha string) object {
	message := g.message(project, sha)
	title, _, _ := strings.Cut(message, "\n")
	return object{"id": sha, "message": message, "title": title, "url": g.url + "/" + project.path + "/-/commit/" + sha}
}

func (g *GitLabMock) page(thread *mockThread) string {
	return fmt.Sprintf("%s/%s/-/%ss/%d", g.url, thread.Repository, thread.kind(), thread.Number)
}

func (g *GitLabMock) showThread(t *mockThread) object {
	shown := object{"id": t.id, "iid": t.Number, "state": "opened", "title": t.title, "description": t.body}
	if t.PullRequest {
		with(shown, object{"source_branch": t.branch, "target_branch": t.base, "source_project_id": t.source.id, "target_project_id": t.repository.id})
	}
	return shown
}

func (g *GitLabMock) showNote(note *mockNote) object {
	shown := object{
		"id": note.id, "type": nil, "body": note.Body, "author": g.showUser(note.Author), "created_at": note.created,
		"system": false, "internal": false,
	}
	if note.Path != "" {
		shown["type"] = "DiffNote"
		shown["position"] = object{"position_type": "text", "head_sha": note.sha, "old_path": note.Path, "new_path": note.Path, "new_line": note.Line}
	}
	return shown
}
