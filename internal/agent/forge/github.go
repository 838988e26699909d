package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// See https://docs.github.com/en/rest/pulls/pulls.
type pullRequest struct {
	Number int    `json:"number"`
	Page   string `json:"html_url"`
}

func (p *Project) proposeOnGitHub(ctx context.Context, request Request) (string, error) {
	api := p.Site() + "/api/v3"
	if p.site.Host == "github.com" || strings.HasSuffix(p.site.Host, ".ghe.com") {
		api = "https://api." + p.site.Host
	}
	pulls := api + "/repos/" + p.path + "/pulls"
	// Without its owner, the head filter is ignored.
	owner, _, _ := strings.Cut(p.path, "/")
	filter := url.Values{"state": {"open"}, "head": {owner + ":" + request.Branch}, "base": {request.Target}}
	var open []pullRequest
	if err := p.call(ctx, http.MethodGet, pulls+"?"+filter.Encode(), nil, &open); err != nil {
		return "", err
	}
	method, fields := http.MethodPost, map[string]string{"title": request.Title, "body": request.Body}
	if len(open) > 0 {
		method, pulls = http.MethodPatch, fmt.Sprintf("%s/%d", pulls, open[0].Number)
	} else {
		fields["head"], fields["base"] = request.Branch, request.Target
	}
	var pull pullRequest
	err := p.call(ctx, method, pulls, fields, &pull)
	return pull.Page, err
}
