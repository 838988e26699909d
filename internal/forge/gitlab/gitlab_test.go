package gitlab

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aymanbagabas/go-udiff"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// answers is an API that has a body for the last part of each path.
type answers func(name string) string

func (a answers) RoundTrip(request *http.Request) (*http.Response, error) {
	header := http.Header{"Date": {time.Now().UTC().Format(http.TimeFormat)}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Request: request, Body: io.NopCloser(strings.NewReader(a(path.Base(request.URL.Path))))}, nil
}

func read(kind, fields string) ([]v1.Event, error) {
	return Hooks{}.Events(nil, []byte(`{"object_kind": "`+kind+`", "project": {"path_with_namespace": "acme/app"}, "user": {"username": "me"}, `+fields+"}"))
}

func complete(t *testing.T, kind, fields string, a answers) (v1.Event, error) {
	events, err := read(kind, fields)
	NewWithT(t).Expect(events, err).To(HaveLen(1))
	api, _ := New(forge.Config{URL: "https://gitlab.com", Token: "t0ken", HTTP: &http.Client{Transport: a}})
	err = api.Complete(t.Context(), &events[0])
	return events[0], err
}

func TestASigningToken(t *testing.T) {
	// This is the example of Standard Webhooks.
	const secret, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`
	header := http.Header{
		"Webhook-Id": {"msg_p5jXN8AQM9LWM0D4loKWxJek"}, "Webhook-Timestamp": {"1614265330"},
		"Webhook-Signature": {"v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
	}
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(Hooks{}.Verify(header, []byte(body), secret)).To(MatchError(forge.ErrSignature), "it is from the future")
		time.Sleep(time.Until(time.Unix(1614265330, 0)))
		g.Expect(Hooks{}.Verify(header, []byte(body), secret)).To(Succeed())
		g.Expect(Hooks{}.Verify(header, []byte(body+" "), secret)).To(MatchError(forge.ErrSignature))
		g.Expect(Hooks{}.Verify(header, []byte(body), "whsec_b3RoZXI=")).To(MatchError(forge.ErrSignature))
		time.Sleep(maxAge + time.Second)
		g.Expect(Hooks{}.Verify(header, []byte(body), secret)).To(MatchError(forge.ErrSignature), "it is too old")
	})
}

func TestWhatIsNoEvent(t *testing.T) {
	for _, c := range [][2]string{
		{"wiki_page", `"object_attributes": {"action": "create"}`},
		{"issue", `"object_attributes": {"action": "open", "confidential": true}, "labels": [{"title": "a"}]`},
		{"issue", `"object_attributes": {"action": "close"}, "labels": [{"title": "a"}]`},
		{"issue", `"object_attributes": {"action": "update"}, "changes": {"labels": {"previous": [{"title": "a"}, {"title": "b"}], "current": [{"title": "b"}]}}`},
		{"merge_request", `"object_attributes": {"action": "update"}`},
		{"merge_request", `"object_attributes": {"action": "approved"}`},
		{"note", `"object_attributes": {"system": true}, "issue": {}`},
		{"note", `"object_attributes": {"internal": true}, "merge_request": {}`},
		{"note", `"event_type": "confidential_note", "issue": {}`},
		{"note", `"issue": {"confidential": true}`},
		{"note", `"commit": {"id": "a"}`},
		{"pipeline", `"object_attributes": {"status": "canceled"}`},
		{"pipeline", `"object_attributes": {"status": "failed", "tag": true}`},
		{"pipeline", `"object_attributes": {"status": "failed", "source": "parent_pipeline"}`},
	} {
		NewWithT(t).Expect(read(c[0], c[1])).To(BeEmpty(), "%s", c)
	}
}

func TestADeletedForkIsAFork(t *testing.T) {
	events, err := read("merge_request", `"object_attributes": {"action": "reopen", "source_project_id": null, "source": null, "target_project_id": 1}`)
	NewWithT(t).Expect(events, err).To(ConsistOf(HaveField("Fork", true)))
}

func TestAReviewThatIsStillBeingPublished(t *testing.T) {
	const first = `"object_attributes": {"id": 1, "type": "DiffNote", "note": "one"}, "merge_request": {"source_project_id": 1, "target_project_id": 1}`
	for next, c := range map[string]struct {
		err  error
		body string
	}{
		`"type": "DiffNote", "author": {"username": "me"}`:       {forge.ErrRedundant, "one"},
		`"type": null, "author": {"username": "me"}`:             {nil, "two"},
		`"type": "DiscussionNote", "author": {"username": "me"}`: {nil, "one"},
		`"system": true, "author": {"username": "me"}`:           {nil, "one"},
		`"type": null, "author": {"username": "stranger"}`:       {nil, "one"},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			event, err := complete(t, "note", first, func(string) string {
				notes := fmt.Sprintf(`{"id": 1, "body": "one", "created_at": %q, "type": "DiffNote", "author": {"username": "me"}}`, start.Format(time.RFC3339))
				if later := start.Add(2 * time.Second); time.Now().After(later) {
					notes = fmt.Sprintf(`{"id": 2, "body": "two", "created_at": %q, %s}, %s`, later.Format(time.RFC3339), next, notes)
				}
				return "[" + notes + "]"
			})
			NewWithT(t).Expect([]any{err, event.Body}).To(Equal([]any{c.err, c.body}), next)
		})
	}
}

func TestACommentOnAForkIsOfTheVersionBeforeIt(t *testing.T) {
	versions := func(name string) string {
		return map[string]string{"notes": "[]", "versions": `[
			{"head_commit_sha": "later", "created_at": "2026-01-01T00:00:30.100Z"}, {"head_commit_sha": "seen", "created_at": "2026-01-01T00:00:10Z"}]`}[name]
	}
	note := func(at string) string {
		return `"object_attributes": {"created_at": "` + at + `"}, "merge_request": {"last_commit": {"id": "later"}}`
	}
	for _, at := range []string{"2026-01-01 00:00:30 UTC", "2026-01-01 01:00:30 +0100", "2026-01-01T00:00:30.050Z"} {
		NewWithT(t).Expect(complete(t, "note", note(at), versions)).To(HaveField("SHA", "seen"), at)
	}
	_, err := complete(t, "note", note("some time"), versions)
	NewWithT(t).Expect(err).To(MatchError(forge.ErrMoved))
}

func TestAMergedResultsPipelineIsOfTheHead(t *testing.T) {
	const pipeline = `"object_attributes": {"status": "failed", "sha": "merged"}, "merge_request": {"iid": 5}, "builds": [{"name": "test", "status": "failed"}]`
	event, err := complete(t, "pipeline", pipeline, func(name string) string {
		return map[string]string{
			"user":           `{"username": "baton"}`,
			"statuses":       `[{"name": "flaky", "status": "failed", "allow_failure": true, "ref": "refs/merge-requests/5/merge"}, {"name": "test", "status": "failed", "author": {"username": "me"}}]`,
			"merged":         `{"parent_ids": ["base", "head"]}`,
			"merge_requests": `[{"iid": 5, "state": "opened", "sha": "head"}]`,
		}[name]
	})
	NewWithT(t).Expect(event, err).To(And(HaveField("SHA", "head"), HaveField("Check", "test"), HaveField("Author", "me")))
}

func TestOldLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		// Each line's text is its old number, or a negative one if it is new.
		var before, after strings.Builder
		var want []int64
		add := func(text int) {
			fmt.Fprintln(&after, text)
			want = append(want, int64(max(text, 0)))
		}
		for line := 1; line <= 40; line++ {
			if random.IntN(15) == 0 {
				add(-line)
			}
			if fmt.Fprintln(&before, line); random.IntN(15) > 0 {
				add(line)
			}
		}
		_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before.String(), after.String()), "+++ b\n")
		for i, old := range want {
			if got := oldLine(hunks, int64(i+1)); got != old {
				t.Fatalf("line %d was %d, and not %d, before\n%s", i+1, old, got, hunks)
			}
		}
	}
}
