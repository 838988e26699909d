package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/internal/protocol"
)

// maxPosted is more than any forge takes, and keeps a text within protocol.MaxForgeRequest.
const maxPosted = 128 << 10

// poster is the part of a forge.Client that steps use. The broker has it too, for the run's Forge.
type poster interface {
	OpenPullRequest(ctx context.Context, request forge.PullRequest) (forge.Posted, error)
	PutComment(ctx context.Context, comment forge.Comment) (forge.Posted, error)
}

// project is a repository in which a pull request can be opened.
type project struct {
	protocol.Repository
	poster poster
	// fork is the path of the repository that has the branch, if that is another.
	fork string
}

// project finds the forge and its token, so that what a pull request lacks is known before anything is published.
func (a *attempt) project(ctx context.Context, access remoteAccess, settings git.Settings, to git.Destination, push *protocol.Push) (*project, error) {
	if a.Repository != nil {
		return &project{Repository: *a.Repository, poster: a.broker}, nil
	}
	// A web address names the forge even if the user has git reach it by another way.
	address := to.Upstream
	if strings.HasPrefix(to.UpstreamAsWritten, "http") {
		address = to.UpstreamAsWritten
	}
	own := settings.Apply(access.In(access.private))
	address = forge.ResolveAlias(address, func(host string) string { return own.SSHHostName(ctx, host) })
	kind := push.PullRequest.Forge
	if kind == "" && forge.IsOn(address, push.Site) {
		kind = string(push.Site.Type)
	}
	found, err := forge.Find(address, kind)
	if err != nil {
		return nil, err
	}
	found.UseFork(to.URLs[0], to.Upstream, to.UpstreamAsWritten)
	site := protocol.ForgeSite{Type: v1.ForgeType(found.Forge), URL: found.Site()}
	if !a.host.inPod {
		if found.Token, err = a.usersToken(ctx, own, site); err != nil {
			return nil, fmt.Errorf("a pull request needs a token: %w", err)
		}
	} else if found.Token = access.credentials.Password; found.Token == "" {
		return nil, errors.New(`a pull request needs a token: put one in the git Secret as "password", or have a Forge grant the repository`)
	}
	client, err := clients.New(found.Config())
	return &project{Repository: protocol.Repository{Site: site, Path: found.Repository()}, poster: client, fork: found.Fork()}, err
}

// usersToken is that of whoever has started a local run. Its error says where to put one.
func (a *attempt) usersToken(ctx context.Context, own git.Runner, site protocol.ForgeSite) (string, error) {
	variable := strings.ToUpper(string(site.Type)) + "_TOKEN"
	token := a.env.Get(variable)
	if token == "" {
		token = own.Password(ctx, site.URL)
	}
	if token == "" {
		return "", fmt.Errorf("set %s, or store one for %s with git's credential helper", variable, site.URL)
	}
	return token, nil
}

// openPullRequest returns the address of the branch's pull request. That of the run's event keeps its
// title, its text and its base, which may be a person's.
func (a *attempt) openPullRequest(ctx context.Context, in *project, branch, target string) (string, error) {
	if open := a.Push.Open; open.HasBranch(branch) && in.fork == "" && strings.EqualFold(open.Repository, in.Path) {
		return in.PullRequestURL(open.Number), nil
	}
	posted, err := in.poster.OpenPullRequest(ctx, forge.PullRequest{
		Repository: in.Path, Fork: in.fork, Branch: branch, Target: target,
		Title: a.toPost(a.Push.PullRequest.Title.String()), Body: a.toPost(a.Push.PullRequest.Body.String()),
	})
	return posted.URL, err
}

func (a *attempt) toPost(text string) string { return clip.Middle(a.secrets.String(text), maxPosted) }

func (a *attempt) comment(ctx context.Context) error {
	to, err := a.commentPoster(ctx)
	if err != nil {
		a.log.Remarkf("the comment is not posted, since %v", err)
		a.result.Output = a.Comment.Preview()
		return nil
	}
	comment := forge.Comment{Subject: a.Comment.Subject, Key: a.Comment.Key, Body: a.toPost(a.Comment.Body), SHA: a.Comment.SHA}
	for _, line := range a.Comment.Lines {
		comment.Lines = append(comment.Lines, v1.LineComment{Path: a.toPost(line.Path), Line: line.Line, Body: a.toPost(line.Body)})
	}
	posted, err := to.PutComment(ctx, comment)
	if err != nil {
		return failure.Newf(v1.ReasonCommandFailed, "the comment could not be posted: %w", err)
	}
	a.result.Output = posted.URL
	return nil
}

// commentPoster says in its error why the comment has nowhere to go.
func (a *attempt) commentPoster(ctx context.Context) (poster, error) {
	site := a.Comment.Site
	switch {
	case a.Comment.Subject.Number == 0:
		return nil, errors.New("the run is about no issue or pull request")
	case a.host.inPod:
		return a.broker, nil
	case site.URL == "":
		return nil, errors.New("the event's forge is not known")
	}
	// Outside the workspace, git reads no credential helper that a step has set.
	token, err := a.usersToken(ctx, a.git().In("/"), site)
	if err != nil {
		return nil, fmt.Errorf("it needs a token: %w", err)
	}
	return clients.New(forge.Config{Type: site.Type, URL: site.URL, Token: token})
}
