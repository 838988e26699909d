package forge

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/oauth2"
)

// quickAction is a line, such as /merge, that GitLab would carry out.
var quickAction = regexp.MustCompile(`(?m)^(\s*)(/\w+(?:\s|$))`)

func (p *Project) openOnGitLab(ctx context.Context, request Request) (string, error) {
	// As a bearer token, an access token and an OAuth token are both accepted.
	token := gitlab.OAuthTokenSource{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: p.Token})}
	client, err := gitlab.NewAuthSourceClient(token, gitlab.WithBaseURL(p.Site()), gitlab.WithHTTPClient(p.Client), gitlab.WithoutRetries())
	if err != nil {
		return "", err
	}
	merges, within := client.MergeRequests, gitlab.WithContext(ctx)
	filter := &gitlab.ListProjectMergeRequestsOptions{State: new("opened"), SourceBranch: &request.Branch, TargetBranch: &request.Target}
	open, _, err := merges.ListProjectMergeRequests(p.path, filter, within)
	if err != nil {
		return "", err
	}
	var forkID, targetID *int64
	if p.fork != "" {
		fork, _, forkErr := client.Projects.GetProject(p.fork, nil, within)
		target, _, targetErr := client.Projects.GetProject(p.path, nil, within)
		if err := cmp.Or(forkErr, targetErr); err != nil {
			return "", err
		}
		forkID, targetID = &fork.ID, &target.ID
	}
	// Other forks may have a branch of the same name.
	open = slices.DeleteFunc(open, func(m *gitlab.BasicMergeRequest) bool {
		return m.SourceProjectID != *cmp.Or(forkID, &m.TargetProjectID)
	})

	// GitLab deletes carriage returns before it looks for them.
	description := quickAction.ReplaceAllString(strings.ReplaceAll(request.Body, "\r", ""), `${1}\${2}`)
	var merge *gitlab.MergeRequest
	if len(open) > 0 {
		merge, _, err = merges.UpdateMergeRequest(p.path, open[0].IID, &gitlab.UpdateMergeRequestOptions{Title: &request.Title, Description: &description}, within)
	} else {
		merge, _, err = merges.CreateMergeRequest(cmp.Or(p.fork, p.path), &gitlab.CreateMergeRequestOptions{
			Title: &request.Title, Description: &description, SourceBranch: &request.Branch, TargetBranch: &request.Target, TargetProjectID: targetID,
		}, within)
	}
	if err != nil {
		return "", err
	}
	return merge.WebURL, nil
}
