package gitea

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// actionsUser is the id under which Gitea's own CI sets commit statuses.
const actionsUser = -2

// Hooks reads the deliveries of a webhook whose content type is JSON.
type Hooks struct{}

// Verify checks the body's HMAC.
func (Hooks) Verify(header http.Header, body []byte, secret string) error {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	signature, err := hex.DecodeString(cmp.Or(header.Get("X-Gitea-Signature"), header.Get("X-Forgejo-Signature")))
	if err != nil || secret == "" || !hmac.Equal(signature, mac.Sum(nil)) {
		return forge.ErrSignature
	}
	return nil
}

// Events goes by the body alone, since no header is signed. A change of labels does not say which
// were added, so it gives an event for each that the issue has, and Complete refuses the old ones.
func (Hooks) Events(_ http.Header, body []byte) ([]v1.Event, error) {
	p, err := parse(body)
	if err != nil {
		return nil, err
	}
	events := p.events()
	for i := range events {
		events[i].Repository, events[i].Payload = p.Repository.FullName, string(body)
		events[i].Author = cmp.Or(events[i].Author, loginOf(p.Sender))
	}
	return events, nil
}

// ReadPayload reports whether a payload is Gitea's, and reads it if so.
func ReadPayload(_ string, body []byte) (forge.Payload, bool, error) {
	p, err := parse(body)
	if err != nil || p.Repository.Stars == nil {
		return forge.Payload{}, false, nil //nolint:nilerr // Another type of forge may be able to read it.
	}
	events, err := Hooks{}.Events(nil, body)
	return forge.Payload{URL: strings.TrimSuffix(p.Repository.HTMLURL, "/"+p.Repository.FullName), Events: events}, true, err
}

// payload has the fields of all deliveries that Baton reads. The SDK has no types for them.
type payload struct {
	Action      string
	Sender      *sdk.User
	Repository  repository
	Issue       *sdk.Issue
	PullRequest *sdk.PullRequest `json:"pull_request"`
	Comment     *sdk.Comment
	Review      *struct{ Content string }

	// These are of a push.
	Ref, After string
	HeadCommit commit `json:"head_commit"`

	// These are of a commit status.
	Context, State, SHA string
	TargetURL           string `json:"target_url"`
	Commit              commit

	// WorkflowRun is of Gitea's CI.
	WorkflowRun *struct {
		Conclusion, Path string
		Title            string `json:"display_title"`
		SHA              string `json:"head_sha"`
		HTMLURL          string `json:"html_url"`
	} `json:"workflow_run"`
	// Run is of Forgejo's CI.
	Run *struct {
		Title      string
		Repository repository
		Workflow   string    `json:"workflow_id"`
		User       *sdk.User `json:"trigger_user"`
		SHA        string    `json:"commit_sha"`
		HTMLURL    string    `json:"html_url"`
	}
}

type repository struct {
	FullName string `json:"full_name"`
	HTMLURL  string `json:"html_url"`
	// Stars has another name on GitHub and on GitLab.
	Stars *int `json:"stars_count"`
}

type commit struct{ Message string }

func (c commit) subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return strings.TrimSpace(subject)
}

func parse(body []byte) (*payload, error) {
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return nil, fmt.Errorf("reading Gitea's payload: %w", err)
	}
	if p.Run != nil {
		p.Repository = p.Run.Repository
	}
	return &p, nil
}

func (p *payload) events() []v1.Event {
	branch, isBranch := strings.CutPrefix(p.Ref, "refs/heads/")
	switch {
	case p.Repository.FullName == "":
	case p.Issue != nil || hasBranches(p.PullRequest):
		return p.subjectEvents()
	case isBranch && strings.Trim(p.After, "0") != "":
		return []v1.Event{{Type: v1.EventPush, Branch: branch, SHA: p.After, Title: p.HeadCommit.subject(), URL: p.Repository.HTMLURL + "/commit/" + p.After}}
	// A run of Gitea's CI has an event of its own, which says who started it.
	case (p.State == "failure" || p.State == "error") && p.SHA != "" && p.Sender != nil && p.Sender.ID != actionsUser:
		return []v1.Event{{Type: v1.EventCheckFailed, Check: p.Context, SHA: p.SHA, Title: p.Commit.subject(), URL: p.TargetURL}}
	case p.WorkflowRun != nil && p.Action == "completed" && p.WorkflowRun.Conclusion == "failure":
		file, _, _ := strings.Cut(p.WorkflowRun.Path, "@")
		return []v1.Event{{Type: v1.EventCheckFailed, Check: path.Base(file), SHA: p.WorkflowRun.SHA, Title: p.WorkflowRun.Title, URL: p.WorkflowRun.HTMLURL}}
	case p.Run != nil && p.Action == "failure":
		return []v1.Event{{Type: v1.EventCheckFailed, Check: p.Run.Workflow, SHA: p.Run.SHA, Title: p.Run.Title, URL: p.Run.HTMLURL, Author: loginOf(p.Run.User)}}
	}
	return nil
}

// subjectEvents are those about an issue or a pull request.
func (p *payload) subjectEvents() []v1.Event {
	var event v1.Event
	var labels []*sdk.Label
	opened := v1.EventIssueOpened
	if pull := p.PullRequest; hasBranches(pull) {
		setPull(&event, pull)
		event.Body, event.URL, labels, opened = pull.Body, pull.HTMLURL, pull.Labels, v1.EventPullRequest
	} else {
		event.Number, event.PullRequest, event.Title = p.Issue.Index, p.Issue.PullRequest != nil, p.Issue.Title
		event.Body, event.URL, labels = p.Issue.Body, p.Issue.HTMLURL, p.Issue.Labels
	}
	switch {
	case p.Action == "created" && p.Comment != nil:
		event.Type, event.Body, event.URL = v1.EventComment, p.Comment.Body, p.Comment.HTMLURL
		event.Time = forge.EventTime(p.Comment.Created)
	case p.Action == "reviewed" && p.Review != nil && event.PullRequest:
		event.Type, event.Body, event.Time = v1.EventReview, p.Review.Content, forge.EventTime(p.changedAt())
	case (p.Action == "reopened" || p.Action == "synchronized") && event.PullRequest:
		event.Type = v1.EventPullRequest
	case p.Action == "label_updated":
		return labeled(event, labels)
	case p.Action == "opened":
		// The labels that it is opened with come in a delivery of their own.
		event.Type = opened
	default:
		return nil
	}
	return []v1.Event{event}
}

func labeled(event v1.Event, labels []*sdk.Label) []v1.Event {
	var events []v1.Event
	for _, label := range labels {
		if label != nil {
			event.Type, event.Label = v1.EventIssueLabeled, label.Name
			events = append(events, event)
		}
	}
	return events
}
