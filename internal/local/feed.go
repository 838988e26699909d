package local

import (
	"encoding/json"
	"slices"
	"sync"

	"baton.dev/baton/internal/protocol"
)

// backlog is how many lines of activity a follower may fall behind, or see on joining late.
const backlog = 8192

// update is one message to a follower: a status, or a line of activity.
type update struct {
	Status   json.RawMessage    `json:"status,omitempty"`
	Activity *protocol.Activity `json:"activity,omitempty"`
}

// feed passes a run's updates to its followers, and never waits for one. A slow follower skips to
// the latest status, and finds what it missed in the records.
type feed struct {
	mu       sync.Mutex
	status   json.RawMessage
	activity []protocol.Activity
	// head counts all that was ever published.
	head    cursor
	changed chan struct{}
}

// cursor is how far a follower has read.
type cursor struct{ statuses, lines int }

func newFeed() *feed { return &feed{changed: make(chan struct{})} }

func (f *feed) publishStatus(status json.RawMessage) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status = status
	f.head.statuses++
	f.wake()
}

func (f *feed) publishActivity(line protocol.Activity) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.activity = append(f.activity[max(len(f.activity)+1-backlog, 0):], line)
	f.head.lines++
	f.wake()
}

func (f *feed) wake() {
	close(f.changed)
	f.changed = make(chan struct{})
}

// read moves a cursor to the head. It returns what is new, the status first since the activity
// may be of an attempt that it starts, and a channel that is closed when there is more.
func (f *feed) read(at *cursor) (updates []update, more <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at.statuses < f.head.statuses {
		updates = append(updates, update{Status: f.status})
	}
	lines := slices.Clone(f.activity[max(len(f.activity)-(f.head.lines-at.lines), 0):])
	for i := range lines {
		updates = append(updates, update{Activity: &lines[i]})
	}
	*at = f.head
	return updates, f.changed
}
