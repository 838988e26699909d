package protocol

import (
	"fmt"
	"net/url"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Paths by which an attempt reaches a Forge, with the Secret as bearer token. None names a repository,
// since the attempt has only one. A refusal is a 409 Conflict with the reason as its body, and 502 Bad
// Gateway says that the forge has failed, which is worth a few more tries.
const (
	// ForgePath starts them all.
	ForgePath = "/forge/"
	// GitPath is the workspace's repository, in git's smart HTTP.
	GitPath = ForgePath + "git"
	// PullRequestPath takes a forge.PullRequest, and CommentPath a forge.Comment. Each answers with a forge.Posted.
	PullRequestPath = ForgePath + "pullrequest"
	CommentPath     = ForgePath + "comment"
)

// MaxForgeRequest is the size of the largest encoded pull request or comment.
const MaxForgeRequest = 2 << 20

// Repository is one on a Forge, which an attempt reaches through the broker.
type Repository struct {
	// Forge is the name of a Forge, and Site its type and address when the run began.
	Forge string    `json:"forge"`
	Site  ForgeSite `json:"site"`
	// Path is such as acme/app.
	Path string `json:"path"`
}

// URL is the public address, for git.
func (r Repository) URL() string { return r.Site.URL + "/" + r.Path + ".git" }

// PathOf returns the path of a repository on the site, or nothing for an address that is elsewhere,
// or has a user of its own.
func (s ForgeSite) PathOf(address string) string {
	site, siteErr := url.Parse(s.URL)
	remote, err := url.Parse(address)
	if siteErr != nil || err != nil || remote.User != nil || strings.ContainsAny(address, "?#") || origin(remote) != origin(site) {
		return ""
	}
	path, below := strings.CutPrefix(remote.EscapedPath(), site.EscapedPath()+"/")
	if !below {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(path, "/"), ".git")
}

func origin(address *url.URL) string {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
}

// PullRequestURL is the page of a pull request.
func (r Repository) PullRequestURL(number int64) string {
	folder := map[v1.ForgeType]string{v1.ForgeGitHub: "pull", v1.ForgeGitLab: "-/merge_requests", v1.ForgeGitea: "pulls"}[r.Site.Type]
	return fmt.Sprintf("%s/%s/%s/%d", r.Site.URL, r.Path, folder, number)
}

// PullRequestRef leads to the head of a pull request, also of one from a fork.
func (r Repository) PullRequestRef(number int64) string {
	if r.Site.Type == v1.ForgeGitLab {
		return fmt.Sprintf("refs/merge-requests/%d/head", number)
	}
	return fmt.Sprintf("refs/pull/%d/head", number)
}
