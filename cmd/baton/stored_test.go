package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/scripted"
	"baton.dev/baton/test/stored"
)

const storedConfig = `
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: stored}
spec: {protocol: OpenAI, baseURL: %s/v1, models: [{id: small, maxOutputTokens: 1000, price: {input: 1, output: 2}}]}
---
apiVersion: baton.dev/v1alpha1
kind: SpendQuota
metadata: {name: stored}
spec: {usd: 5, period: Month, concurrentRuns: 1}`

// restore puts a version's state in place, and returns the names of its runs by their phases.
func (d *desk) restore(version stored.Version) (local.Host, map[v1.Phase]string) {
	d.Helper()
	files, err := version.Files("local", time.Now())
	d.must(err)
	host := local.Host{Dir: filepath.Join(d.state, "baton", "runs")}
	state := &desk{T: d.T, dir: host.Dir}
	for name, text := range files {
		state.write(name, strings.ReplaceAll(text, `"/stored`, `"`+d.dir))
	}
	names, err := host.Names()
	d.must(err)
	runs := map[v1.Phase]string{}
	for _, name := range names {
		run, err := host.Open(name)
		d.must(err)
		runs[run.Object().Status.Phase] = name
	}
	return host, runs
}

// serveStoredModel returns the requests that the model gets.
func (d *desk) serveStoredModel() chan string {
	model, _ := scripted.Parse([]byte(`default: {echo: true, usage: {input: 1000, output: 100}}`))
	requests := make(chan string, 2*stored.Calls)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- string(body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		model.ServeHTTP(w, r)
	}))
	d.Cleanup(server.Close)
	d.write("config.yaml", fmt.Sprintf(storedConfig, server.URL))
	return requests
}

func TestTheStateOfEachVersionGoesOnAndPaysForNothingAgain(t *testing.T) {
	for _, version := range stored.Versions() {
		t.Run(string(version), func(t *testing.T) {
			d := newDesk(t)
			host, runs := d.restore(version)
			requests := d.serveStoredModel()

			d.baton(0, "approve", runs[v1.PhaseWaiting], "--format", "text").printsExactly(stored.Output + "\n")
			d.baton(0, "output", runs[v1.PhaseSucceeded]).printsExactly(stored.Output + "\n")
			d.baton(0, "resume", runs[v1.PhaseSucceeded], "--from", "summary", "--format", "text").printsExactly(stored.Output + "\n")

			if len(requests) != stored.CallsLeft+1 {
				t.Fatalf("the model got %d calls, want %d", len(requests), stored.CallsLeft+1)
			}
			d.inOrder(<-requests, "check draft b")
			d.inOrder(<-requests, stored.Opening, "sum up")
			d.inOrder(<-requests, stored.Opening, "sum up")
			quotas, err := host.QuotaBooks(local.Setup{Config: filepath.Join(d.dir, "config.yaml")})
			d.must(err)
			d.equal(fmt.Sprint(quotas[0].Status.Spent.Tokens), fmt.Sprint((2*stored.Calls+1)*stored.TokensPerCall))
		})
	}
}
