package team

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/utils/clock"

	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/team/access"
	"baton.dev/baton/internal/team/session"
	"baton.dev/baton/internal/ui"
)

// sessionCheck is how long a stream outlasts a session that has expired, or has ended on another replica.
const sessionCheck = 2 * time.Second

func (s *server) serveAPI(w http.ResponseWriter, r *http.Request) {
	var (
		current session.Session
		found   bool
		err     error
	)
	token := cookieValue(r, sessionCookie)
	if token != "" {
		current, found, err = s.sessions.Find(r.Context(), session.IDOf(token))
	}
	var v *visitor
	if found {
		v, err = s.visitors.get(session.IDOf(token), current.Person)
	}
	switch {
	case err != nil:
		s.log.Error(err, "A session could not be checked")
		http.Error(w, "your session cannot be checked, since the cluster does not answer: try again", http.StatusServiceUnavailable)
	case !found:
		w.Header().Set("Baton-Signed-Out", "1")
		http.Error(w, "you are not signed in", http.StatusUnauthorized)
	default:
		v.ServeHTTP(w, r)
	}
}

// visitor answers the requests of one session on this replica.
type visitor struct {
	api http.Handler
	ctx context.Context
	end context.CancelFunc
}

func (v *visitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	var cutting sync.WaitGroup
	defer cutting.Wait()
	defer cancel()
	cutting.Go(func() {
		select {
		case <-ctx.Done():
		case <-v.ctx.Done():
			// The deadline also stops a write that waits for its reader. The page connects again, and learns why.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now())
			cancel()
		}
	})
	w.Header().Set("X-Accel-Buffering", "no") // A proxy such as nginx would hold streams back.
	v.api.ServeHTTP(w, r.WithContext(ctx))
}

type visitors struct {
	ctx    context.Context
	access access.Server
	// runs is all that sessions share. A session's client takes from it only what the person may watch.
	runs *cluster.SharedList
	// background never has a run to drive, since the operator drives them all.
	background *client.Background
	checks     slots

	mu   sync.Mutex
	byID map[session.ID]*visitor
}

func newVisitors(ctx context.Context, server access.Server, runs *cluster.SharedList) *visitors {
	return &visitors{
		ctx: ctx, access: server, runs: runs, background: client.NewBackground(ctx, nil, nil), checks: make(slots, maxChecks), byID: map[session.ID]*visitor{},
	}
}

func (vs *visitors) get(id session.ID, person authenticationv1.UserInfo) (*visitor, error) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if known := vs.byID[id]; known != nil {
		return known, nil
	}
	connection, err := cluster.New(vs.access.For(person), "")
	if err != nil {
		return nil, err
	}
	connection.NoFlags, connection.Shared = true, vs.runs
	api := ui.API(ui.Config{User: person.Username, Client: client.ForConnection(connection), Background: vs.background, Now: vs.access.Clock.Now})
	ctx, end := context.WithCancel(vs.ctx)
	vs.byID[id] = &visitor{api: limit(api, vs.checks), ctx: ctx, end: end}
	return vs.byID[id], nil
}

// end stops a session's requests and streams.
func (vs *visitors) end(id session.ID) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if v := vs.byID[id]; v != nil {
		v.end()
		delete(vs.byID, id)
	}
}

// endWithSessions ends each visitor whose session is gone, and all if the sessions cannot be read.
func (vs *visitors) endWithSessions(sessions *session.Store, ticker clock.Ticker) {
	defer ticker.Stop()
	for {
		select {
		case <-vs.ctx.Done():
			return
		case <-ticker.C():
		}
		// A visitor who comes after this may have a session that the read does not have yet.
		vs.mu.Lock()
		ids := slices.Collect(maps.Keys(vs.byID))
		vs.mu.Unlock()
		if len(ids) == 0 {
			continue
		}
		live, _ := sessions.Live(vs.ctx) // The pages' next requests report the error.
		for _, id := range ids {
			if _, found := live[id]; !found {
				vs.end(id)
			}
		}
	}
}
