package gitlab

import (
	"encoding/json"
	"fmt"
	"time"
)

// payload has the fields that Baton reads, of all kinds of hook. The library's types differ for each
// kind, and refuse payloads of some versions of GitLab for fields that do not matter here.
type payload struct {
	Kind      string `json:"object_kind"`
	EventType string `json:"event_type"`
	User      user
	Project   struct {
		Path string `json:"path_with_namespace"`
		Page string `json:"web_url"`
	}
	Object  object `json:"object_attributes"`
	Labels  []label
	Changes struct {
		Labels struct{ Previous, Current []label }
	}

	// These are what a note or a pipeline belongs to.
	Issue        *object
	MergeRequest *object `json:"merge_request"`

	// These are of a push.
	Ref, After string
	Pusher     string `json:"user_username"`
	Commits    []commit

	// These are of a pipeline.
	Commit commit
	Builds []struct {
		Name, Status string
		AllowFailure bool `json:"allow_failure"`
		User         user
	}
}

// object is an issue, a merge request, a note or a pipeline.
type object struct {
	ID, IID                         int64
	Action, Title, Description, URL string
	Confidential                    bool

	Branch        string `json:"source_branch"`
	Base          string `json:"target_branch"`
	SourceProject int64  `json:"source_project_id"`
	TargetProject int64  `json:"target_project_id"`
	Head          commit `json:"last_commit"`
	// OldRev is set if an update is a push.
	OldRev string

	Note, Type       string
	System, Internal bool
	Created          timestamp `json:"created_at"`
	// Position is a place in the diff for a note, and was a number for the others.
	Position json.RawMessage

	Ref, SHA, Status string
	Tag              bool
	Finished         timestamp `json:"finished_at"`
	// Source is a word for a pipeline, and a project for a merge request.
	Source any
}

type (
	user   struct{ Username string }
	label  struct{ Title string }
	commit struct{ ID, Message, URL string }
)

// timestamp is a time in any of the forms that hooks have, or else zero.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(text []byte) error {
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 UTC", "2006-01-02 15:04:05 -0700"} {
		if parsed, err := time.Parse(`"`+layout+`"`, string(text)); err == nil {
			t.Time = parsed
		}
	}
	return nil
}

func parse(body []byte) (*payload, error) {
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return nil, fmt.Errorf("reading the payload: %w", err)
	}
	return &p, nil
}
