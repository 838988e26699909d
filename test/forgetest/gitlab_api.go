package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const gitLabPageSize = 20

// quickAction is a line that GitLab would carry out. The mock refuses it, so that no test misses it.
var quickAction = regexp.MustCompile(`(?m)^/(approve|assign|close|label|merge|reopen|title)\b`)

func (g *GitLabMock) api() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /api/v4/user", g.signedIn(func(c *call) (int, any) { return http.StatusOK, g.showUser(c.login) }))
	mux.Handle("GET /api/v4/users", g.signedIn(func(c *call) (int, any) {
		return paged(c, gitLabPageSize, only(g.accounts, func(login string) bool { return strings.EqualFold(login, c.FormValue("username")) }), g.showUser)
	}))
	for pattern, serve := range map[string]endpoint{
		"GET ":                                         func(c *call) (int, any) { return http.StatusOK, g.showProject(c.repository) },
		"GET /events":                                  g.listPushes,
		"GET /repository/branches/{name}":              g.getBranch,
		"GET /members/all/{id}":                        g.getMember,
		"POST /statuses/{sha}":                         g.setStatus,
		"GET /repository/commits/{sha}/statuses":       g.listStatuses,
		"GET /repository/commits/{sha}/merge_requests": g.listMergesOfCommit,
		"GET /merge_requests":                          g.listMerges,
		"POST /merge_requests":                         g.createMerge,
		"GET /merge_requests/{number}":                 func(c *call) (int, any) { return http.StatusOK, g.showMerge(c.thread) },
		"PUT /merge_requests/{number}":                 g.updateMerge,
		"GET /merge_requests/{number}/versions":        g.listVersions,
		"GET /merge_requests/{number}/versions/{id}":   g.getVersion,
		"POST /merge_requests/{number}/discussions":    g.createDiscussion,
		"GET /merge_requests/{number}/notes":           g.listNotes,
		"POST /merge_requests/{number}/notes":          g.createNote,
		"PUT /merge_requests/{number}/notes/{id}":      g.updateNote,
		"GET /issues/{number}/notes":                   g.listNotes,
		"POST /issues/{number}/notes":                  g.createNote,
		"PUT /issues/{number}/notes/{id}":              g.updateNote,
	} {
		mux.Handle(strings.Replace(pattern, " ", " /api/v4/projects/{project}", 1), g.signedIn(g.inProject(serve)))
	}
	return mux
}

func (g *GitLabMock) signedIn(serve endpoint) endpoint {
	return func(c *call) (int, any) {
		if c.login = g.account(cmp.Or(c.Header.Get("Private-Token"), c.bearer())); c.login == "" {
			return refuse(http.StatusUnauthorized, "401 Unauthorized")
		}
		return serve(c)
	}
}

func (g *GitLabMock) project(idOrPath string) *mockRepository {
	for _, project := range g.repositories {
		if fmt.Sprint(project.id) == idOrPath {
			return project
		}
	}
	return g.repositories[strings.ToLower(idOrPath)]
}

func (g *GitLabMock) inProject(serve endpoint) endpoint {
	return func(c *call) (int, any) {
		if c.repository = g.project(c.PathValue("project")); c.repository == nil || g.role(c.repository, c.login) < Reader {
			return refuse(http.StatusNotFound, "404 Project Not Found")
		}
		if c.PathValue("number") != "" && !c.findThread(func(thread *mockThread) bool { return strings.Contains(c.Pattern, thread.kind()) }) {
			return refuse(http.StatusNotFound, "404 Not found")
		}
		return serve(c)
	}
}

func (g *GitLabMock) getMember(c *call) (int, any) {
	id, _ := strconv.Atoi(c.PathValue("id"))
	if id < 0 || id >= len(g.accounts) || g.role(c.repository, g.accounts[id]) < Reader {
		return refuse(http.StatusNotFound, "404 Not found")
	}
	return http.StatusOK, with(g.showUser(g.accounts[id]), object{"access_level": 10 * g.role(c.repository, g.accounts[id])})
}

func (g *GitLabMock) getBranch(c *call) (int, any) {
	sha := c.repository.refs[branchPrefix+c.PathValue("name")]
	if sha == "" {
		return refuse(http.StatusNotFound, "404 Branch Not Found")
	}
	return http.StatusOK, object{"name": c.PathValue("name"), "commit": object{"id": sha}}
}

func (g *GitLabMock) listPushes(c *call) (int, any) {
	return paged(c, gitLabPageSize, newestFirst(c.repository.pushes), func(push mockPush) object {
		return object{"action_name": "pushed to", "author_username": push.author, "push_data": object{"commit_to": push.after, "ref": strings.TrimPrefix(push.ref, branchPrefix)}}
	})
}

func (s *mockStatus) ended() bool { return s.state != "pending" && s.state != "running" }

func (g *GitLabMock) setStatus(c *call) (int, any) {
	var body struct {
		State, Ref, Name, Description string
		TargetURL                     string `json:"target_url"`
	}
	sha := c.PathValue("sha")
	switch {
	case g.role(c.repository, c.login) < Writer:
		return refuse(http.StatusForbidden, "403 Forbidden")
	case !c.read(&body) || !slices.Contains([]string{"pending", "running", "success", "failed", "canceled", "skipped"}, body.State):
		return refuse(http.StatusBadRequest, "state does not have a valid value")
	case utf8.RuneCountInString(body.Description) > 255 || len(body.TargetURL) > 255:
		return refuse(http.StatusBadRequest, "description or target_url is too long (maximum is 255 characters)")
	case g.message(c.repository, sha) == "":
		return refuse(http.StatusNotFound, "404 Commit Not Found")
	}
	next := &mockStatus{author: c.login, sha: sha, ref: cmp.Or(body.Ref, g.refOf(c.repository, sha)), name: cmp.Or(body.Name, "default"), state: body.State, description: body.Description}
	// A status that has not ended is changed, and only to a later state.
	live := only(c.repository.latestStatuses(sha), func(s *mockStatus) bool { return s.name == next.name && s.author == c.login && !s.ended() })
	switch {
	case next.ref == "":
		return refuse(http.StatusNotFound, "404 References for commit Not Found")
	case len(live) == 0:
		g.report(c.repository, next)
	case next.state == "pending":
		return refuse(http.StatusBadRequest, "Cannot transition status via :enqueue from :"+live[0].state)
	case next.state == live[0].state:
		return refuse(http.StatusBadRequest, "Cannot transition status via :run from :running")
	default:
		live[0].state, live[0].description, live[0].updated = next.state, next.description, g.now
		g.reported(c.repository, live[0])
	}
	return http.StatusCreated, object{"sha": sha, "name": next.name, "status": next.state}
}

func (g *GitLabMock) listStatuses(c *call) (int, any) {
	statuses := only(c.repository.latestStatuses(c.PathValue("sha")), func(s *mockStatus) bool { return cmp.Or(c.FormValue("name"), s.name) == s.name })
	return paged(c, gitLabPageSize, statuses, func(s *mockStatus) object {
		shown := object{
			"id": s.id, "pipeline_id": c.repository.pipeline(s.sha).id, "sha": s.sha, "ref": s.ref, "name": s.name, "status": s.state,
			"description": s.description, "allow_failure": false, "author": g.showUser(s.author), "created_at": s.created, "finished_at": nil,
		}
		if s.ended() {
			shown["finished_at"] = s.updated
		}
		return shown
	})
}

func (g *GitLabMock) showMerge(merge *mockThread) object {
	return with(g.showThread(merge), object{"sha": merge.head(), "web_url": g.page(merge), "author": g.showUser(merge.author)})
}

func (g *GitLabMock) listMergesOfCommit(c *call) (int, any) {
	return paged(c, gitLabPageSize, c.repository.pullsWith(c.PathValue("sha")), g.showMerge)
}

func (g *GitLabMock) listMerges(c *call) (int, any) {
	return paged(c, gitLabPageSize, newestFirst(only(c.repository.pulls(), func(merge *mockThread) bool {
		return cmp.Or(c.FormValue("source_branch"), merge.branch) == merge.branch && cmp.Or(c.FormValue("target_branch"), merge.base) == merge.base
	})), g.showMerge)
}

func (g *GitLabMock) createMerge(c *call) (int, any) {
	var body struct {
		Title, Description string
		Source             string `json:"source_branch"`
		Target             string `json:"target_branch"`
		TargetProject      int64  `json:"target_project_id"`
	}
	if !c.read(&body) || body.Title == "" || utf8.RuneCountInString(body.Title) > 255 || quickAction.MatchString(body.Description) {
		return refuse(http.StatusBadRequest, "title or description is invalid")
	}
	target := cmp.Or(g.project(fmt.Sprint(body.TargetProject)), c.repository)
	merge := &mockThread{repository: target, author: c.login, title: body.Title, body: body.Description, source: c.repository, branch: body.Source, base: body.Target}
	switch {
	case g.role(c.repository, c.login) < Writer:
		return refuse(http.StatusForbidden, "403 Forbidden")
	case !merge.hasBranches():
		return refuse(http.StatusBadRequest, object{"source_branch": []string{"does not exist"}})
	case slices.ContainsFunc(target.pulls(), merge.repeats):
		return refuse(http.StatusConflict, []string{"Another open merge request already exists for this source branch"})
	}
	return http.StatusCreated, g.showMerge(g.open(merge))
}

func (g *GitLabMock) updateMerge(c *call) (int, any) {
	body := struct{ Title, Description string }{c.thread.title, c.thread.body}
	if !c.read(&body) || quickAction.MatchString(body.Description) {
		return refuse(http.StatusBadRequest, "title or description is invalid")
	}
	changes := object{"title": object{"previous": c.thread.title, "current": body.Title}}
	c.thread.title, c.thread.body = body.Title, body.Description
	g.threadHook(c.login, c.thread, object{"action": "update"}, changes)
	return http.StatusOK, g.showMerge(c.thread)
}

func (g *GitLabMock) showVersion(merge *mockThread, head mockPush) object {
	start := merge.repository.refs[branchPrefix+merge.base]
	return object{
		"id": slices.Index(merge.heads, head) + 1, "created_at": head.time, "head_commit_sha": head.after, "start_commit_sha": start,
		"base_commit_sha": strings.TrimSpace(g.git(merge.repository, "", "merge-base", start, head.after)),
	}
}

func (g *GitLabMock) listVersions(c *call) (int, any) {
	return paged(c, gitLabPageSize, newestFirst(c.thread.heads), func(head mockPush) object { return g.showVersion(c.thread, head) })
}

func (g *GitLabMock) getVersion(c *call) (int, any) {
	id, _ := strconv.Atoi(c.PathValue("id"))
	if id < 1 || id > len(c.thread.heads) {
		return refuse(http.StatusNotFound, "404 Not found")
	}
	head := c.thread.heads[id-1]
	paths := strings.FieldsFunc(g.git(c.repository, "", "diff", "-z", "--name-only", c.thread.base+"..."+head.after), func(r rune) bool { return r == 0 })
	return http.StatusOK, with(g.showVersion(c.thread, head), object{"diffs": showAll(paths, func(path string) object {
		return object{"old_path": path, "new_path": path, "diff": g.hunks(c.thread, head.after, path, 3)}
	})})
}

func (g *GitLabMock) createDiscussion(c *call) (int, any) {
	var body struct {
		Body     string
		Position struct {
			Type    string `json:"position_type"`
			Base    string `json:"base_sha"`
			Start   string `json:"start_sha"`
			Head    string `json:"head_sha"`
			OldPath string `json:"old_path"`
			NewPath string `json:"new_path"`
			OldLine int32  `json:"old_line"`
			NewLine int32  `json:"new_line"`
		}
	}
	at := &body.Position
	if !c.read(&body) || at.Type != "text" || slices.Contains([]string{body.Body, at.Base, at.Start, at.Head, at.OldPath, at.NewPath}, "") || quickAction.MatchString(body.Body) {
		return refuse(http.StatusBadRequest, "body or position is invalid")
	}
	// A line that did not change needs both its numbers, and a new one only the new.
	if oldLine, shown := shownLines(g.hunks(c.thread, at.Head, at.NewPath, 1<<20))[at.NewLine]; !shown || oldLine != at.OldLine {
		return refuse(http.StatusBadRequest, `400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`)
	}
	note := g.comment(c.thread, Comment{Author: c.login, Body: body.Body, Path: at.NewPath, Line: at.NewLine})
	return http.StatusCreated, object{"id": fmt.Sprint(note.id), "notes": []object{g.showNote(note)}}
}

func (g *GitLabMock) listNotes(c *call) (int, any) {
	notes := c.thread.notes
	if c.FormValue("sort") != "asc" {
		notes = newestFirst(notes)
	}
	return paged(c, gitLabPageSize, notes, g.showNote)
}

func (g *GitLabMock) createNote(c *call) (int, any) {
	var note struct{ Body string }
	if !c.read(&note) || note.Body == "" || quickAction.MatchString(note.Body) {
		return refuse(http.StatusBadRequest, "body is invalid")
	}
	return http.StatusCreated, g.showNote(g.comment(c.thread, Comment{Author: c.login, Body: note.Body}))
}

func (g *GitLabMock) updateNote(c *call) (int, any) {
	var change struct{ Body string }
	notes := only(c.thread.notes, func(note *mockNote) bool { return fmt.Sprint(note.id) == c.PathValue("id") })
	switch {
	case len(notes) == 0:
		return refuse(http.StatusNotFound, "404 Not found")
	case notes[0].Author != c.login && g.role(c.repository, c.login) < Manager:
		return refuse(http.StatusForbidden, "403 Forbidden")
	case !c.read(&change) || change.Body == "" || quickAction.MatchString(change.Body):
		return refuse(http.StatusBadRequest, "body is invalid")
	}
	notes[0].Body = change.Body
	g.noteHook("update", c.thread, notes[0])
	return http.StatusOK, g.showNote(notes[0])
}
