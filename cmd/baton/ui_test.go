package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"baton.dev/baton/internal/spend/scripted"
)

// pages is a running `baton ui`.
type pages struct {
	*process
	url, token string
}

func (f *fixture) servePages() *pages {
	f.Helper()
	p := f.command("ui")
	printed := p.watch()
	printed.await("\n")
	url, token, _ := strings.Cut(strings.TrimSpace(printed.seen), "#token=")
	return &pages{process: p, url: url + "api/", token: token}
}

// request gives the body of a reply, which must be a good one.
func (p *pages) request(method, path, body string) io.Reader {
	f := p.fixture
	f.Helper()
	request, err := http.NewRequestWithContext(f.Context(), method, p.url+path, strings.NewReader(body))
	f.must(err)
	request.Header.Set("Authorization", "Bearer "+p.token)
	reply, err := http.DefaultClient.Do(request)
	f.must(err)
	f.Cleanup(func() { _ = reply.Body.Close() })
	if reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(reply.Body)
		f.Fatalf("%s %s: %s: %s", method, path, reply.Status, text)
	}
	return reply.Body
}

func (p *pages) get(path string) string {
	p.fixture.Helper()
	text, err := io.ReadAll(p.request(http.MethodGet, path, ""))
	p.fixture.must(err)
	return string(text)
}

func (p *pages) act(run, action, body string) {
	p.fixture.Helper()
	p.request(http.MethodPost, "run/-/"+run+"/"+action, body)
}

func (p *pages) list() *stream {
	p.fixture.Helper()
	return &stream{fixture: p.fixture, from: p.request(http.MethodGet, "runs", "")}
}

func (p *pages) events(run string) *stream {
	p.fixture.Helper()
	return &stream{fixture: p.fixture, from: p.request(http.MethodGet, "run/-/"+run+"/events", "")}
}

func (p *pages) interrupt() *process {
	p.fixture.Helper()
	p.fixture.must(p.Process.Signal(os.Interrupt))
	return p.exits(0)
}

// cut interrupts the pages while model calls are in flight, and then again.
func (p *pages) cut() *process {
	p.fixture.Helper()
	// Two of the same signal may arrive as one.
	p.fixture.must(p.Process.Signal(syscall.SIGTERM))
	return p.interrupt()
}

// slowModel holds each call until its caller gives up, as long as answers is not set.
type slowModel struct {
	called  chan struct{}
	answers atomic.Bool
}

func (f *fixture) serveSlowModel() *slowModel {
	script, _ := scripted.Parse([]byte(echo))
	model := &slowModel{called: make(chan struct{}, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if model.answers.Load() {
			script.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a closed connection.
		model.called <- struct{}{}
		<-r.Context().Done()
	}))
	f.Cleanup(server.Close)
	f.write("config.yaml", fmt.Sprintf(pricedConfig, server.URL))
	f.env = append(f.env, "ACME_KEY=s3cret")
	return model
}

const slowCopies = 4

var gatedCalls = flow(fmt.Sprintf(`
steps:
- {name: gate, approval: {}, run: "true"}
- {name: ask, forEach: {items: "lists.range(%d)"}, model: fast, prompt: hello}`, slowCopies))

func (m *slowModel) awaitCalls() {
	for range slowCopies {
		<-m.called
	}
}

func TestThePagesCanBeInterruptedDuringModelCallsAgainAndAgain(t *testing.T) {
	f := newFixture(t, "flow.yaml", gatedCalls)
	model := f.serveSlowModel()
	f.baton(3, "run", "flow.yaml", "--config", "config.yaml")

	action, body := "decide", `{"wait": 1, "action": "Approve"}`
	for range 6 { // That is more often than a lost attempt is repeated.
		pages := f.servePages()
		pages.act(f.run(), action, body)
		model.awaitCalls()
		pages.cut().says("Go on with: baton resume " + f.run())
		f.baton(0, "get").prints("Waiting", "interrupted")
		action, body = "resume", "{}"
	}
	model.answers.Store(true)
	f.baton(0, "resume", f.run())
}

func TestASuspendedRunStaysSuspendedWhenThePagesStop(t *testing.T) {
	f := newFixture(t, "flow.yaml", gatedCalls)
	model := f.serveSlowModel()
	f.baton(3, "run", "flow.yaml", "--config", "config.yaml")
	pages := f.servePages()
	pages.act(f.run(), "decide", `{"wait": 1, "action": "Approve"}`)
	model.awaitCalls()

	pages.act(f.run(), "suspend", "{}")
	pages.cut()
	f.baton(0, "get", f.run(), "-o", "yaml").prints("message: 'suspended; go on with", "phase: Waiting", "reason: Suspended", "hold:", "reason: Suspended")

	model.answers.Store(true)
	f.baton(0, "resume", f.run())
}

func TestAPageIsToldWhenItsRunIsDeleted(t *testing.T) {
	f := newFixture(t, "flow.yaml", gated)
	f.baton(3, "run", "flow.yaml")
	name, pages := f.run(), f.servePages()
	events := pages.events(name)
	events.await(`"phase":"Succeeded","try":1`)

	f.baton(0, "delete", name, "--force")
	events.await(`{"error":"the run ` + name + ` was deleted","gone":true}`)
	pages.interrupt()
}
