package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
)

// quickAction is a line, such as /merge, that GitLab would carry out.
var quickAction = regexp.MustCompile(`(?m)^(\s*)(/\w+(?:\s|$))`)

// See https://docs.gitlab.com/api/merge_requests.
type mergeRequest struct {
	IID           int    `json:"iid"`
	Page          string `json:"web_url"`
	SourceProject int    `json:"source_project_id"`
	TargetProject int    `json:"target_project_id"`
}

func (p *Project) proposeOnGitLab(ctx context.Context, request Request) (string, error) {
	merges := p.Site() + "/api/v4/projects/" + url.PathEscape(p.path) + "/merge_requests"
	filter := url.Values{"state": {"opened"}, "source_branch": {request.Branch}, "target_branch": {request.Target}}
	var open []mergeRequest
	if err := p.call(ctx, http.MethodGet, merges+"?"+filter.Encode(), nil, &open); err != nil {
		return "", err
	}
	// A fork may have a branch of the same name.
	open = slices.DeleteFunc(open, func(m mergeRequest) bool { return m.SourceProject != m.TargetProject })
	method, fields := http.MethodPost, map[string]string{"title": request.Title, "description": quickAction.ReplaceAllString(request.Body, `${1}\${2}`)}
	if len(open) > 0 {
		method, merges = http.MethodPut, fmt.Sprintf("%s/%d", merges, open[0].IID)
	} else {
		fields["source_branch"], fields["target_branch"] = request.Branch, request.Target
	}
	var merge mergeRequest
	err := p.call(ctx, method, merges, fields, &merge)
	return merge.Page, err
}
