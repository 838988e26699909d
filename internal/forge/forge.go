// Package forge opens pull requests on GitHub and merge requests on GitLab.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

// The forges, as a workflow names them.
const (
	GitHub = "GitHub"
	GitLab = "GitLab"
)

const (
	requestTimeout = 2 * time.Minute
	maxErrorText   = 400
	// These leave room for the mark of a cut under GitLab's 255 and GitHub's 65,536 characters.
	maxTitle = 250
	maxBody  = 65_000
)

var scpLike = regexp.MustCompile(`^(?:[^/@]+@)?([^/:]+):([^/].*|/[^/].*)$`)

// Project is a repository on a forge.
type Project struct {
	// Forge is GitHub or GitLab.
	Forge string
	// Token is for the forge's API.
	Token  string
	Client *http.Client
	// site is the scheme and host of the forge's pages, and path that of the repository.
	site url.URL
	path string
	// fork is the path of the repository that has the branch, if that is another.
	fork string
}

// Find works out a remote's project. Without the name of a forge, it goes by the host's.
func Find(remote, forge string) (*Project, error) {
	address, err := parseRemote(remote)
	if err != nil || address.Host == "" {
		return nil, fmt.Errorf("a pull request needs a remote on GitHub or GitLab, which %s is not", Public(remote))
	}
	p := &Project{Forge: forge, Client: http.DefaultClient, site: url.URL{Scheme: address.Scheme, Host: address.Host}}
	p.path = strings.TrimSuffix(strings.Trim(address.Path, "/"), ".git")
	if !strings.HasPrefix(address.Scheme, "http") {
		p.site = url.URL{Scheme: "https", Host: webHost(address.Hostname())}
	}
	if p.Forge = cmp.Or(forge, protocol.ForgeOf(p.site.Hostname())); p.Forge == "" {
		return nil, fmt.Errorf("cannot tell whether %s is GitHub or GitLab: set pullRequest.forge", p.site.Host)
	}
	return p, nil
}

// UseFork has requests come from the repository at remote, unless that has the path of one of the
// project's own addresses. The same repository often has several, such as for HTTPS and for SSH.
func (p *Project) UseFork(remote string, own ...string) {
	path := func(remote string) string {
		if other, err := Find(remote, p.Forge); err == nil {
			return other.path
		}
		return ""
	}
	fork := path(remote)
	if !slices.ContainsFunc(own, func(address string) bool { return strings.EqualFold(path(address), fork) }) {
		p.fork = fork
	}
}

// Public is a remote's address without any credentials.
func Public(remote string) string {
	if address, err := url.Parse(remote); err == nil && strings.HasPrefix(address.Scheme, "http") {
		address.User = nil
		return address.String()
	}
	return remote
}

// Site is the address of the forge, such as https://github.com.
func (p *Project) Site() string { return p.site.String() }

// Request asks for a branch to be merged into a target.
type Request struct{ Branch, Target, Title, Body string }

// OpenRequest opens the request, or updates the branch's open one, and returns the address of its page.
func (p *Project) OpenRequest(ctx context.Context, request Request) (string, error) {
	request.Title, request.Body = clip.Line(request.Title, maxTitle), clip.Middle(request.Body, maxBody)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	open := p.openOnGitHub
	if p.Forge == GitLab {
		open = p.openOnGitLab
	}
	page, err := retry(ctx, func() (string, error) { return open(ctx, request) })
	if err != nil {
		// A forge's error may repeat the token.
		return "", errors.New(clip.Line(clip.Redact(err.Error(), p.Token), maxErrorText))
	}
	return page, nil
}
