package forgetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"baton.dev/baton/test/gitserver"
)

// hookTimeout is that of both forges.
const hookTimeout = 10 * time.Second

type mockHook struct{ url, secret string }

// Refusal is an answer that a mock gives once, in place of its own.
type Refusal struct {
	// Method is that of the API request to refuse.
	Method string
	Status int
	Header http.Header
	Body   string
	// TakesEffect has the request carried out all the same, as when a gateway times out.
	TakesEffect bool
}

// call is an API request whose account is known, along with what its path names.
type call struct {
	*http.Request
	header     http.Header
	login      string
	repository *mockRepository
	thread     *mockThread
}

// endpoint answers a call with a status and a value for JSON.
type endpoint func(c *call) (int, any)

func newMock(t T, listenHost string, dialect dialect, api http.Handler) *Mock {
	m := &Mock{
		t: t, dialect: dialect, root: t.TempDir(), deliveries: make(chan *http.Request, 10_000),
		lastID: 1000, accounts: []string{"ghost"},
		repositories: map[string]*mockRepository{}, roles: map[string]map[string]Role{},
	}
	m.setRole("acme", Bot, Writer)
	m.setRole("acme", Maintainer, Manager)
	m.setRole("acme", Stranger, Reader)

	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(listenHost, "127.0.0.1"), "0"))
	if err == nil {
		m.backend, err = gitserver.Backend(m.root)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute}}
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if parts := gitRequest.FindStringSubmatch(request.URL.Path); parts != nil {
			m.serveGit(w, request, parts[1], parts[2])
		} else {
			m.serveAPI(w, request, api)
		}
	})
	server.Start()
	t.Cleanup(server.Close)
	m.url = server.URL
	go m.deliver(ctx)
	return m
}

// Refuse has the next API request of a method refused.
func (m *Mock) Refuse(refusal Refusal) {
	defer m.act()()
	m.refusal = &refusal
}

func (m *Mock) serveAPI(w http.ResponseWriter, request *http.Request, api http.Handler) {
	defer m.act()()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Date", m.now.Format(http.TimeFormat))
	refusal := m.refusal
	if refusal == nil || refusal.Method != request.Method {
		api.ServeHTTP(w, request)
		return
	}
	m.refusal = nil
	if refusal.TakesEffect {
		api.ServeHTTP(httptest.NewRecorder(), request)
	}
	maps.Copy(w.Header(), refusal.Header)
	w.WriteHeader(refusal.Status)
	fmt.Fprint(w, refusal.Body)
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	status, reply := e(&call{Request: request, header: w.Header()})
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func refuse(status int, message any) (int, any) { return status, object{"message": message} }

func (c *call) bearer() string {
	if token, found := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer "); found {
		return token
	}
	return ""
}

// read fills a struct from the body, and reports whether it has a place for each field there.
func (c *call) read(into any) bool {
	decoder := json.NewDecoder(c.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into) == nil
}

// findThread sets the thread whose number the path has, and reports whether there is one.
func (c *call) findThread(fits func(*mockThread) bool) bool {
	for _, thread := range c.repository.threads {
		if fmt.Sprint(thread.Number) == c.PathValue("number") && fits(thread) {
			c.thread = thread
		}
	}
	return c.thread != nil
}

// paged answers with the page of a list that a call asks for. No page has more than 100 items.
func paged[E any](c *call, defaultSize int, items []E, show func(E) object) (int, any) {
	query := c.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("per_page"))
	number, size = max(number, 1), min(cmp.Or(size, defaultSize), 100)
	if number*size < len(items) {
		query.Set("page", strconv.Itoa(number+1))
		c.header.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.EscapedPath(), query.Encode()))
		c.header.Set("X-Next-Page", query.Get("page"))
	}
	return http.StatusOK, showAll(items[min((number-1)*size, len(items)):min(number*size, len(items))], show)
}

func showAll[E any](items []E, show func(E) object) []object {
	shown := []object{}
	for _, item := range items {
		shown = append(shown, show(item))
	}
	return shown
}

func newestFirst[E any](items []E) []E {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func with(base, more object) object {
	maps.Copy(base, more)
	return base
}

// AddHook has all events of a repository posted to an address.
func (m *Mock) AddHook(repository, url, secret string) {
	defer m.act()()
	found := m.repository(repository)
	found.hooks = append(found.hooks, mockHook{url, secret})
}

func (m *Mock) send(repository *mockRepository, event string, payload object) {
	body, _ := json.Marshal(payload)
	for _, hook := range repository.hooks {
		request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, hook.url, bytes.NewReader(body))
		if err != nil {
			m.t.Fatalf("%v", err)
		}
		request.Header.Set("Content-Type", "application/json")
		m.dialect.sign(request.Header, event, body, hook.secret)
		m.deliveries <- request
	}
}

// deliver posts hooks in the background, in order. Like the real forges, it repeats none.
func (m *Mock) deliver(ctx context.Context) {
	client := &http.Client{Timeout: hookTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-m.deliveries:
			if response, err := client.Do(request.WithContext(ctx)); err == nil {
				response.Body.Close()
			}
		}
	}
}
