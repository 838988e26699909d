package clients_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
)

// hidden is the zero-width space that keeps a line from being a command.
const hidden = "\u200b"

// api lists the open requests, and answers any other call with the status and the reply.
type api struct {
	open, reply string
	status      int
	calls       []string
	// projects describes each project, by its escaped path.
	projects map[string]string
}

func (a *api) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body)
	}
	a.calls = append(a.calls, strings.TrimSpace(fmt.Sprintf("%s %s %s", request.Method, request.URL, body)))
	status, reply := a.status, a.reply
	if request.Header.Get("Authorization") != "Bearer t0ken" {
		status = http.StatusUnauthorized
	} else if request.Method == http.MethodGet {
		status, reply = http.StatusOK, cmp.Or(a.projects[path.Base(request.URL.EscapedPath())], a.open)
	}
	return &http.Response{StatusCode: status, Request: request, Body: io.NopCloser(strings.NewReader(reply))}, nil
}

func open(t *testing.T, remote, kind string, a *api) (string, error) {
	project, err := forge.Find(remote, kind)
	if err != nil {
		return "", err
	}
	project.Token, project.Client = "t0ken", &http.Client{Transport: a}
	return openIn(t.Context(), project, forge.PullRequest{Branch: "fix/a", Target: "main", Title: "Fix", Body: "/merge\n/usr/bin"})
}

func TestOpenRequest(t *testing.T) {
	const (
		gitHubFilter = "?base=main&head=acme%3Afix%2Fa&state=open"
		gitHubNew    = ` {"title":"Fix","head":"fix/a","base":"main","body":"` + hidden + `/merge\n/usr/bin"}`
		gitLabFilter = "?source_branch=fix%2Fa&state=opened&target_branch=main"
		gitLabNew    = ` {"title":"Fix","description":"` + hidden + `/merge\n/usr/bin","source_branch":"fix/a","target_branch":"main"}`
		fork         = `{"iid": 4, "source_project_id": 2, "target_project_id": 1}`
	)
	for _, c := range []struct{ remote, kind, open, collection, filter, method, rest string }{
		{"https://github.com/acme/app.git", "", "[]", "https://api.github.com/repos/acme/app/pulls", gitHubFilter, "POST", gitHubNew},
		{"git@github.com:acme/app.git", "", `[{"number": 5}]`, "https://api.github.com/repos/acme/app/pulls", gitHubFilter, "PATCH", `/5 {"title":"Fix","body":"` + hidden + `/merge\n/usr/bin"}`},
		{"ssh://git@ssh.github.com:443/acme/app", "", "[]", "https://api.github.com/repos/acme/app/pulls", gitHubFilter, "POST", gitHubNew},
		{"https://acme.ghe.com/acme/app", "GitHub", "[]", "https://api.acme.ghe.com/repos/acme/app/pulls", gitHubFilter, "POST", gitHubNew},
		{"https://me@code.example:8443/acme/app/", "GitHub", "[]", "https://code.example:8443/api/v3/repos/acme/app/pulls", gitHubFilter, "POST", gitHubNew},
		{"git@gitlab.com:acme/team/app.git", "", "[" + fork + "]", "https://gitlab.com/api/v4/projects/acme%2Fteam%2Fapp/merge_requests", gitLabFilter, "POST", gitLabNew},
		{
			"ssh://git@code.example:2222/acme/app.git", "GitLab", "[" + fork + `, {"iid": 5, "source_project_id": 1, "target_project_id": 1}]`,
			"https://code.example/api/v4/projects/acme%2Fapp/merge_requests", gitLabFilter, "PUT", `/5 {"title":"Fix","description":"` + hidden + `/merge\n/usr/bin"}`,
		},
	} {
		a := &api{open: c.open, status: http.StatusOK, reply: `{"html_url": "page", "web_url": "page"}`}
		NewWithT(t).Expect(open(t, c.remote, c.kind, a)).To(Equal("page"))
		NewWithT(t).Expect(a.calls).To(Equal([]string{"GET " + c.collection + c.filter, c.method + " " + c.collection + c.rest}))
	}
}

func TestARequestFromAFork(t *testing.T) {
	const others = `[{"iid": 3, "source_project_id": 1, "target_project_id": 1}, {"iid": 4, "source_project_id": 3, "target_project_id": 1}`
	for _, c := range []struct{ upstream, pushed, open, want string }{
		{"https://github.com/acme/app", "git@github.com:me/app.git", "[]", `POST https://api.github.com/repos/acme/app/pulls {"title":"Fix","head":"me:fix",`},
		{"https://github.com/acme/app", "git@github.com:acme/copy.git", "[]", `"head":"acme:fix","head_repo":"acme/copy"`},
		{"https://github.com/acme/app", "git@work:Acme/app.git", "[]", `"head":"fix",`},
		{"https://gitlab.com/acme/app", "git@gitlab.com:me/app.git", others + "]", `projects/me%2Fapp/merge_requests {"title":"Fix","description":"","source_branch":"fix","target_branch":"main","target_project_id":1}`},
		{"https://gitlab.com/acme/app", "git@gitlab.com:me/app.git", others + `, {"iid": 5, "source_project_id": 2}]`, `PUT https://gitlab.com/api/v4/projects/acme%2Fapp/merge_requests/5`},
	} {
		g := NewWithT(t)
		a := &api{open: c.open, status: http.StatusOK, reply: "{}", projects: map[string]string{"acme%2Fapp": `{"id": 1}`, "me%2Fapp": `{"id": 2}`}}
		project, err := forge.Find(c.upstream, "")
		g.Expect(err).NotTo(HaveOccurred())
		project.Token, project.Client = "t0ken", &http.Client{Transport: a}
		project.UseFork(c.pushed, c.upstream)
		g.Expect(openIn(t.Context(), project, forge.PullRequest{Branch: "fix", Target: "main", Title: "Fix"})).Error().NotTo(HaveOccurred())
		g.Expect(a.calls[len(a.calls)-1]).To(ContainSubstring(c.want))
	}
}

func TestACarriageReturnHidesNoQuickAction(t *testing.T) {
	a := &api{open: "[]", status: http.StatusOK, reply: "{}"}
	project, _ := forge.Find("https://gitlab.com/acme/app", "")
	project.Token, project.Client = "t0ken", &http.Client{Transport: a}
	NewWithT(t).Expect(openIn(t.Context(), project, forge.PullRequest{Title: "Fix", Body: "/\rmerge\r\n/c\rlose"})).Error().NotTo(HaveOccurred())
	NewWithT(t).Expect(a.calls[1]).To(ContainSubstring(`"description":"` + hidden + `/merge\n` + hidden + `/close"`))
}

func TestRefusals(t *testing.T) {
	for remote, want := range map[string]string{
		"https://github.com/acme/app":   "403 [redacted] may not",
		"https://code.example/acme/app": "set pullRequest.forge",
		"/srv/app.git":                  "needs a remote on GitHub, GitLab or Gitea",
	} {
		a := &api{open: "[]", status: http.StatusForbidden, reply: `{"message": "t0ken may not"}`}
		NewWithT(t).Expect(open(t, remote, "", a)).Error().To(MatchError(ContainSubstring(want)))
	}
	NewWithT(t).Expect(forge.Public("https://me:t0ken@github.com/acme/app")).To(Equal("https://github.com/acme/app"))
}

// openIn returns the address of the pull request's page.
func openIn(ctx context.Context, project *forge.Project, request forge.PullRequest) (string, error) {
	client, err := clients.New(project.Config())
	if err != nil {
		return "", err
	}
	request.Repository, request.Fork = project.Repository(), project.Fork()
	posted, err := client.OpenPullRequest(ctx, request)
	return posted.URL, err
}
