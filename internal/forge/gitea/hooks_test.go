package gitea_test

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/gitea"
)

// These are what the tests' server cannot send. They follow the types of Gitea and of Forgejo.
func TestWrittenPayloads(t *testing.T) {
	const (
		repository = `"repository": {"full_name": "acme/app", "html_url": "https://example.com/git/acme/app", "stars_count": 0}`
		from       = `{"sender": {"id": 1, "login": "maintainer"}, ` + repository + `, `
		run        = `"workflow_run": {"path": "test.yml@refs/heads/main", "head_sha": "abc", "display_title": "Fix", "html_url": "page", "conclusion": `
	)
	failed := v1.Event{Type: v1.EventCheckFailed, Check: "test.yml", SHA: "abc", Title: "Fix", URL: "page"}
	for body, want := range map[string][]v1.Event{
		from + `"action": "completed", ` + run + `"failure"}}`:   {failed},
		from + `"action": "completed", ` + run + `"cancelled"}}`: nil,
		`{"action": "failure", "run": {` + repository + `, "workflow_id": "test.yml", "commit_sha": "abc", "title": "Fix", "html_url": "page",
			"trigger_user": {"login": "maintainer"}}}`: {failed},
		`{"sender": {"id": -2}, ` + repository + `, "state": "failure", "sha": "abc"}`: nil,
		from + `"ref": "refs/heads/old", "after": "0000000000"}`:                       nil,
		from + `"action": "opened", "pull_request": {"head": null}}`:                   nil,
		from + `"action": "created", "issue": {"number": 1, "pull_request": {}}, "comment": {"body": "/fix"}}`: {
			{Type: v1.EventComment, Number: 1, PullRequest: true, Body: "/fix"},
		},
	} {
		for i := range want {
			want[i].Repository, want[i].Author, want[i].Payload = "acme/app", "maintainer", body
		}
		payload, recognized, err := gitea.ReadPayload("", []byte(body))
		NewWithT(t).Expect(recognized, err).To(BeTrue())
		NewWithT(t).Expect(payload).To(Equal(forge.Payload{URL: "https://example.com/git", Events: want}))
	}
}

func TestForgejoSignature(t *testing.T) {
	// This is test case 2 of RFC 4231.
	header := http.Header{"X-Forgejo-Signature": {"5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"}}
	NewWithT(t).Expect(gitea.Hooks{}.Verify(header, []byte("what do ya want for nothing?"), "Jefe")).To(Succeed())
	NewWithT(t).Expect(gitea.Hooks{}.Verify(header, []byte("what do ya want for nothing!"), "Jefe")).To(MatchError(forge.ErrSignature))
}
