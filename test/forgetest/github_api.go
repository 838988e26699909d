package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	gitHubPageSize = 30
	gitHubMaxBody  = 65_536
)

func (g *GitHubMock) api() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /api/v3/user", endpoint(g.getUser))
	mux.Handle("POST /api/graphql", endpoint(g.getViewer))
	mux.Handle("GET /api/v3/app", g.asApp(func(*call) (int, any) { return http.StatusOK, object{"id": appID, "slug": "baton"} }))
	mux.Handle("GET /api/v3/repos/{owner}/{name}/installation", g.asApp(g.getInstallation))
	mux.Handle("POST /api/v3/app/installations/1/access_tokens", g.asApp(g.createToken))
	for pattern, serve := range map[string]endpoint{
		"GET ":                                  func(c *call) (int, any) { return http.StatusOK, g.showRepository(c.repository) },
		"GET /activity":                         g.listActivity,
		"GET /collaborators/{login}/permission": g.getPermission,
		"POST /statuses/{sha}":                  g.createStatus,
		"GET /issues/{number}/comments":         g.listComments,
		"POST /issues/{number}/comments":        g.createComment,
		"PATCH /issues/comments/{id}":           g.updateComment,
		"GET /pulls":                            g.listPulls,
		"POST /pulls":                           g.createPull,
		"GET /pulls/{number}":                   func(c *call) (int, any) { return http.StatusOK, g.showPull(c.thread) },
		"PATCH /pulls/{number}":                 g.updatePull,
		"GET /pulls/{number}/comments":          g.listLineComments,
		"POST /pulls/{number}/reviews":          g.createReview,
	} {
		mux.Handle(strings.Replace(pattern, " ", " /api/v3/repos/{owner}/{name}", 1), g.inRepository(serve))
	}
	return mux
}

func (g *GitHubMock) named(c *call) *mockRepository {
	return g.repositories[strings.ToLower(c.PathValue("owner")+"/"+c.PathValue("name"))]
}

func (g *GitHubMock) inRepository(serve endpoint) endpoint {
	return func(c *call) (int, any) {
		var reaches bool
		c.repository = g.named(c)
		if c.login, reaches = g.signIn(c.bearer(), c.repository); c.login == "" {
			return refuse(http.StatusUnauthorized, "Bad credentials")
		}
		// A pull request is an issue too.
		fits := func(thread *mockThread) bool { return thread.PullRequest || strings.Contains(c.Pattern, "/issues/") }
		if !reaches || c.PathValue("number") != "" && !c.findThread(fits) {
			return refuse(http.StatusNotFound, "Not Found")
		}
		return serve(c)
	}
}

func (g *GitHubMock) asApp(serve endpoint) endpoint {
	return func(c *call) (int, any) {
		if !g.isApp(c.bearer()) {
			return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		return serve(c)
	}
}

func invalid(message string) (int, any) {
	return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}}
}

func (g *GitHubMock) getUser(c *call) (int, any) {
	if _, found := g.installed[c.bearer()]; found {
		return refuse(http.StatusForbidden, "Resource not accessible by integration")
	}
	if login := g.account(c.bearer()); login != "" {
		return http.StatusOK, g.showUser(login)
	}
	return refuse(http.StatusUnauthorized, "Bad credentials")
}

func (g *GitHubMock) getViewer(c *call) (int, any) {
	var body struct{ Query string }
	login, _ := g.signIn(c.bearer(), nil)
	if login == "" {
		return refuse(http.StatusUnauthorized, "Bad credentials")
	}
	if !c.read(&body) || strings.ReplaceAll(body.Query, " ", "") != "{viewer{login}}" {
		return http.StatusOK, object{"errors": []object{{"message": "The mock knows only the viewer's login"}}}
	}
	return http.StatusOK, object{"data": object{"viewer": object{"login": login}}}
}

func (g *GitHubMock) getInstallation(c *call) (int, any) {
	if repository := g.named(c); repository == nil || g.role(repository, AppLogin) < Writer {
		return refuse(http.StatusNotFound, "Not Found")
	}
	return http.StatusOK, object{"id": 1, "app_id": appID}
}

func (g *GitHubMock) createToken(c *call) (int, any) {
	var body struct{ Repositories []string }
	if !c.read(&body) || slices.ContainsFunc(body.Repositories, func(name string) bool { return g.repositories["acme/"+name] == nil }) {
		return invalid("There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	return http.StatusCreated, object{"token": g.install(AppLogin, body.Repositories), "expires_at": time.Now().Add(time.Hour)}
}

func (g *GitHubMock) listActivity(c *call) (int, any) {
	ref := c.FormValue("ref")
	pushes := only(c.repository.pushes, func(push mockPush) bool { return ref == "" || push.ref == ref || push.ref == branchPrefix+ref })
	return paged(c, gitHubPageSize, newestFirst(pushes), func(push mockPush) object {
		return object{"ref": push.ref, "before": push.before, "after": push.after, "timestamp": push.time, "activity_type": "push", "actor": g.showUser(push.author)}
	})
}

func (g *GitHubMock) getPermission(c *call) (int, any) {
	login := strings.ToLower(c.PathValue("login"))
	if !slices.Contains(g.accounts, login) || strings.HasSuffix(login, "[bot]") {
		return refuse(http.StatusNotFound, login+" is not a user")
	}
	role := g.role(c.repository, login)
	return http.StatusOK, object{
		"permission": []string{"none", "read", "read", "write", "write"}[role],
		"role_name":  []string{"", "read", "triage", "write", "maintain"}[role], "user": g.showUser(login),
	}
}

func (g *GitHubMock) createStatus(c *call) (int, any) {
	var body struct {
		State, Description, Context string
		TargetURL                   *string `json:"target_url"`
	}
	switch {
	case g.role(c.repository, c.login) < Writer:
		return refuse(http.StatusNotFound, "Not Found")
	case !c.read(&body) || !slices.Contains([]string{"error", "failure", "pending", "success"}, body.State):
		return invalid("state is not included in the list")
	case utf8.RuneCountInString(body.Description) > 140:
		return invalid("description is too long (maximum is 140 characters)")
	case strings.ContainsFunc(body.Description, func(r rune) bool { return r > 0xFFFF }):
		return invalid("description doesn't accept 4-byte Unicode")
	case body.TargetURL != nil && !strings.HasPrefix(*body.TargetURL, "http"):
		return invalid("target_url must use http(s) scheme")
	case g.message(c.repository, c.PathValue("sha")) == "":
		return invalid("No commit found for SHA")
	}
	g.report(c.repository, &mockStatus{author: c.login, sha: c.PathValue("sha"), name: cmp.Or(body.Context, "default"), state: body.State, description: body.Description})
	return http.StatusCreated, object{"state": body.State, "context": body.Context}
}

func (g *GitHubMock) listNotes(c *call, keep func(*mockNote) bool) (int, any) {
	return paged(c, gitHubPageSize, only(c.thread.notes, keep), func(note *mockNote) object { return g.showNote(c.thread, note) })
}

func (g *GitHubMock) listComments(c *call) (int, any) {
	return g.listNotes(c, func(note *mockNote) bool { return note.review == 0 })
}

func (g *GitHubMock) listLineComments(c *call) (int, any) {
	return g.listNotes(c, func(note *mockNote) bool { return note.Path != "" })
}

// readText reads a comment's body, which is empty if GitHub would refuse it.
func readText(c *call) string {
	var comment struct{ Body string }
	if !c.read(&comment) || utf8.RuneCountInString(comment.Body) > gitHubMaxBody {
		return ""
	}
	return comment.Body
}

func (g *GitHubMock) createComment(c *call) (int, any) {
	text := readText(c)
	if text == "" {
		return invalid("Body is blank or too long")
	}
	return http.StatusCreated, g.showNote(c.thread, g.comment(c.thread, Comment{Author: c.login, Body: text}))
}

func (g *GitHubMock) updateComment(c *call) (int, any) {
	text := readText(c)
	if text == "" {
		return invalid("Body is blank or too long")
	}
	for _, thread := range c.repository.threads {
		for _, note := range thread.notes {
			// Whoever may write can edit the comments of others.
			if fmt.Sprint(note.id) == c.PathValue("id") && note.review == 0 && (note.Author == c.login || g.role(c.repository, c.login) >= Writer) {
				note.Body = text
				g.commentHook("edited", thread, note)
				return http.StatusOK, g.showNote(thread, note)
			}
		}
	}
	return refuse(http.StatusNotFound, "Not Found")
}

func (g *GitHubMock) listPulls(c *call) (int, any) {
	head, base := c.FormValue("head"), c.FormValue("base")
	return paged(c, gitHubPageSize, newestFirst(only(c.repository.pulls(), func(pull *mockThread) bool {
		// A head without its owner is ignored.
		return (base == "" || base == pull.base) && (!strings.Contains(head, ":") || head == path.Dir(pull.source.path)+":"+pull.branch)
	})), g.showPull)
}

func (g *GitHubMock) createPull(c *call) (int, any) {
	var body struct{ Title, Body, Head, Base string }
	if !c.read(&body) || body.Title == "" || utf8.RuneCountInString(body.Title) > 256 || utf8.RuneCountInString(body.Body) > gitHubMaxBody {
		return invalid("title or body is invalid")
	}
	pull := &mockThread{repository: c.repository, author: c.login, title: body.Title, body: body.Body, source: c.repository, branch: body.Head, base: body.Base}
	if owner, branch, found := strings.Cut(body.Head, ":"); found {
		pull.source, pull.branch = g.repositories[owner+"/"+path.Base(c.repository.path)], branch
	}
	switch {
	case !pull.hasBranches():
		return invalid("head or base is invalid")
	case slices.ContainsFunc(c.repository.pulls(), pull.repeats):
		return invalid("A pull request already exists for " + body.Head + ".")
	}
	return http.StatusCreated, g.showPull(g.open(pull))
}

func (g *GitHubMock) updatePull(c *call) (int, any) {
	body := struct{ Title, Body string }{c.thread.title, c.thread.body}
	if !c.read(&body) {
		return invalid("title or body is invalid")
	}
	c.thread.title, c.thread.body = body.Title, body.Body
	g.threadHook(c.login, c.thread, object{"action": "edited"})
	return http.StatusOK, g.showPull(c.thread)
}

func (g *GitHubMock) createReview(c *call) (int, any) {
	var body struct {
		Body, Event string
		CommitID    string `json:"commit_id"`
		Comments    []struct {
			v1.LineComment
			Side string
		}
	}
	if !c.read(&body) || body.Event != "COMMENT" || body.Body == "" && len(body.Comments) == 0 {
		return invalid("A review needs an event, and a body or comments")
	}
	sha := cmp.Or(body.CommitID, c.thread.head())
	var lines []v1.LineComment
	for _, line := range body.Comments {
		if _, shown := shownLines(g.hunks(c.thread, sha, line.Path, 3))[line.Line]; !shown || line.Body == "" || line.Side == "LEFT" {
			return http.StatusUnprocessableEntity, object{"message": "Unprocessable Entity", "errors": []string{"Line could not be resolved"}}
		}
		lines = append(lines, line.LineComment)
	}
	return http.StatusOK, g.showNote(c.thread, g.review(c.login, c.thread, sha, body.Body, lines))
}
