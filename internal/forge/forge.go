// Package forge has what GitHub, GitLab and Gitea have in common. It imports no forge's library.
package forge

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// The forges, as a workflow names them.
const (
	GitHub = "GitHub"
	GitLab = "GitLab"
	Gitea  = "Gitea"
)

var scpLike = regexp.MustCompile(`^(?:[^/@]+@)?([^/:]+):([^/].*|/[^/].*)$`)

// Project is a repository on a forge.
type Project struct {
	// Forge is GitHub, GitLab or Gitea.
	Forge string
	// Token is for the forge's API.
	Token  string
	Client *http.Client
	// site is the address of the forge's pages, and path that of the repository.
	site url.URL
	path string
	// fork is the path of the repository that has the branch, if that is another.
	fork string
}

// Find works out a remote's project. Without the name of a forge, it goes by the host's.
func Find(remote, forge string) (*Project, error) {
	address, err := parseRemote(remote)
	if err != nil || address.Host == "" {
		return nil, fmt.Errorf("a pull request needs a remote on GitHub, GitLab or Gitea, which %s is not", Public(remote))
	}
	p := &Project{Forge: forge, Client: http.DefaultClient, site: url.URL{Scheme: address.Scheme, Host: address.Host}}
	p.path = strings.TrimSuffix(strings.Trim(address.Path, "/"), ".git")
	if !strings.HasPrefix(address.Scheme, "http") {
		p.site = url.URL{Scheme: "https", Host: webHost(address.Hostname())}
	}
	if p.Forge = cmp.Or(forge, protocol.ForgeOf(p.site.Hostname())); p.Forge == "" {
		return nil, fmt.Errorf("cannot tell whether %s is GitHub, GitLab or Gitea: set pullRequest.forge", p.site.Host)
	}
	// Gitea has no groups, so all that comes before an owner belongs to the site.
	if parts := strings.Split(p.path, "/"); p.Forge == Gitea && len(parts) > 2 {
		p.site.Path, p.path = "/"+strings.Join(parts[:len(parts)-2], "/"), strings.Join(parts[len(parts)-2:], "/")
	}
	return p, nil
}

// IsOn reports whether a remote is on a site. None is on the empty one.
func IsOn(remote string, site protocol.ForgeSite) bool {
	project, err := Find(remote, string(site.Type))
	return err == nil && strings.EqualFold(project.Site(), site.URL)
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

// Repository is the project's path, such as acme/app.
func (p *Project) Repository() string { return p.path }

// Fork is the path of the repository that has the branch, if that is another.
func (p *Project) Fork() string { return p.fork }

// Config is for a client of the project's forge.
func (p *Project) Config() Config {
	return Config{Type: v1.ForgeType(p.Forge), URL: p.Site(), Token: p.Token, HTTP: p.Client}
}
