package ui

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// oneRecord is a Client with one run, which has one record under every name.
type oneRecord struct {
	Client
	client.Run
	records.Store
	data []byte
}

func (o oneRecord) Open(context.Context, string, string) (client.Run, error) { return o, nil }
func (o oneRecord) Object() *v1.WorkflowRun                                  { return &v1.WorkflowRun{} }
func (o oneRecord) Records() records.Store                                   { return o }
func (o oneRecord) Get(context.Context, v1.Ref) ([]byte, error)              { return o.data, nil }

func ask(t *testing.T, output, path, host string, header http.Header) *httptest.ResponseRecorder {
	t.Helper()
	record, err := records.Encode(&records.Record{Attempt: &records.Attempt{ID: 1, Result: protocol.Result{Output: output}}})
	if err != nil {
		t.Fatal(err)
	}
	request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Host, request.Header = cmp.Or(host, "127.0.0.1:7000"), header
	Handler(Config{Client: oneRecord{data: record.Data}, Token: "secret"}).ServeHTTP(reply, request)
	return reply
}

func withToken() http.Header { return http.Header{"Authorization": {"Bearer secret"}} }

func TestWhoIsAnswered(t *testing.T) {
	const data = "/api/run/-/a/results/1"
	from := func(origin string) http.Header {
		return http.Header{"Authorization": {"Bearer secret"}, "Origin": {origin}}
	}
	for name, c := range map[string]struct {
		path, host string
		header     http.Header
		want       int
	}{
		"the page itself":               {path: "/", want: http.StatusOK},
		"data with the token":           {path: data, header: withToken(), want: http.StatusOK},
		"through a tunnel":              {path: data, host: "localhost:9000", header: from("http://localhost:9000"), want: http.StatusOK},
		"no token":                      {path: data, want: http.StatusUnauthorized},
		"another token":                 {path: data, header: http.Header{"Authorization": {"Bearer secre"}}, want: http.StatusUnauthorized},
		"another host name":             {path: data, host: "localhost.example:7000", header: withToken(), want: http.StatusForbidden},
		"another host name, for a file": {path: "/", host: "site.example", want: http.StatusForbidden},
		"a page on another port":        {path: data, header: from("http://127.0.0.1:7001"), want: http.StatusForbidden},
		"a page without an origin":      {path: data, header: from("null"), want: http.StatusForbidden},
		"a path for a record":           {path: "/api/run/-/a/results/1%2F..%2F2", header: withToken(), want: http.StatusBadRequest},
		"a path for a review":           {path: "/api/run/-/a/diff?review=1%2F..%2F2", header: withToken(), want: http.StatusBadRequest},
		"an action by GET":              {path: "/api/run/-/a/cancel", header: withToken(), want: http.StatusMethodNotAllowed},
	} {
		reply := ask(t, "", c.path, c.host, c.header)
		if policy := reply.Header().Get("Content-Security-Policy"); reply.Code != c.want || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: got %d with the policy %q, want %d", name, reply.Code, policy, c.want)
		}
	}
}

func TestALongOutputIsCutAndCanBeDownloaded(t *testing.T) {
	output := "a" + strings.Repeat("é", longestShown)
	shown := ask(t, output, "/api/run/-/a/results/1", "", withToken()).Body.String()
	if want := `{"output":{"text":"` + output[:longestShown-1] + `","cut":true},"prompt"`; !strings.HasPrefix(shown, want) {
		t.Errorf("the result has %d bytes, and ends in %s", len(shown), shown[len(shown)-100:])
	}
	if whole := ask(t, output, "/api/run/-/a/results/1/output", "", withToken()).Body.String(); whole != output {
		t.Errorf("the download has %d bytes of %d", len(whole), len(output))
	}
}

func TestMarkdown(t *testing.T) {
	link := func(address, text string) string {
		return `<p><a target="_blank" rel="noreferrer" href="` + address + `" title="` + address + `">` + text + "</a></p>"
	}
	unlinked := func(address, text string) string {
		return `<p><span class="unlinked" title="` + address + `">` + text + "</span></p>"
	}
	for text, want := range map[string]string{
		"**a** `<b>`":                          "<p><strong>a</strong> <code>&lt;b&gt;</code></p>",
		"<script>x</script>":                   "<p>&lt;script&gt;x&lt;/script&gt;</p>",
		"a <!-- hidden --> <img src=x>":        "<p>a &lt;!-- hidden --&gt; &lt;img src=x&gt;</p>",
		"[a]: https://site.example":            "<p>[a]: https://site.example</p>",
		"```\"><b>\nx\n```":                    "<pre><code class=\"language-&quot;&gt;&lt;b&gt;\">x\n</code></pre>",
		`[a](https://site.example/"b "c")`:     link("https://site.example/%22b", "a"),
		"![a](https://site.example/b.png)":     link("https://site.example/b.png", "image: a"),
		"<https://site.example>":               link("https://site.example", "https://site.example"),
		"[a](javascript:x)":                    unlinked("javascript:x", "a"),
		"[a](&#106;avascript:x)":               unlinked("javascript:x", "a"),
		"<javascript:x>":                       unlinked("javascript:x", "javascript:x"),
		"[a](#token=x)":                        unlinked("#token=x", "a"),
		strings.Repeat("a", longestMarkdown+1): "",
		strings.Repeat(">", 1000):              "",
	} {
		if got := strings.TrimSpace(renderMarkdown(text)); got != want {
			t.Errorf("%.40q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestARunsEventIsLinkedOnlyToAWebPage(t *testing.T) {
	for address, want := range map[string]string{"https://git.example/a/b/issues/7": "https://git.example/a/b/issues/7", "javascript:x": ""} {
		event := &v1.Event{Type: v1.EventIssueLabeled, Label: "baton", Repository: "a/b", Number: 7, Author: "maintainer", URL: address}
		got := viewOf(&v1.WorkflowRun{Spec: v1.WorkflowRunSpec{Event: event}}).Event
		if *got != (eventView{Text: `IssueLabeled "baton" on a/b#7 by maintainer`, URL: want}) {
			t.Errorf("%s gives %+v", address, got)
		}
	}
}
