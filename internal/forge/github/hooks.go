package github

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// Hooks reads GitHub's deliveries.
type Hooks struct{}

// Verify takes only the signature that is made with SHA-256.
func (Hooks) Verify(header http.Header, body []byte, secret string) error {
	signature := header.Get(gh.SHA256SignatureHeader)
	if secret == "" || !strings.HasPrefix(signature, "sha256=") || gh.ValidateSignature(signature, body, []byte(secret)) != nil {
		return forge.ErrSignature
	}
	return nil
}

// Events reads JSON, or a form that has it, which is a webhook's default.
func (Hooks) Events(header http.Header, body []byte) ([]v1.Event, error) {
	if form, found := strings.CutPrefix(string(body), "payload="); found {
		decoded, err := url.QueryUnescape(form)
		if err != nil {
			return nil, fmt.Errorf("reading the form: %w", err)
		}
		body = []byte(decoded)
	}
	return events(header.Get(gh.EventTypeHeader), body)
}

// names tell an event by the fields of its payload. The first that fits is the one.
var names = []struct {
	name   string
	fields []string
}{
	{"issue_comment", []string{"issue", "comment"}},
	{"pull_request_review", []string{"pull_request", "review"}},
	{"pull_request_review_comment", []string{"pull_request", "comment"}},
	{"issues", []string{"issue"}},
	{"pull_request", []string{"pull_request"}},
	{"check_run", []string{"check_run"}},
	{"workflow_run", []string{"workflow_run"}},
	{"status", []string{"sha", "state", "context"}},
	{"push", []string{"ref", "after"}},
}

// ReadPayload reports whether a payload is GitHub's, and reads it if so. The name may be empty.
func ReadPayload(name string, body []byte) (payload forge.Payload, recognized bool, err error) {
	var fields map[string]json.RawMessage
	var repository struct {
		Path string `json:"full_name"`
		Page string `json:"html_url"`
	}
	if recognized = json.Unmarshal(body, &fields) == nil && json.Unmarshal(fields["repository"], &repository) == nil && repository.Path != ""; !recognized {
		return payload, false, nil
	}
	for _, known := range names {
		if name == "" && !slices.ContainsFunc(known.fields, func(field string) bool { return fields[field] == nil }) {
			name = known.name
		}
	}
	if site, found := strings.CutSuffix(repository.Page, "/"+repository.Path); found {
		payload.URL = site
	}
	// GitHub Actions has a second name for the events of a pull request.
	payload.Events, err = events(strings.TrimSuffix(name, "_target"), body)
	return payload, true, err
}

func events(name string, body []byte) ([]v1.Event, error) {
	read := readers[name]
	if read == nil {
		return nil, nil
	}
	event, err := read(body)
	if err != nil {
		return nil, fmt.Errorf("reading the payload of the event %s: %w", name, err)
	}
	if event.Type == "" {
		return nil, nil
	}
	if !forge.IsRepository(event.Repository) {
		return nil, fmt.Errorf("the payload of the event %s names no repository", name)
	}
	event.Payload = string(body)
	return []v1.Event{event}, nil
}

// readers give an event without a type for what starts nothing. Each line comment belongs to a
// review and each check run to a suite, so the hooks of line comments and suites would repeat others.
var readers = map[string]func([]byte) (v1.Event, error){
	"issues":              reader(issueEvent),
	"issue_comment":       reader(commentEvent),
	"pull_request":        reader(pullRequestEvent),
	"pull_request_review": reader(reviewEvent),
	"push":                reader(pushEvent),
	"workflow_run":        reader(workflowRunEvent),
	"check_run":           reader(checkRunEvent),
	"status":              reader(statusEvent),
}

func reader[P any](read func(*P) v1.Event) func([]byte) (v1.Event, error) {
	return func(body []byte) (v1.Event, error) {
		var payload P
		if err := json.Unmarshal(body, &payload); err != nil {
			return v1.Event{}, err
		}
		return read(&payload), nil
	}
}

func newEvent(repository *gh.Repository, author *gh.User) v1.Event {
	return v1.Event{Repository: repository.GetFullName(), Author: author.GetLogin()}
}

// issueEvent gives no label for a new issue, since each of those has a hook of its own.
func issueEvent(p *gh.IssuesEvent) v1.Event {
	event, issue := newEvent(p.Repo, p.Sender), p.GetIssue()
	event.Type = map[string]v1.EventType{"opened": v1.EventIssueOpened, "labeled": v1.EventIssueLabeled}[p.GetAction()]
	event.Number, event.Title, event.Body, event.URL = int64(issue.GetNumber()), issue.GetTitle(), issue.GetBody(), issue.GetHTMLURL()
	event.Label = p.GetLabel().GetName()
	return event
}

func commentEvent(p *gh.IssueCommentEvent) v1.Event {
	if p.GetAction() != "created" {
		return v1.Event{}
	}
	event, issue := newEvent(p.Repo, p.GetComment().GetUser()), p.GetIssue()
	event.Type, event.Number, event.Title = v1.EventComment, int64(issue.GetNumber()), issue.GetTitle()
	event.PullRequest, event.Body, event.URL = issue.GetPullRequestLinks() != nil, p.GetComment().GetBody(), p.GetComment().GetHTMLURL()
	event.Time = forge.EventTime(p.GetComment().GetCreatedAt().Time)
	return event
}

func pullRequestEvent(p *gh.PullRequestEvent) v1.Event {
	event := newEvent(p.Repo, p.Sender)
	switch p.GetAction() {
	case "opened", "reopened", "synchronize":
		event.Type = v1.EventPullRequest
	case "labeled":
		event.Type, event.Label = v1.EventIssueLabeled, p.GetLabel().GetName()
	}
	setPullRequest(&event, p.GetPullRequest())
	event.Body, event.URL = p.GetPullRequest().GetBody(), p.GetPullRequest().GetHTMLURL()
	return event
}

func reviewEvent(p *gh.PullRequestReviewEvent) v1.Event {
	if p.GetAction() != "submitted" {
		return v1.Event{}
	}
	review := p.GetReview()
	event := newEvent(p.Repo, review.GetUser())
	event.Type, event.Body, event.URL = v1.EventReview, review.GetBody(), review.GetHTMLURL()
	event.Time = forge.EventTime(review.GetSubmittedAt().Time)
	if setPullRequest(&event, p.GetPullRequest()); event.Fork {
		// This is the commit that the reviewer had open.
		event.SHA = cmp.Or(review.GetCommitID(), event.SHA)
	}
	return event
}

func setPullRequest(event *v1.Event, pull *gh.PullRequest) {
	head := pull.GetHead()
	event.Number, event.PullRequest, event.Title = int64(pull.GetNumber()), true, pull.GetTitle()
	event.Branch, event.Base, event.SHA = head.GetRef(), pull.GetBase().GetRef(), head.GetSHA()
	// A fork that has been deleted has no name.
	event.Fork = !strings.EqualFold(head.GetRepo().GetFullName(), event.Repository)
}

func pushEvent(p *gh.PushEvent) v1.Event {
	branch, isBranch := strings.CutPrefix(p.GetRef(), "refs/heads/")
	if !isBranch || p.GetDeleted() {
		return v1.Event{}
	}
	return v1.Event{
		Type: v1.EventPush, Repository: p.GetRepo().GetFullName(), Author: p.GetSender().GetLogin(), Branch: branch, SHA: p.GetAfter(),
		Title: subject(p.GetHeadCommit().GetMessage()), URL: p.GetHeadCommit().GetURL(),
	}
}

func subject(message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return strings.TrimSpace(first)
}

func hasFailed(action, conclusion string) bool {
	return action == "completed" && slices.Contains([]string{"failure", "timed_out", "startup_failure"}, conclusion)
}

func workflowRunEvent(p *gh.WorkflowRunEvent) v1.Event {
	run := p.GetWorkflowRun()
	if !hasFailed(p.GetAction(), run.GetConclusion()) {
		return v1.Event{}
	}
	event := newEvent(p.Repo, cmp.Or(run.GetTriggeringActor(), p.Sender))
	event.Type, event.Check, event.URL = v1.EventCheckFailed, run.GetName(), run.GetHTMLURL()
	event.Branch, event.SHA, event.Title = run.GetHeadBranch(), run.GetHeadSHA(), subject(run.GetHeadCommit().GetMessage())
	event.Fork = !strings.EqualFold(run.GetHeadRepository().GetFullName(), event.Repository)
	return event
}

// checkRunEvent leaves out the jobs of GitHub Actions, for all of which their workflow's run stands.
func checkRunEvent(p *gh.CheckRunEvent) v1.Event {
	run := p.GetCheckRun()
	if !hasFailed(p.GetAction(), run.GetConclusion()) || run.GetApp().GetSlug() == "github-actions" {
		return v1.Event{}
	}
	event := newEvent(p.Repo, p.Sender)
	event.Type, event.Check, event.URL = v1.EventCheckFailed, run.GetName(), run.GetHTMLURL()
	event.Branch, event.SHA = run.GetCheckSuite().GetHeadBranch(), run.GetHeadSHA()
	event.Fork = event.Branch == ""
	return event
}

func statusEvent(p *gh.StatusEvent) v1.Event {
	if p.GetState() != "failure" && p.GetState() != "error" {
		return v1.Event{}
	}
	event := newEvent(p.Repo, p.Sender)
	event.Type, event.Check, event.URL = v1.EventCheckFailed, p.GetContext(), cmp.Or(p.GetTargetURL(), p.GetCommit().GetHTMLURL())
	event.SHA, event.Title = p.GetSHA(), subject(p.GetCommit().GetCommit().GetMessage())
	// These are the repository's own branches that contain the commit. One that ends there is the best.
	if event.Fork = len(p.Branches) == 0; !event.Fork {
		ending := slices.IndexFunc(p.Branches, func(branch *gh.Branch) bool { return branch.GetCommit().GetSHA() == event.SHA })
		event.Branch = p.Branches[max(ending, 0)].GetName()
	}
	return event
}
