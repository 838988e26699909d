package v1alpha1

import (
	"crypto/sha256"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Labels that tie runs to an issue or a pull request. Their values are those of Subject.Label.
const (
	// LabelSubject is on a run whose event is about an issue or a pull request.
	LabelSubject = "baton.dev/subject"
	// LabelOpened is on a run that has opened or updated a pull request through a Forge.
	LabelOpened = "baton.dev/opened"
)

// AnnotationCancelledBy names the person on a forge who cancelled a run, as ForgeUser does.
const AnnotationCancelledBy = "baton.dev/cancelled-by"

// EventType is what happened on a forge.
// +kubebuilder:validation:Enum=IssueOpened;IssueLabeled;PullRequest;Comment;Review;CheckFailed;Push
type EventType string

// The types of event.
const (
	EventIssueOpened  EventType = "IssueOpened"
	EventIssueLabeled EventType = "IssueLabeled"
	// EventPullRequest is a pull request that was opened, reopened or pushed to.
	EventPullRequest EventType = "PullRequest"
	EventComment     EventType = "Comment"
	EventReview      EventType = "Review"
	EventCheckFailed EventType = "CheckFailed"
	EventPush        EventType = "Push"
)

// Event is something that happened on a forge. Templates and conditions read it as event.
type Event struct {
	// type says what happened.
	Type EventType `json:"type"`
	// forge is the name of a Forge.
	// +kubebuilder:validation:MaxLength=253
	Forge string `json:"forge"`
	// repository is a path such as acme/app.
	// +kubebuilder:validation:MaxLength=512
	Repository string `json:"repository"`
	// number is that of the issue or the pull request, if there is one.
	// +optional
	Number int64 `json:"number,omitempty"`
	// pullRequest says that number is that of a pull request.
	// +optional
	PullRequest bool `json:"pullRequest,omitempty"`
	// title is that of the issue or the pull request, or else the subject of the commit.
	// +optional
	Title string `json:"title,omitempty"`
	// body is the text of the issue, the pull request, the comment or the review.
	// +optional
	Body string `json:"body,omitempty"`
	// author is the login of whoever caused the event.
	// +optional
	Author string `json:"author,omitempty"`
	// time is when a comment or a review was written, by the forge's clock.
	// +optional
	Time *metav1.Time `json:"time,omitempty"`
	// label is the one that was added.
	// +optional
	Label string `json:"label,omitempty"`
	// check is the name of the check that failed.
	// +optional
	Check string `json:"check,omitempty"`
	// branch is the head of the pull request, or the branch that was pushed to or checked.
	// +optional
	Branch string `json:"branch,omitempty"`
	// base is the branch that the pull request is to be merged into.
	// +optional
	Base string `json:"base,omitempty"`
	// sha is the commit of that branch that the event is about.
	// +optional
	SHA string `json:"sha,omitempty"`
	// fork says that the branch is in another repository. Such a run cannot push, and gets no Secret.
	// +optional
	Fork bool `json:"fork,omitempty"`
	// url is the page of the issue, the pull request, the comment, the check or the commit.
	// +optional
	URL string `json:"url,omitempty"`
	// comments are the line comments of a review.
	// +listType=atomic
	// +optional
	Comments []LineComment `json:"comments,omitempty"`
	// payload is the JSON that the forge sent. A trigger leaves out one of more than 256 KiB.
	// +optional
	Payload string `json:"payload,omitempty"`
}

// LineComment is a comment on one line of a pull request.
type LineComment struct {
	// path is that of the file.
	Path string `json:"path"`
	// line counts from 1, in the file as the pull request has it.
	// +optional
	Line int32 `json:"line,omitempty"`
	// body is the text.
	Body string `json:"body"`
}

// Subject is an issue or a pull request. GitLab numbers the two apart.
// +kubebuilder:object:generate=false
type Subject struct {
	Repository  string `json:"repository"`
	Number      int64  `json:"number"`
	PullRequest bool   `json:"pullRequest,omitempty"`
}

// Subject is what the event is about. Its number is zero if that is a commit alone.
func (e *Event) Subject() Subject {
	return Subject{Repository: e.Repository, Number: e.Number, PullRequest: e.PullRequest}
}

// Label stands for the subject on one Forge, in a label's value.
func (s Subject) Label(forge string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %t", forge, strings.ToLower(s.Repository), s.PullRequest))
	return fmt.Sprintf("%x-%d", sum[:12], s.Number)
}

// ForgeUserPrefix begins each ForgeUser. Only the operator may write such a name.
const ForgeUserPrefix = "forge:"

// ForgeUser is the name under which a person on a forge starts runs and decides.
func ForgeUser(forge, login string) string { return ForgeUserPrefix + forge + ":" + login }
