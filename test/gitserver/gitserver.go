// Package gitserver is a private git host for tests. It serves repositories with git's own
// programs, and stands in for the part of GitHub's API that is about pull requests.
package gitserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi" //nolint:gosec // It passes on no Proxy header, and serves only tests.
	"os/exec"
	"strings"
	"sync"
)

const (
	// Token opens every repository, and the API.
	Token = "glpat0the0git0token"
	// PullURL is the address of the one pull request that acme/app can have.
	PullURL = "https://forge.example/acme/app/pull/1"
)

// Server is an http.Handler.
type Server struct {
	git http.Handler

	mu    sync.Mutex
	pulls []map[string]string
}

// New serves the bare repositories below a folder.
func New(root string) (*Server, error) {
	git, err := Backend(root)
	return &Server{git: git}, err
}

// Backend serves the bare repositories below a folder to anyone.
func Backend(root string) (http.Handler, error) {
	program, err := exec.LookPath("git")
	return &cgi.Handler{
		Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=baton"},
	}, err
}

// Pulls returns the fields of each pull request that has been opened.
func (s *Server) Pulls() (pulls []map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pull := range s.pulls {
		pulls = append(pulls, maps.Clone(pull))
	}
	return pulls
}

func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	switch _, password, _ := request.BasicAuth(); {
	case password == Token:
		s.git.ServeHTTP(w, request)
	case request.Header.Get("Authorization") == "Bearer "+Token && strings.HasPrefix(request.URL.Path, "/api/v3/repos/acme/app/pulls"):
		s.servePulls(w, request)
	default:
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (s *Server) servePulls(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	const pull = `{"number": 1, "html_url": "` + PullURL + `"}`
	switch request.Method {
	case http.MethodGet:
		fmt.Fprintf(w, "[%s]", strings.Repeat(pull, len(s.pulls)))
		return
	case http.MethodPost:
		s.pulls = append(s.pulls, map[string]string{})
	}
	_ = json.NewDecoder(request.Body).Decode(&s.pulls[len(s.pulls)-1])
	fmt.Fprint(w, pull)
}
