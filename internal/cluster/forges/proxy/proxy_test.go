package proxy_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/proxy"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/test/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

const (
	token     = "the-token-of-the-forge"
	fetchRefs = protocol.GitPath + "/info/refs?service=git-upload-pack"
	pushRefs  = protocol.GitPath + "/info/refs?service=git-receive-pack"
	fetchPath = protocol.GitPath + "/git-upload-pack"
	pushPath  = protocol.GitPath + "/git-receive-pack"
)

var none, some = strings.Repeat("0", 40), strings.Repeat("a", 40)

// fixture is a proxy, a push step for the branch fix, and a forge that echoes each request's body.
type fixture struct {
	*WithT
	forge.Client
	t       *testing.T
	handler http.Handler
	caller  runner.ForgeCaller
	// refusal is what the registry says.
	refusal error
	// answer replaces the echo.
	answer   http.HandlerFunc
	received atomic.Pointer[http.Request]
	comment  forge.Comment
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{WithT: NewWithT(t), t: t}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		f.received.Store(request)
		service := request.URL.RequestURI()
		w.Header().Set("Content-Type", "application/x-"+service[strings.LastIndex(service, "git-"):]+"-result")
		w.Header().Set("Set-Cookie", "session=1")
		if f.answer != nil {
			f.answer(w, request)
			return
		}
		body, _ := io.ReadAll(request.Body)
		_, _ = w.Write(body)
	}))
	t.Cleanup(site.Close)
	f.caller = runner.ForgeCaller{
		Namespace: "team", Kind: program.KindPush, Branch: "fix",
		Repository: &protocol.Repository{Forge: "git", Site: protocol.ForgeSite{URL: site.URL}, Path: "acme/app"},
		Event:      &v1.Event{Forge: "git", Repository: "acme/app", Number: 7, SHA: some},
	}
	f.handler = proxy.New(proxy.Config{
		Caller: func(*http.Request) (runner.ForgeCaller, error) { return f.caller, nil },
		Open: func(context.Context, string, string, string) (forges.Connection, error) {
			return forges.Connection{Client: f, Forge: &v1.Forge{Spec: v1.ForgeSpec{URL: site.URL + "/"}}}, f.refusal
		},
	})
	return f
}

func (*fixture) DefaultBranch(context.Context, string) (string, error) { return "main", nil }

func (*fixture) GitCredentials(context.Context, string) (user, password string, err error) {
	return "baton", token, nil
}

func (f *fixture) PutComment(_ context.Context, comment forge.Comment) (forge.Posted, error) {
	f.comment = comment
	return forge.Posted{}, nil
}

func (f *fixture) send(path, body string, headers ...string) *httptest.ResponseRecorder {
	method := http.MethodPost
	if strings.Contains(path, "?") {
		method = http.MethodGet
	}
	request, response := httptest.NewRequestWithContext(f.t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	f.received.Store(nil)
	f.handler.ServeHTTP(response, request)
	return response
}

func answered(status int, words string) OmegaMatcher {
	return And(HaveHTTPStatus(status), HaveHTTPBody(ContainSubstring(words)))
}

// commands is a receive-pack request.
func commands(lines ...string) (request string) {
	for _, line := range lines {
		request += fmt.Sprintf("%04x%s", len(line)+4, line)
	}
	return request + "0000PACK"
}

func create(ref string) string {
	return none + " " + some + " " + ref + "\x00 report-status agent=git/2"
}

func TestEachStepGetsOnlyWhatItNeeds(t *testing.T) {
	f := newFixture(t)
	requests := map[string]string{
		fetchRefs: "", fetchPath: "", pushRefs: "", pushPath: commands(create("refs/heads/fix")),
		protocol.CommentPath: `{"subject": {"repository": "acme/app", "number": 7}}`,
	}
	for kind, want := range map[program.Kind][]string{
		program.KindPrompt: {}, program.KindRun: {}, program.KindRestore: {}, program.KindCaches: {},
		program.KindClone:   {fetchRefs, fetchPath},
		program.KindReview:  {fetchRefs, fetchPath, pushRefs},
		program.KindPush:    {fetchRefs, fetchPath, pushRefs, pushPath},
		program.KindComment: {protocol.CommentPath},
	} {
		f.caller.Kind, f.refusal = kind, nil
		var served []string
		for path, body := range requests {
			if f.send(path, body).Code == http.StatusOK {
				served = append(served, path)
			}
		}
		f.Expect(served).To(ConsistOf(want), string(kind))

		f.refusal = forges.ErrNotGranted
		for _, path := range want {
			f.Expect(f.send(path, requests[path])).To(answered(http.StatusConflict, "no grant allows it"))
		}
	}
}

func TestRequestsThatNeverReachTheForge(t *testing.T) {
	good := create("refs/heads/fix")
	for name, c := range map[string]struct {
		path, body, want string
		change           func(*runner.ForgeCaller)
	}{
		"another branch":         {pushPath, commands(create("refs/heads/other")), "only to the branch fix", nil},
		"another case":           {pushPath, commands(create("refs/heads/Fix")), "only to the branch fix", nil},
		"a tag":                  {pushPath, commands(create("refs/tags/fix")), "only to the branch fix", nil},
		"a second command":       {pushPath, commands(good, create("refs/heads/main")), "only one branch", nil},
		"a deletion":             {pushPath, commands(some + " " + none + " refs/heads/fix"), "cannot delete", nil},
		"options":                {pushPath, commands(good + " push-options"), "cannot have options", nil},
		"a certificate":          {pushPath, commands("push-cert\x00 report-status", good), "certificate", nil},
		"two lines in one":       {pushPath, commands(good + "\n" + good), "malformed", nil},
		"a delimiter":            {pushPath, "0001" + commands(good), "not in git's protocol", nil},
		"half a command":         {pushPath, commands(good)[:30], "ends before", nil},
		"endless commands":       {pushPath, strings.Repeat("0034shallow "+some, 6000), "longer than", nil},
		"the dumb protocol":      {protocol.GitPath + "/info/refs?", "", "smart protocol", nil},
		"another's pull request": {protocol.PullRequestPath, `{"branch": "other"}`, "only for the branch fix", nil},
		"too much text":          {protocol.PullRequestPath, strings.Repeat(" ", protocol.MaxForgeRequest+1), "larger than", nil},
		"a fork's push":          {pushPath, commands(good), "fork cannot push", func(c *runner.ForgeCaller) { c.Event.Fork = true }},
		"a fork's pull request":  {protocol.PullRequestPath, `{"branch": "fix"}`, "fork cannot push", func(c *runner.ForgeCaller) { c.Event.Fork = true }},
		"a run without a Forge":  {fetchRefs, "", "not on a Forge", func(c *runner.ForgeCaller) { c.Repository = nil }},
		"a Forge that has moved": {fetchRefs, "", "no longer at", func(c *runner.ForgeCaller) { c.Repository.Site.URL += "/old" }},
		"another subject": {
			protocol.CommentPath, `{"subject": {"repository": "acme/app", "number": 8}}`, "only on number 7",
			func(c *runner.ForgeCaller) { c.Kind = program.KindComment },
		},
	} {
		f := newFixture(t)
		if c.change != nil {
			c.change(&f.caller)
		}
		f.Expect(f.send(c.path, c.body)).To(answered(http.StatusConflict, c.want), name)
		f.Expect(f.received.Load()).To(BeNil(), name)
	}
}

func TestNoSpellingOfTheDefaultBranchIsPushedTo(t *testing.T) {
	f := newFixture(t)
	for _, f.caller.Branch = range []string{"main", "MAIN", "HEAD", "head", "refs/heads/main", "heads/main", "origin/main", "tags/v1", ""} {
		f.Expect(f.send(pushPath, commands(create("refs/heads/"+f.caller.Branch)))).To(HaveHTTPStatus(http.StatusConflict), f.caller.Branch)
	}
}

func TestTheForgeGetsWhatWasChecked(t *testing.T) {
	f := newFixture(t)
	push := commands("shallow "+some, create("refs/heads/fix"))
	response := f.send(pushPath, push, "Authorization", "Bearer secret", "Sudo", "admin", "Cookie", "a=b", "Git-Protocol", "version=2")
	f.Expect(response).To(HaveHTTPBody(push))
	f.Expect(response.Header()).To(HaveLen(1))
	received := f.received.Load()
	_, password, _ := received.BasicAuth()
	f.Expect(password).To(Equal(token))
	f.Expect(received.URL.Path).To(Equal("/acme/app.git/git-receive-pack"))
	f.Expect(received.Header).To(And(HaveKey("Git-Protocol"), Not(HaveKey("Sudo")), Not(HaveKey("Cookie"))))

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, push)
	f.Expect(packer.Close()).To(Succeed())
	f.Expect(f.send(pushPath, packed.String(), "Content-Encoding", "gzip")).To(HaveHTTPBody(push))
	f.Expect(f.received.Load().Header).NotTo(HaveKey("Content-Encoding"))
	f.Expect(f.send(pushPath, "0000"+commands(create("refs/heads/main")))).To(HaveHTTPBody("0000"))
	f.Expect(f.send(protocol.GitPath+"/info/lfs/objects/batch", "{}")).To(HaveHTTPStatus(http.StatusNotFound))
}

func TestNoDamagedPushNamesAnotherRef(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		push := []byte(commands("shallow "+some, create("refs/heads/fix")))
		for range rapid.IntRange(0, 2).Draw(t, "changes") {
			push[rapid.IntRange(0, len(push)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		switch response := f.send(pushPath, string(push)); {
		case response.Code == http.StatusConflict, response.Body.String() == "0000":
		case response.Body.String() != string(push) || !bytes.Contains(push, []byte(" refs/heads/fix\x00")):
			t.Fatalf("%q gave %d %q", push, response.Code, response.Body)
		}
	})
}

func TestAForgesRefusalIsExplained(t *testing.T) {
	f := newFixture(t)
	for status, want := range map[int]OmegaMatcher{
		http.StatusOK:                 answered(http.StatusConflict, "an answer that is not git's"),
		http.StatusMovedPermanently:   answered(http.StatusConflict, "acme/app has moved to /acme/new.git, and a grant follows no redirect"),
		http.StatusUnauthorized:       answered(http.StatusConflict, "does not take the credentials of Forge git (401 Unauthorized: no [redacted])"),
		http.StatusForbidden:          answered(http.StatusConflict, "may not push to acme/app"),
		http.StatusNotFound:           answered(http.StatusConflict, "acme/app does not exist"),
		http.StatusServiceUnavailable: answered(http.StatusBadGateway, "has failed"),
	} {
		f.answer = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/acme/new.git/info/refs?service=git-receive-pack")
			http.Error(w, "no "+token, status)
		}
		f.Expect(f.send(pushRefs, "")).To(want)
		f.Expect(f.received.Load().URL.Path).To(HavePrefix("/acme/app.git/"))
	}
}

func TestATransferStreamsAndEndsWithItsAttempt(t *testing.T) {
	f, revoked := newFixture(t), make(chan struct{})
	f.caller.Revoked = revoked
	f.answer = func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprint(w, "0000")
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	}
	operator := httptest.NewServer(f.handler)
	defer operator.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, operator.URL+fetchRefs, nil)
	f.Expect(err).NotTo(HaveOccurred())
	response, err := operator.Client().Do(request)
	f.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	f.Expect(io.ReadFull(response.Body, make([]byte, 4))).To(Equal(4))
	close(revoked)
	_, err = io.ReadAll(response.Body)
	f.Expect(errors.Is(err, io.ErrUnexpectedEOF)).To(BeTrue())
}

func TestAStepEditsOnlyTheCommentsOfItsNamespace(t *testing.T) {
	f := newFixture(t)
	f.caller.Kind = program.KindComment
	f.send(protocol.CommentPath, `{"subject": {"repository": "acme/app", "number": 7}, "key": "k", "id": 5, "sha": "other", "body": "Hello"}`)
	f.Expect(f.comment).To(Equal(forge.Comment{Subject: f.caller.Event.Subject(), Key: "step.team.k", Body: "Hello", SHA: some}))
}
