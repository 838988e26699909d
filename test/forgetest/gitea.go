package forgetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "baton.dev/baton/api/v1alpha1"
)

type object = map[string]any

var (
	errGiteaNotFound = errors.New("not found")
	// giteaHTTP uses no proxy.
	giteaHTTP = &http.Client{Transport: &http.Transport{}, Timeout: giteaTimeout}
)

// call does without the SDK, so that it shares no mistake with the code under test.
func (s *giteaServer) call(as, method, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(context.Background(), method, s.url+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if as != "" {
		request.SetBasicAuth(as, giteaPassword)
	}
	response, err := giteaHTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch body, err = io.ReadAll(response.Body); {
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s %s: %w: %s", method, path, errGiteaNotFound, body)
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, body)
	case err != nil || out == nil:
		return err
	}
	return json.Unmarshal(body, out)
}

// GiteaHost is the Host that Gitea returns.
type GiteaHost struct {
	t      T
	server *giteaServer
}

// Call is for what a Host has no method for. The path comes after /api/v1, in and out are JSON, and
// an empty login stands for the owner of acme.
func (h *GiteaHost) Call(as, method, path string, in, out any) {
	h.t.Helper()
	if err := h.server.call(cmp.Or(as, giteaOwner), method, path, in, out); err != nil {
		h.t.Fatalf("Gitea: %v", err)
	}
}

// find reports whether there is something at a path.
func (h *GiteaHost) find(path string, out any) bool {
	h.t.Helper()
	err := h.server.call(giteaOwner, http.MethodGet, path, nil, out)
	if err != nil && !errors.Is(err, errGiteaNotFound) {
		h.t.Fatalf("Gitea: %v", err)
	}
	return err == nil
}

func issuePath(subject v1.Subject) string {
	return fmt.Sprintf("/repos/%s/issues/%d", subject.Repository, subject.Number)
}

func pullPath(subject v1.Subject) string {
	return fmt.Sprintf("/repos/%s/pulls/%d", subject.Repository, subject.Number)
}

// Type implements Host.
func (h *GiteaHost) Type() v1.ForgeType { return v1.ForgeGitea }

// URL implements Host.
func (h *GiteaHost) URL() string { return h.server.url }

// Token implements Host.
func (h *GiteaHost) Token(login string) string { return h.server.tokens[login] }

// NewRepository implements Host.
func (h *GiteaHost) NewRepository(files map[string]string) string {
	name := fmt.Sprint("app-", h.server.names.Add(1))
	h.Call("", http.MethodPost, "/orgs/acme/repos", object{"name": name, "private": true, "default_branch": "main", "auto_init": len(files) == 0}, nil)
	if len(files) > 0 {
		h.Push(Maintainer, "acme/"+name, "main", files)
	}
	return "acme/" + name
}

// AddHook implements Host.
func (h *GiteaHost) AddHook(repository, url, secret string) {
	h.Call("", http.MethodPost, "/repos/"+repository+"/hooks", object{
		"type": "gitea", "active": true, "config": object{"url": url, "secret": secret, "content_type": "json"},
		"events": []string{"create", "delete", "fork", "push", "issues", "issue_comment", "pull_request", "status", "workflow_run"},
	}, nil)
}

// OpenIssue implements Host.
func (h *GiteaHost) OpenIssue(as, repository, title, body string) v1.Subject {
	subject := v1.Subject{Repository: repository}
	h.Call(as, http.MethodPost, "/repos/"+repository+"/issues", object{"title": title, "body": body}, &struct{ Number *int64 }{&subject.Number})
	return subject
}

// AddLabel implements Host.
func (h *GiteaHost) AddLabel(as string, subject v1.Subject, label string) {
	h.Call(as, http.MethodPost, issuePath(subject)+"/labels", object{"labels": []int64{h.LabelID(subject.Repository, label)}}, nil)
}

// LabelID is that of a repository's label, which it makes if need be.
func (h *GiteaHost) LabelID(repository, name string) int64 {
	var label struct{ ID int64 }
	if path := "/repos/" + repository + "/labels"; !h.find(path+"/"+url.PathEscape(name), &label) {
		h.Call("", http.MethodPost, path, object{"name": name, "color": "#336699"}, &label)
	}
	return label.ID
}

// Comment implements Host.
func (h *GiteaHost) Comment(as string, subject v1.Subject, body string) {
	h.Call(as, http.MethodPost, issuePath(subject)+"/comments", object{"body": body}, nil)
}

// Push implements Host.
func (h *GiteaHost) Push(as, repository, branch string, files map[string]string) string {
	from := branch
	if !h.find("/repos/"+repository+"/branches/"+branch, nil) {
		from = "main"
	}
	var changes []object
	for path, content := range files {
		change := object{"operation": "create", "path": path, "content": []byte(content)}
		if old := h.file(repository, from, path); old.SHA != "" {
			change["operation"], change["sha"] = "update", old.SHA
		}
		changes = append(changes, change)
	}
	var pushed struct{ Commit struct{ SHA string } }
	h.Call(as, http.MethodPost, "/repos/"+repository+"/contents", object{"branch": from, "new_branch": branch, "message": "Change files", "files": changes}, &pushed)
	return pushed.Commit.SHA
}

// OpenPullRequest implements Host.
func (h *GiteaHost) OpenPullRequest(as, repository, branch, title, body string) v1.Subject {
	subject := v1.Subject{Repository: repository, PullRequest: true}
	h.Call(as, http.MethodPost, "/repos/"+repository+"/pulls", object{"head": branch, "base": "main", "title": title, "body": body},
		&struct{ Number *int64 }{&subject.Number})
	return subject
}

// OpenPullRequestFromFork implements Host.
func (h *GiteaHost) OpenPullRequestFromFork(as, repository, title string, files map[string]string) v1.Subject {
	fork, branch := as+repository[len("acme"):], fmt.Sprint("patch-", h.server.names.Add(1))
	if !h.find("/repos/"+fork, nil) {
		h.Call(as, http.MethodPost, "/repos/"+repository+"/forks", object{}, nil)
	}
	h.Push(as, fork, branch, files)
	return h.OpenPullRequest(as, repository, as+":"+branch, title, "")
}

type giteaUser struct{ Login string }

type giteaPull struct {
	Number      int64
	User        giteaUser
	Title, Body string
	Head, Base  struct {
		Label, SHA string
		Repo       struct {
			FullName string `json:"full_name"`
		}
	}
}

// PushToFork implements Host.
func (h *GiteaHost) PushToFork(as string, subject v1.Subject, files map[string]string) string {
	var pull giteaPull
	h.Call("", http.MethodGet, pullPath(subject), nil, &pull)
	sha := h.Push(as, pull.Head.Repo.FullName, pull.Head.Label, files)
	// Gitea copies the commit to the base repository in the background.
	err := wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, giteaTimeout, true, func(context.Context) (bool, error) {
		var refs []struct{ Object struct{ SHA string } }
		return h.find(fmt.Sprintf("/repos/%s/git/refs/pull/%d/head", subject.Repository, subject.Number), &refs) && refs[0].Object.SHA == sha, nil
	})
	if err != nil {
		h.t.Fatalf("Gitea has not updated the pull request: %v", err)
	}
	return sha
}

// Review implements Host.
func (h *GiteaHost) Review(as string, subject v1.Subject, body string, lines []v1.LineComment) {
	var comments []object
	for _, line := range lines {
		comments = append(comments, object{"path": line.Path, "new_position": line.Line, "body": line.Body})
	}
	h.Call(as, http.MethodPost, pullPath(subject)+"/reviews", object{"event": "COMMENT", "body": body, "comments": comments}, nil)
}

// FailCheck implements Host.
func (h *GiteaHost) FailCheck(as, repository, sha, name string) {
	h.Call(as, http.MethodPost, "/repos/"+repository+"/statuses/"+sha, object{"state": "failure", "context": name, "target_url": h.URL() + "/checks/" + sha}, nil)
}

// Comments implements Host.
func (h *GiteaHost) Comments(subject v1.Subject) []Comment {
	type entry struct {
		ID               int64
		User             giteaUser
		Type, Body, Path string
		Position         int32
		Review           int64 `json:"review_id"`
	}
	var timeline, entries []entry
	h.Call("", http.MethodGet, issuePath(subject)+"/timeline", nil, &timeline)
	for _, e := range timeline {
		if e.Type == "review" {
			var lines []entry
			h.Call("", http.MethodGet, fmt.Sprintf("%s/reviews/%d/comments", pullPath(subject), e.Review), nil, &lines)
			entries = append(entries, lines...)
		}
		if e.Type == "comment" || e.Type == "review" && e.Body != "" {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.ID, b.ID) })
	var comments []Comment
	for _, e := range entries {
		comments = append(comments, Comment{Author: e.User.Login, Body: e.Body, Path: e.Path, Line: e.Position})
	}
	return comments
}

// PullRequests implements Host.
func (h *GiteaHost) PullRequests(repository string) []PullRequest {
	var pulls []giteaPull
	h.Call("", http.MethodGet, "/repos/"+repository+"/pulls?state=open&sort=oldest&limit=50", nil, &pulls)
	var open []PullRequest
	for _, pull := range pulls {
		open = append(open, PullRequest{
			Subject: v1.Subject{Repository: repository, Number: pull.Number, PullRequest: true},
			Author:  pull.User.Login, Title: pull.Title, Body: pull.Body, Branch: pull.Head.Label, Base: pull.Base.Label, SHA: pull.Head.SHA,
		})
	}
	return open
}

// Statuses implements Host.
func (h *GiteaHost) Statuses(repository, sha string) map[string]string {
	var combined struct {
		Statuses []struct{ Context, Status string }
	}
	h.Call("", http.MethodGet, "/repos/"+repository+"/commits/"+sha+"/status", nil, &combined)
	states := map[string]string{}
	for _, status := range combined.Statuses {
		states[status.Context] = status.Status
	}
	return states
}

type giteaFile struct {
	SHA     string
	Content []byte
}

func (h *GiteaHost) file(repository, branch, path string) (file giteaFile) {
	if h.find("/repos/"+repository+"/branches/"+branch, nil) {
		h.find("/repos/"+repository+"/contents/"+(&url.URL{Path: path}).EscapedPath()+"?ref="+url.QueryEscape(branch), &file)
	}
	return file
}

// File implements Host.
func (h *GiteaHost) File(repository, branch, path string) string {
	return string(h.file(repository, branch, path).Content)
}
