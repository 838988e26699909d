package clients_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/test/forgetest"
)

const (
	loopback = "127.0.0.1"
	secret   = "hook secret"
	// patience only ends a test that would hang.
	patience = 2 * time.Minute

	bot, maintainer, stranger = forgetest.Bot, forgetest.Maintainer, forgetest.Stranger
)

// fixture is a new repository on a Host, with Baton's client and all that its hook has delivered.
type fixture struct {
	*WithT
	forgetest.Host
	t          *testing.T
	client     forge.Client
	hooks      forge.Hooks
	repository string

	mutex      sync.Mutex
	deliveries []delivery
}

type delivery struct {
	header http.Header
	body   []byte
	events []v1.Event
}

func newFixture(t *testing.T, host forgetest.Host) *fixture {
	f := &fixture{WithT: NewWithT(t), Host: host, t: t, repository: host.NewRepository(map[string]string{"README.md": "one\ntwo\n"})}
	f.client = f.clientWith(host.Token(bot))
	var err error
	f.hooks, err = clients.Hooks(host.Type())
	f.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	host.AddHook(f.repository, server.URL, secret)
	return f
}

func (f *fixture) clientWith(token string) forge.Client {
	client, err := clients.New(forge.Config{Type: f.Type(), URL: f.URL(), Token: token})
	f.Expect(err).NotTo(HaveOccurred())
	return client
}

func (f *fixture) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	if err := f.hooks.Verify(request.Header, body, secret); err != nil {
		f.t.Errorf("%v: %s", err, body)
	}
	events, err := f.hooks.Events(request.Header, body)
	if err != nil {
		f.t.Errorf("%v: %s", err, body)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.deliveries = append(f.deliveries, delivery{request.Header, body, events})
}

// await takes the first delivery that fits off the list.
func (f *fixture) await(fits func(delivery) bool) (found delivery) {
	f.t.Helper()
	f.Eventually(func() bool {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		i := slices.IndexFunc(f.deliveries, fits)
		if i >= 0 {
			found = f.deliveries[i]
			f.deliveries = slices.Delete(f.deliveries, i, i+1)
		}
		return i >= 0
	}, patience, 5*time.Millisecond).Should(BeTrue(), "no such delivery has come")
	return found
}

// next completes the next event of a type. It also checks that its payload reads the same from a file.
func (f *fixture) next(kind v1.EventType) v1.Event {
	f.t.Helper()
	isKind := func(event v1.Event) bool { return event.Type == kind }
	for {
		d := f.await(func(d delivery) bool { return slices.ContainsFunc(d.events, isKind) })
		f.Expect(clients.ReadPayload("", d.body)).To(Equal(forge.Payload{Type: f.Type(), URL: f.URL(), Events: d.events}))
		if events := f.complete(d); slices.ContainsFunc(events, isKind) {
			event := events[slices.IndexFunc(events, isKind)]
			f.Expect(event.Payload).To(Equal(string(d.body)))
			f.Expect(event.URL).To(HavePrefix("http"))
			f.Expect(event.Repository).To(Equal(f.repository))
			f.Expect(event.Time != nil).To(Equal(kind == v1.EventComment || kind == v1.EventReview), "whether it has a time")
			event.Payload, event.URL, event.Repository, event.Time = "", "", "", nil
			return event
		}
	}
}

// complete gives the events of a delivery that are not redundant.
func (f *fixture) complete(d delivery) (events []v1.Event) {
	f.t.Helper()
	for _, event := range d.events {
		if err := f.client.Complete(f.t.Context(), &event); err == nil {
			events = append(events, event)
		} else {
			f.Expect(err).To(MatchError(forge.ErrRedundant))
		}
	}
	return events
}

func (f *fixture) put(comment forge.Comment) forge.Posted {
	f.t.Helper()
	posted, err := f.client.PutComment(f.t.Context(), comment)
	f.Expect(err).NotTo(HaveOccurred())
	return posted
}

// shown are the comments on a subject, as people see them.
func (f *fixture) shown(subject v1.Subject) []forgetest.Comment {
	comments := f.Comments(subject)
	for i := range comments {
		comments[i].Body = forge.WithoutMarker(comments[i].Body)
	}
	return comments
}
