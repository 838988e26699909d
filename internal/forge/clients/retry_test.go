package clients_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/forge"
)

// outage refuses each new request until a time. If it keeps them, they are open from then on.
type outage struct {
	until   time.Time
	status  int
	reply   string
	header  http.Header
	keeps   bool
	refused int
	created int
}

func (o *outage) RoundTrip(request *http.Request) (*http.Response, error) {
	status, reply := http.StatusOK, `{"html_url": "page", "web_url": "page"}`
	header := http.Header{}
	switch refuses := time.Now().Before(o.until); {
	case request.Method == http.MethodGet && o.created > 0:
		reply = `[{"number": 1, "iid": 1}]`
	case request.Method == http.MethodGet:
		reply = "[]"
	case request.Method == http.MethodPost:
		if !refuses || o.keeps {
			o.created++
		}
		if refuses {
			status, reply, header = o.status, o.reply, o.header
			o.refused++
		}
	}
	return &http.Response{StatusCode: status, Header: header, Request: request, Body: io.NopCloser(strings.NewReader(reply))}, nil
}

func TestARequestIsTriedAgain(t *testing.T) {
	const unknownBranch = `{"message": {"source_branch": ["does not exist"]}}`
	for name, c := range map[string]struct {
		host  string
		lasts time.Duration
		outage
		want string
	}{
		"until GitLab knows the branch":    {host: "gitlab.com", lasts: 40 * time.Second, outage: outage{status: 400, reply: unknownBranch}},
		"after a bad gateway":              {host: "github.com", lasts: time.Millisecond, outage: outage{status: 502}},
		"once if GitHub had taken it":      {host: "github.com", lasts: time.Millisecond, outage: outage{status: 502, keeps: true}},
		"once if GitLab had taken it":      {host: "gitlab.com", lasts: time.Millisecond, outage: outage{status: 502, keeps: true}},
		"but not for ever":                 {host: "gitlab.com", lasts: time.Hour, outage: outage{status: 400, reply: unknownBranch}, want: "does not exist"},
		"but not after a refusal for good": {host: "github.com", lasts: time.Millisecond, outage: outage{status: 422, reply: `{"message": "No commits"}`}, want: "No commits"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				c.until = time.Now().Add(c.lasts)
				project, _ := forge.Find("https://"+c.host+"/acme/app", "")
				project.Token, project.Client = "t0ken", &http.Client{Transport: &c.outage}
				page, err := openIn(t.Context(), project, forge.PullRequest{Branch: "fix", Target: "main", Title: "Fix"})
				if c.want != "" {
					g.Expect(err).To(MatchError(ContainSubstring(c.want)))
					return
				}
				g.Expect(page, err).To(Equal("page"))
				g.Expect(c.created).To(Equal(1))
			})
		})
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	const secondary = `{"message": "You have exceeded a secondary rate limit.", "documentation_url": "https://docs.github.com/rest#about-secondary-rate-limits"}`
	for name, c := range map[string]struct {
		host, reply, retryAfter, remaining string
		status                             int
		lasts, reset                       time.Duration
	}{
		"GitHub's primary":              {host: "github.com", status: 403, remaining: "0", lasts: 90 * time.Second, reset: 90 * time.Second},
		"GitHub's secondary":            {host: "github.com", status: 403, reply: secondary, retryAfter: "90", lasts: 90 * time.Second, reset: time.Hour},
		"GitHub's secondary, no time":   {host: "github.com", status: 429, reply: secondary, lasts: time.Minute, reset: time.Hour},
		"GitHub's secondary, by a text": {host: "github.com", status: 403, reply: `{"message": "You have exceeded a secondary rate limit"}`, lasts: time.Minute},
		"GitLab's":                      {host: "gitlab.com", status: 429, reply: "Retry later", retryAfter: "45", lasts: 45 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limit := &outage{until: time.Now().Add(c.lasts), status: c.status, reply: c.reply, header: http.Header{
					"Retry-After": {c.retryAfter}, "X-Ratelimit-Remaining": {cmp.Or(c.remaining, "4000")}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(c.reset).Unix())},
				}}
				project, _ := forge.Find("https://"+c.host+"/acme/app", "")
				project.Token, project.Client = "t0ken", &http.Client{Transport: limit}
				NewWithT(t).Expect(openIn(t.Context(), project, forge.PullRequest{Branch: "fix", Target: "main", Title: "Fix"})).To(Equal("page"))
				NewWithT(t).Expect(limit.refused).To(Equal(1), "it has tried again too soon")
			})
		})
	}
}
