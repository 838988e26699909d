package ui

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"baton.dev/baton/internal/client"
)

// heartbeat keeps proxies from closing a quiet stream, and lets the page notice a dead one.
const heartbeat = 15 * time.Second

// rewatch spaces the tries to watch a place that has failed.
var rewatch = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 10 * time.Second}

// listEvent is one line of the list's stream. A heartbeat is empty.
type listEvent struct {
	Place client.Place `json:"place,omitempty"`
	// Whole says that Rows replace all of the place.
	Whole   bool        `json:"whole,omitempty"`
	Rows    []row       `json:"rows,omitempty"`
	Removed []types.UID `json:"removed,omitempty"`
	// Warnings replace those of the place.
	Warnings []string `json:"warnings,omitempty"`
}

// streamList sends the runs of both places, and then their changes, as lines of JSON. It is one stream,
// since a browser opens only six connections to a server. With "inbox" it has only the runs that
// wait for this user.
func (s server) streamList(w http.ResponseWriter, r *http.Request) error {
	var watches sync.WaitGroup
	defer watches.Wait()
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	events := make(chan listEvent)
	send := func(event listEvent) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	}
	for _, place := range []client.Place{client.Local, client.Cluster} {
		feed := &listFeed{place: place, inbox: r.URL.Query().Has("inbox"), send: send}
		watches.Go(func() { feed.follow(ctx, s.Client) })
	}

	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no")
	beats := time.NewTicker(heartbeat)
	defer beats.Stop()
	out, event := json.NewEncoder(w), listEvent{}
	for out.Encode(event) == nil && http.NewResponseController(w).Flush() == nil {
		select {
		case event = <-events:
		case <-beats.C:
			event = listEvent{}
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// listFeed tells a page what it does not yet know of one place.
type listFeed struct {
	place client.Place
	inbox bool
	send  func(listEvent)

	sent     map[types.UID]row
	warnings []string
}

// follow outlasts any failure, of which the page is warned until the place is listed again.
func (f *listFeed) follow(ctx context.Context, runs Client) {
	_ = rewatch.DelayWithReset(clock.RealClock{}, time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := runs.WatchList(ctx, f.place, f.report); ctx.Err() == nil {
			f.send(listEvent{Place: f.place, Warnings: []string{err.Error()}})
		}
		return false, nil
	})
}

func (f *listFeed) report(change client.ListChange) {
	event := listEvent{Place: f.place, Whole: change.Whole}
	if change.Whole {
		f.sent = map[types.UID]row{}
	}
	for _, run := range change.Removed {
		if run.Status.Records.Archived {
			f.put(&event, archivedRowOf(run))
			delete(f.sent, run.OriginUID())
		} else {
			f.remove(&event, run.OriginUID())
		}
	}
	for i, run := range change.Runs {
		f.put(&event, rowOf(run, change.Mine[i]))
	}
	for _, warning := range change.Warnings {
		event.Warnings = append(event.Warnings, warning.Error())
	}
	if event.Whole || len(event.Rows)+len(event.Removed) > 0 || !slices.Equal(event.Warnings, f.warnings) {
		f.warnings = event.Warnings
		f.send(event)
	}
}

func (f *listFeed) put(event *listEvent, r row) {
	if f.inbox && len(r.Waits) == 0 {
		f.remove(event, r.UID)
	} else if !reflect.DeepEqual(f.sent[r.UID], r) {
		f.sent[r.UID] = r
		event.Rows = append(event.Rows, r)
	}
}

func (f *listFeed) remove(event *listEvent, uid types.UID) {
	if _, known := f.sent[uid]; known {
		delete(f.sent, uid)
		event.Removed = append(event.Removed, uid)
	}
}
