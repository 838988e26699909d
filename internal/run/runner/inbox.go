package runner

import (
	"cmp"
	"slices"
	"sync"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
)

// inbox collects what other goroutines have for the next transition.
type inbox struct {
	// woken holds a token while there may be something to do.
	woken chan struct{}

	mu      sync.Mutex
	pending batch
	// These last from one transition to the next.
	stopping *v1.Cause
	held     holds
}

// batch is what has happened since the last transition.
type batch struct {
	results  []result
	requests []*request
	// flushes are closed when the status has been written once more.
	flushes []chan struct{}
}

// result is the stored record of the attempt whose agent has the key.
type result struct {
	key    string
	record *records.Attempt
}

// request is an event whose sender waits to hear if the engine took it: a decision, or a merge.
type request struct {
	event engine.Event
	// refusal may be read once done is closed.
	refusal error
	done    chan struct{}
	// givenUp is closed when the sender has stopped waiting.
	givenUp <-chan struct{}
}

// isStaleMerge is true of a merge that its agent is going to ask for again. Each holds a result, so
// they must not pile up while the status cannot be written.
func (r *request) isStaleMerge() bool {
	_, isMerge := r.event.(engine.Merging)
	return isMerge && isClosed(r.givenUp)
}

// holds are the reasons, each of which may be nil, for which no attempt may begin.
type holds struct {
	suspended, recordUnavailable, recordCap, quota *v1.Cause
}

// shown picks the hold for the status. A suspension comes first, since a local run is suspended
// only by its status. Then come the holds on records, which a quota's next period would not end.
func (h holds) shown() *v1.Cause {
	return cmp.Or(h.suspended, h.recordUnavailable, h.recordCap, h.quota)
}

func newInbox() *inbox { return &inbox{woken: make(chan struct{}, 1)} }

func (i *inbox) wake() {
	select {
	case i.woken <- struct{}{}:
	default:
	}
}

func (i *inbox) post(change func()) {
	i.mu.Lock()
	change()
	i.mu.Unlock()
	i.wake()
}

func (i *inbox) addResult(r result) {
	i.post(func() { i.pending.results = append(i.pending.results, r) })
}

func (i *inbox) addRequest(event engine.Event, givenUp <-chan struct{}) *request {
	r := &request{event: event, done: make(chan struct{}), givenUp: givenUp}
	i.post(func() { i.pending.requests = append(i.pending.requests, r) })
	return r
}

func (i *inbox) addFlush() <-chan struct{} {
	written := make(chan struct{})
	i.post(func() { i.pending.flushes = append(i.pending.flushes, written) })
	return written
}

// stop has every later transition stop the run. A cancellation replaces any other cause.
func (i *inbox) stop(cause v1.Cause) {
	i.post(func() {
		if i.stopping == nil || isCancellation(&cause) {
			i.stopping = &cause
		}
	})
}

func (i *inbox) stopCause() *v1.Cause {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.stopping
}

func (i *inbox) changeHolds(change func(*holds)) { i.post(func() { change(&i.held) }) }

func (i *inbox) holds() holds {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.held
}

func (i *inbox) take() batch {
	i.mu.Lock()
	defer i.mu.Unlock()
	taken := i.pending
	taken.requests, i.pending = slices.DeleteFunc(taken.requests, (*request).isStaleMerge), batch{}
	return taken
}

// takeFlushes leaves all else in the inbox.
func (i *inbox) takeFlushes() batch {
	i.mu.Lock()
	defer i.mu.Unlock()
	taken := batch{flushes: i.pending.flushes}
	i.pending.flushes = nil
	return taken
}

// putBack returns a batch to the front of the inbox, and wakes nobody.
func (i *inbox) putBack(b batch) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.pending = batch{
		results:  slices.Concat(b.results, i.pending.results),
		requests: slices.Concat(b.requests, i.pending.requests),
		flushes:  slices.Concat(b.flushes, i.pending.flushes),
	}
}

// answer releases those who wait for the batch to be stored.
func (b batch) answer() {
	for _, written := range b.flushes {
		close(written)
	}
	for _, r := range b.requests {
		close(r.done)
	}
}
