package forgetest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	v1 "baton.dev/baton/api/v1alpha1"
)

// The accounts of GitHub's Apps.
const (
	AppLogin     = "baton[bot]"
	ActionsLogin = "github-actions[bot]"
	appID        = 42
)

// GitHubMock is GitHub Enterprise Server as its documentation describes it.
type GitHubMock struct {
	*Mock
	appKey *rsa.PrivateKey
	// installed are the installation tokens that are still good.
	installed map[string]installationToken
}

type installationToken struct {
	login string
	// repositories are names without their owner. None stands for all.
	repositories []string
}

// GitHub starts a GitHubMock, which ends with the test.
func GitHub(t T, listenHost string) Host {
	g := &GitHubMock{installed: map[string]installationToken{}}
	g.Mock = newMock(t, listenHost, g, g.api())
	return g
}

// Type is GitHub.
func (g *GitHubMock) Type() v1.ForgeType { return v1.ForgeGitHub }

// App installs an App on all of acme, and returns its id and its private key.
func (g *GitHubMock) App() (id int64, key []byte) {
	defer g.act()()
	var err error
	if g.appKey, err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
		g.t.Fatalf("%v", err)
	}
	g.setRole("acme", AppLogin, Writer)
	return appID, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(g.appKey)})
}

// ActionsToken is what a job of a repository has as GITHUB_TOKEN.
func (g *GitHubMock) ActionsToken(repository string) string {
	defer g.act()()
	g.setRole(repository, ActionsLogin, Writer)
	return g.install(ActionsLogin, []string{path.Base(repository)})
}

// RevokeTokens ends all installation tokens.
func (g *GitHubMock) RevokeTokens() {
	defer g.act()()
	clear(g.installed)
}

func (g *GitHubMock) install(login string, repositories []string) string {
	token := "ghs_" + rand.Text()
	g.installed[token] = installationToken{login, repositories}
	return token
}

// signIn is the login behind a token, and whether the token is good for a repository.
func (g *GitHubMock) signIn(token string, repository *mockRepository) (login string, reaches bool) {
	scope, found := g.installed[token]
	if !found {
		scope.login = g.account(token)
	}
	return scope.login, repository != nil && g.role(repository, scope.login) >= Reader &&
		(scope.repositories == nil || slices.Contains(scope.repositories, path.Base(repository.path)))
}

// isApp reports whether a token is a JWT of the App that lasts at most ten minutes.
func (g *GitHubMock) isApp(token string) bool {
	if g.appKey == nil {
		return false
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return g.appKey.Public(), nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(fmt.Sprint(appID)), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	return err == nil && claims.IssuedAt != nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

func (g *GitHubMock) gitAccount(repository *mockRepository, user, password string) string {
	if login, reaches := g.signIn(password, repository); reaches && user != "" {
		return login
	}
	return ""
}

func (g *GitHubMock) pullRef(number int64) string { return fmt.Sprintf("refs/pull/%d/head", number) }

// Review submits one. With one line and no body, it is a single comment on a line.
func (g *GitHubMock) Review(as string, subject v1.Subject, body string, lines []v1.LineComment) {
	defer g.act()()
	pull := g.thread(subject)
	g.review(as, pull, pull.head(), body, lines)
}

func (g *GitHubMock) review(as string, pull *mockThread, sha, body string, lines []v1.LineComment) *mockNote {
	review := g.addNote(pull, Comment{Author: as, Body: body})
	review.review, review.sha = review.id, sha
	g.hook(pull.repository, as, "pull_request_review", object{"action": "submitted", "review": g.showNote(pull, review), "pull_request": g.showPull(pull)})
	for _, line := range lines {
		note := g.addNote(pull, Comment{Author: as, Body: line.Body, Path: line.Path, Line: line.Line})
		note.review, note.sha = review.id, sha
		g.hook(pull.repository, as, "pull_request_review_comment", object{"action": "created", "comment": g.showNote(pull, note), "pull_request": g.showPull(pull)})
	}
	return review
}

// FailCheck sets a commit status.
func (g *GitHubMock) FailCheck(as, repository, sha, name string) {
	defer g.act()()
	g.report(g.repository(repository), &mockStatus{author: as, sha: sha, name: name, state: "failure"})
}

// FailAppCheck fails a pull request's checks as an App does. If its slug is github-actions, they
// are the jobs of the workflow CI.
func (g *GitHubMock) FailAppCheck(slug string, subject v1.Subject, names ...string) {
	defer g.act()()
	pull, bot, app := g.thread(subject), slug+"[bot]", object{"slug": slug}
	failed := func(more object) object {
		id := g.newID()
		return with(object{
			"id": id, "status": "completed", "conclusion": "failure", "head_sha": pull.head(), "app": app,
			"html_url": fmt.Sprintf("%s/%s/runs/%d", g.url, subject.Repository, id),
		}, more)
	}
	// A check does not tell of a fork's branch or pull request.
	suite := failed(object{"head_branch": nil, "pull_requests": []object{}})
	if pull.source == pull.repository {
		suite["head_branch"], suite["pull_requests"] = pull.branch, []object{{"number": pull.Number}}
	}
	for _, name := range names {
		g.hook(pull.repository, bot, "check_run", object{"action": "completed", "check_run": failed(object{"name": name, "check_suite": suite})})
	}
	g.hook(pull.repository, bot, "check_suite", object{"action": "completed", "check_suite": suite})
	if bot == ActionsLogin {
		pusher := pull.source.pushes[len(pull.source.pushes)-1].author
		g.hook(pull.repository, pusher, "workflow_run", object{"action": "completed", "workflow_run": failed(object{
			"name": "CI", "event": "pull_request", "head_branch": pull.branch, "head_repository": g.showRepository(pull.source),
			"head_commit": object{"message": g.message(pull.repository, pull.head())}, "pull_requests": suite["pull_requests"],
			"actor": g.showUser(pusher), "triggering_actor": g.showUser(pusher),
		})})
	}
}

func (g *GitHubMock) sign(header http.Header, event string, body []byte, secret string) {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	header.Set("X-GitHub-Event", event)
	header.Set("X-GitHub-Delivery", rand.Text())
}

func (g *GitHubMock) hook(repository *mockRepository, sender, event string, payload object) {
	g.send(repository, event, with(object{"repository": g.showRepository(repository), "sender": g.showUser(sender)}, payload))
}

func (g *GitHubMock) threadHook(as string, thread *mockThread, payload object) {
	if thread.PullRequest {
		g.hook(thread.repository, as, "pull_request", with(payload, object{"number": thread.Number, "pull_request": g.showPull(thread)}))
	} else {
		g.hook(thread.repository, as, "issues", with(payload, object{"issue": g.showIssue(thread)}))
	}
}

func (g *GitHubMock) opened(thread *mockThread) {
	g.threadHook(thread.author, thread, object{"action": "opened"})
	for _, label := range thread.labels {
		g.threadHook(thread.author, thread, object{"action": "labeled", "label": object{"name": label}})
	}
}

func (g *GitHubMock) labeled(as string, thread *mockThread) {
	g.threadHook(as, thread, object{"action": "labeled", "label": object{"name": thread.labels[len(thread.labels)-1]}})
}

func (g *GitHubMock) headMoved(pull *mockThread, push mockPush) {
	g.threadHook(push.author, pull, object{"action": "synchronize", "before": push.before, "after": push.after})
}

func (g *GitHubMock) commented(thread *mockThread, note *mockNote) {
	g.commentHook("created", thread, note)
}

func (g *GitHubMock) commentHook(action string, thread *mockThread, note *mockNote) {
	g.hook(thread.repository, note.Author, "issue_comment", object{"action": action, "issue": g.showIssue(thread), "comment": g.showNote(thread, note)})
}

func (g *GitHubMock) pushed(repository *mockRepository, push mockPush) {
	payload := object{
		"ref": push.ref, "before": push.before, "after": push.after, "created": push.before == noCommit, "deleted": push.after == noCommit,
		"pusher": object{"name": push.author}, "head_commit": nil,
		// Only this hook has a repository's times as numbers.
		"repository": with(g.showRepository(repository), object{"pushed_at": push.time.Unix()}),
	}
	if push.after != noCommit {
		payload["head_commit"] = object{"id": push.after, "message": g.message(repository, push.after), "url": g.commitPage(repository, push.after)}
	}
	g.hook(repository, push.author, "push", payload)
}

func (g *GitHubMock) reported(repository *mockRepository, status *mockStatus) {
	g.hook(repository, status.author, "status", object{
		"id": status.id, "sha": status.sha, "name": repository.path, "context": status.name, "state": status.state,
		"description": status.description, "target_url": nil, "created_at": status.created,
		"commit": object{"sha": status.sha, "html_url": g.commitPage(repository, status.sha), "commit": object{"message": g.message(repository, status.sha)}},
		"branches": showAll(g.branchesWith(repository, status.sha), func(name string) object {
			return object{"name": name, "commit": object{"sha": repository.refs[branchPrefix+name]}}
		}),
	})
}

func (g *GitHubMock) commitPage(repository *mockRepository, sha string) string {
	return g.url + "/" + repository.path + "/commit/" + sha
}

func (g *GitHubMock) showUser(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"login": login, "type": "Bot"}
	}
	return object{"id": slices.Index(g.accounts, login), "login": login, "type": "User"}
}

func (g *GitHubMock) showRepository(r *mockRepository) object {
	return object{
		"id": r.id, "name": path.Base(r.path), "full_name": r.path, "owner": object{"login": path.Dir(r.path)}, "private": true,
		"html_url": g.url + "/" + r.path, "default_branch": mainBranch, "pushed_at": r.pushes[len(r.pushes)-1].time,
	}
}

func (g *GitHubMock) page(thread *mockThread) string {
	if thread.PullRequest {
		return fmt.Sprintf("%s/%s/pull/%d", g.url, thread.Repository, thread.Number)
	}
	return fmt.Sprintf("%s/%s/issues/%d", g.url, thread.Repository, thread.Number)
}

func (g *GitHubMock) showThread(t *mockThread) object {
	return object{
		"id": t.id, "number": t.Number, "state": "open", "title": t.title, "body": t.body, "user": g.showUser(t.author), "html_url": g.page(t),
		"labels": showAll(t.labels, func(name string) object { return object{"name": name} }),
	}
}

func (g *GitHubMock) showIssue(thread *mockThread) object {
	if thread.PullRequest {
		return with(g.showThread(thread), object{"pull_request": object{"html_url": g.page(thread)}})
	}
	return g.showThread(thread)
}

func (g *GitHubMock) showPull(pull *mockThread) object {
	return with(g.showThread(pull), object{
		"head": object{"ref": pull.branch, "sha": pull.head(), "repo": g.showRepository(pull.source)},
		"base": object{"ref": pull.base, "sha": pull.repository.refs[branchPrefix+pull.base], "repo": g.showRepository(pull.repository)},
	})
}

func (g *GitHubMock) showNote(thread *mockThread, note *mockNote) object {
	shown := object{"id": note.id, "user": g.showUser(note.Author), "body": note.Body}
	page := func(anchor string) string { return fmt.Sprintf("%s#%s%d", g.page(thread), anchor, note.id) }
	switch note.review {
	case 0:
		return with(shown, object{"created_at": note.created, "html_url": page("issuecomment-")})
	case note.id:
		return with(shown, object{"submitted_at": note.created, "html_url": page("pullrequestreview-"), "commit_id": note.sha, "state": "commented"})
	}
	return with(shown, object{
		"created_at": note.created, "html_url": page("discussion_r"), "commit_id": note.sha, "pull_request_review_id": note.review,
		"path": note.Path, "line": note.Line, "original_line": note.Line, "side": "RIGHT",
	})
}
