package github_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/github"
)

const repository = `"repository": {"full_name": "acme/app"}`

// answers is an API that has a status and a body for each path.
type answers func(path string) (int, string)

func (a answers) RoundTrip(request *http.Request) (*http.Response, error) {
	status, body := a(request.URL.Path)
	return &http.Response{StatusCode: status, Request: request, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func newAPI(t *testing.T, config forge.Config, a answers) forge.API {
	config.URL, config.HTTP = "https://github.com", &http.Client{Transport: a}
	api, err := github.New(config)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return api
}

func read(name, fields string) ([]v1.Event, error) {
	return github.Hooks{}.Events(http.Header{"X-Github-Event": {name}}, []byte("{"+repository+", "+fields+"}"))
}

func TestVerify(t *testing.T) {
	// This is the example in GitHub's documentation.
	const secret, body, signature = "It's a Secret to Everybody", "Hello, World!", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	g, signed := NewWithT(t), http.Header{"X-Hub-Signature-256": {signature}}
	g.Expect(github.Hooks{}.Verify(signed, []byte(body), secret)).To(Succeed())
	g.Expect(github.Hooks{}.Verify(signed, []byte(body+" "), secret)).To(MatchError(forge.ErrSignature))
	weak := []string{"sha1=01dc10d0c83e72ed246219cdd91669667fe2ca59"}
	g.Expect(github.Hooks{}.Verify(http.Header{"X-Hub-Signature": weak, "X-Hub-Signature-256": weak}, []byte(body), secret)).To(MatchError(forge.ErrSignature))
}

func TestWhatIsNoEvent(t *testing.T) {
	for _, c := range [][2]string{
		{"ping", `"zen": "Keep it simple."`},
		{"issues", `"action": "edited"`}, {"issues", `"action": "unlabeled", "label": {"name": "a"}`}, {"issues", `"action": "reopened"`},
		{"issue_comment", `"action": "edited"`}, {"issue_comment", `"action": "deleted"`},
		{"pull_request", `"action": "closed"`}, {"pull_request_review", `"action": "edited"`}, {"pull_request_review", `"action": "dismissed"`},
		{"workflow_run", `"action": "completed", "workflow_run": {"conclusion": "cancelled"}`},
		{"check_run", `"action": "rerequested", "check_run": {"conclusion": "failure"}`},
		{"status", `"state": "pending"`},
	} {
		NewWithT(t).Expect(read(c[0], c[1])).To(BeEmpty(), "%s", c)
	}
}

func TestAPayloadWithoutItsParts(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{"issues", "issue_comment", "pull_request", "pull_request_review", "push", "workflow_run", "check_run", "status"} {
		for _, action := range []string{"opened", "labeled", "created", "submitted", "completed"} {
			g.Expect(read(name, `"action": "`+action+`", "state": "failure", "branches": [null]`)).Error().NotTo(HaveOccurred())
		}
	}
	g.Expect(github.Hooks{}.Events(http.Header{"X-Github-Event": {"issues"}}, []byte(`{"action": "opened"}`))).Error().To(MatchError(ContainSubstring("names no repository")))
}

func TestAForm(t *testing.T) {
	body := `{` + repository + `, "action": "opened", "issue": {"title": "a & b + c"}}`
	events, err := github.Hooks{}.Events(http.Header{"X-Github-Event": {"issues"}}, []byte(url.Values{"payload": {body}}.Encode()))
	NewWithT(t).Expect(events, err).To(ConsistOf(And(HaveField("Title", "a & b + c"), HaveField("Payload", body))))
}

func TestADeletedForkIsAFork(t *testing.T) {
	payload, _, err := github.ReadPayload("pull_request_target", []byte(`{`+repository+`, "action": "reopened", "pull_request": {"head": {"repo": null}}}`))
	NewWithT(t).Expect(payload.Events, err).To(ConsistOf(HaveField("Fork", true)))
}

func TestAReviewOfAForkIsOfTheCommitThatWasOpen(t *testing.T) {
	for head, want := range map[string]string{"me/app": "seen", "Acme/App": "latest"} {
		fields := `"action": "submitted", "review": {"commit_id": "seen"}, "pull_request": {"head": {"sha": "latest", "repo": {"full_name": "` + head + `"}}}`
		NewWithT(t).Expect(read("pull_request_review", fields)).To(ConsistOf(HaveField("SHA", want)))
	}
}

func TestACommentAfterWhichTheHeadMayHaveMoved(t *testing.T) {
	at := func(second int) string { return fmt.Sprintf(`"2026-01-01T00:00:%02dZ"`, second) }
	pushed := func(name string, second int) string {
		return `{"head": {"repo": {"full_name": "` + name + `", "pushed_at": ` + at(second) + `}}}`
	}
	for pull, want := range map[string]OmegaMatcher{
		pushed("me/app", 29): Succeed(), pushed("me/app", 30): MatchError(forge.ErrMoved), pushed("acme/app", 31): Succeed(),
		`{"head": {"repo": null}, "updated_at": ` + at(30) + `}`: Succeed(),
		`{"head": {"repo": null}, "updated_at": ` + at(31) + `}`: MatchError(forge.ErrMoved),
		`{"head": {"repo": {"full_name": "me/app"}}}`:            MatchError(forge.ErrMoved),
	} {
		api := newAPI(t, forge.Config{Token: "t0ken"}, func(string) (int, string) { return http.StatusOK, pull })
		event := v1.Event{Type: v1.EventComment, Repository: "acme/app", Number: 1, PullRequest: true, Payload: `{"comment": {"created_at": ` + at(30) + `}}`}
		NewWithT(t).Expect(api.Complete(t.Context(), &event)).To(want, pull)
	}
}

func TestAFailedRunOfATagHasNoBranch(t *testing.T) {
	events, _ := read("workflow_run", `"action": "completed", "workflow_run": {"conclusion": "failure", "event": "push", "head_branch": "v1", "head_repository": {"full_name": "acme/app"}}`)
	api := newAPI(t, forge.Config{Token: "t0ken"}, func(path string) (int, string) {
		return http.StatusOK, map[string]string{"/user": `{"login": "baton"}`, "/repos/acme/app/activity": "[]"}[path]
	})
	NewWithT(t).Expect(api.Complete(t.Context(), &events[0])).To(Succeed())
	NewWithT(t).Expect(events[0].Branch).To(BeEmpty())
}

func TestAnInstallationTokenIsRenewedInTimeAndKeptOutOfErrors(t *testing.T) {
	key, _ := rsa.GenerateKey(rand.Reader, 1024)
	config := forge.Config{AppID: 1, AppKey: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})}
	synctest.Test(t, func(t *testing.T) {
		g, made := NewWithT(t), 0
		api := newAPI(t, config, func(path string) (int, string) {
			switch path {
			case "/repos/acme/app/installation":
				return http.StatusOK, `{"id": 7}`
			case "/app/installations/7/access_tokens":
				made++
				return http.StatusCreated, fmt.Sprintf(`{"token": "ghs_%d", "expires_at": %q}`, made, time.Now().Add(time.Hour).Format(time.RFC3339))
			}
			return http.StatusForbidden, fmt.Sprintf(`{"message": "ghs_%d may not"}`, made)
		})
		for _, want := range []string{"ghs_1", "ghs_1", "ghs_2", "ghs_2", "ghs_3"} {
			_, token, err := api.GitCredentials(t.Context(), "acme/app")
			g.Expect(token, err).To(Equal(want))
			time.Sleep(28 * time.Minute)
		}
		g.Expect(api.DefaultBranch(t.Context(), "acme/app")).Error().To(MatchError(ContainSubstring("[redacted] may not")))
	})
}
