package gitlab

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// maxAge is how far the time of a signed delivery may be from now.
const maxAge = 5 * time.Minute

// Hooks reads GitLab's deliveries.
type Hooks struct{}

// Verify takes the secret as a webhook's secret token, or as its signing token.
func (Hooks) Verify(header http.Header, body []byte, secret string) error {
	// Hashes have one length, so the comparison does not tell the secret's.
	given, wanted := sha256.Sum256([]byte(header.Get("X-Gitlab-Token"))), sha256.Sum256([]byte(secret))
	if secret != "" && hmac.Equal(given[:], wanted[:]) || isSigned(header, body, secret) {
		return nil
	}
	return forge.ErrSignature
}

// isSigned follows Standard Webhooks.
func isSigned(header http.Header, body []byte, secret string) bool {
	encoded, isSigningToken := strings.CutPrefix(secret, "whsec_")
	key, keyErr := base64.StdEncoding.DecodeString(encoded)
	sent, timeErr := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
	if !isSigningToken || keyErr != nil || len(key) == 0 || timeErr != nil || time.Since(time.Unix(sent, 0)).Abs() > maxAge {
		return false
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%d.", header.Get("Webhook-Id"), sent)
	mac.Write(body)
	wanted := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	signatures := strings.Fields(strings.Join(header.Values("Webhook-Signature"), " "))
	return slices.ContainsFunc(signatures, func(given string) bool { return hmac.Equal([]byte(given), wanted) })
}

// Events goes by the body alone, which names its kind.
func (Hooks) Events(_ http.Header, body []byte) ([]v1.Event, error) {
	read, _, err := ReadPayload("", body)
	if err == nil && !json.Valid(body) {
		err = errors.New("the payload is not JSON")
	}
	return read.Events, err
}

var readers = map[string]func(*payload) []v1.Event{
	"issue": issueEvents, "merge_request": mergeRequestEvents, "note": noteEvents, "push": pushEvents, "pipeline": pipelineEvents,
}

// ReadPayload reports whether a payload is GitLab's, and reads it if so.
func ReadPayload(_ string, body []byte) (read forge.Payload, recognized bool, _ error) {
	var head struct {
		Kind string `json:"object_kind"`
	}
	if recognized = json.Unmarshal(body, &head) == nil && head.Kind != ""; readers[head.Kind] == nil {
		return read, recognized, nil
	}
	p, err := parse(body)
	if err != nil {
		return read, true, err
	}
	if !forge.IsRepository(p.Project.Path) {
		return read, true, fmt.Errorf("the payload of the event %s names no project", p.Kind)
	}
	if site, found := strings.CutSuffix(p.Project.Page, "/"+p.Project.Path); found {
		read.URL = site
	}
	// A run could publish what only some may read.
	if strings.HasPrefix(p.EventType, "confidential") || p.Object.Confidential || p.Object.Internal || p.Issue != nil && p.Issue.Confidential {
		return read, true, nil
	}
	read.Events = readers[p.Kind](p)
	text := string(body)
	for i := range read.Events {
		read.Events[i].Repository, read.Events[i].Payload = p.Project.Path, text
	}
	return read, true, nil
}

// about is an event about an issue or a merge request.
func (p *payload) about(subject *object, kind v1.EventType) v1.Event {
	event := v1.Event{Type: kind, Author: p.User.Username, Number: subject.IID, Title: subject.Title, Body: subject.Description, URL: p.Object.URL}
	if p.Kind == "merge_request" || subject == p.MergeRequest {
		event.PullRequest, event.Branch, event.Base, event.SHA = true, subject.Branch, subject.Base, subject.Head.ID
		// A fork that has been deleted has no id.
		event.Fork = subject.SourceProject == 0 || subject.SourceProject != subject.TargetProject
	}
	return event
}

// labelEvents has one for each label that is new. Those of a new issue have no hook of their own.
func labelEvents(p *payload) (events []v1.Event) {
	before, after := p.Changes.Labels.Previous, p.Changes.Labels.Current
	if p.Object.Action == "open" {
		before, after = nil, p.Labels
	}
	for _, label := range after {
		if !slices.Contains(before, label) {
			event := p.about(&p.Object, v1.EventIssueLabeled)
			event.Label = label.Title
			events = append(events, event)
		}
	}
	return events
}

func issueEvents(p *payload) (events []v1.Event) {
	if p.Object.Action == "open" {
		events = append(events, p.about(&p.Object, v1.EventIssueOpened))
	}
	return append(events, labelEvents(p)...)
}

func mergeRequestEvents(p *payload) (events []v1.Event) {
	if action := p.Object.Action; action == "open" || action == "reopen" || action == "update" && p.Object.OldRev != "" {
		events = append(events, p.about(&p.Object, v1.EventPullRequest))
	}
	return append(events, labelEvents(p)...)
}

// noteEvents makes a Review of each note on the diff. Complete joins those of one review.
func noteEvents(p *payload) []v1.Event {
	note, subject := p.Object, cmp.Or(p.MergeRequest, p.Issue)
	// Before GitLab told of edits, a note had no action.
	if subject == nil || note.System || note.Action != "create" && note.Action != "" {
		return nil
	}
	event := p.about(subject, v1.EventComment)
	event.Body, event.Time = note.Note, forge.EventTime(note.Created.Time)
	if event.PullRequest && note.Type == string(gl.DiffNote) {
		var position gl.NotePosition
		_ = json.Unmarshal(note.Position, &position)
		event.Type, event.Comments = v1.EventReview, []v1.LineComment{lineComment(&position, note.Note)}
	}
	return []v1.Event{event}
}

func lineComment(position *gl.NotePosition, body string) v1.LineComment {
	position = cmp.Or(position, &gl.NotePosition{})
	return v1.LineComment{Path: cmp.Or(position.NewPath, position.OldPath), Line: int32(position.NewLine), Body: body}
}

func pushEvents(p *payload) []v1.Event {
	branch, isBranch := strings.CutPrefix(p.Ref, "refs/heads/")
	if !isBranch || strings.Trim(p.After, "0") == "" {
		return nil
	}
	event := v1.Event{Type: v1.EventPush, Author: p.Pusher, Branch: branch, SHA: p.After, URL: p.Project.Page + "/-/commit/" + p.After}
	for _, commit := range p.Commits {
		if commit.ID == p.After {
			event.Title = commit.subject()
		}
	}
	return []v1.Event{event}
}

func (c commit) subject() string {
	first, _, _ := strings.Cut(c.Message, "\n")
	return strings.TrimSpace(first)
}

// pipelineEvents has one event however many jobs failed. The payload lists no status from outside
// GitLab's CI, so for one of those only Complete can tell the check and the author.
func pipelineEvents(p *payload) []v1.Event {
	pipeline := p.Object
	if pipeline.Status != "failed" || pipeline.Tag || pipeline.Source == "parent_pipeline" {
		return nil
	}
	event := v1.Event{Type: v1.EventCheckFailed, Title: p.Commit.subject(), Branch: pipeline.Ref}
	if p.MergeRequest != nil {
		event = p.about(p.MergeRequest, v1.EventCheckFailed)
	} else if strings.HasPrefix(pipeline.Ref, "refs/") {
		event.Branch, event.Fork = "", true
	}
	event.Author, event.Body, event.SHA, event.URL = "", "", pipeline.SHA, cmp.Or(pipeline.URL, p.Commit.URL)
	for _, job := range p.Builds {
		if job.Status == "failed" && !job.AllowFailure {
			event.Check, event.Author = job.Name, cmp.Or(job.User.Username, p.User.Username)
		}
	}
	return []v1.Event{event}
}
