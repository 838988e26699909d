package client

import (
	"context"
	"maps"
	"sync"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// nearby is the distance between two attempts up to which they count as part of a series.
	nearby = 4
	// maxReadAhead bounds the size of a record that is held ahead of need.
	maxReadAhead = 256 << 10
)

// ReaderOf reads a run's records. Where a caller goes through its attempts in order, as for a join or a
// diff, it fetches them in blocks, which hides the latency of an API server. It is not safe for concurrent use.
func ReaderOf(ctx context.Context, run Run) records.Reader {
	r := &blockReader{store: run.Records(), attempts: run.Object().Status.State.Attempts, held: map[int32]*records.Record{}}
	return func(ref v1.Ref) (*records.Record, error) { return r.read(ctx, ref) }
}

type blockReader struct {
	store    records.Store
	attempts int32
	// latest is the attempt that was read last, or zero if that was large.
	latest int32
	// block is the first attempt of the one that was fetched last.
	block int32
	held  map[int32]*records.Record
}

func (r *blockReader) read(ctx context.Context, ref v1.Ref) (*records.Record, error) {
	id, isAttempt := records.AttemptID(ref)
	if isAttempt && id > r.attempts { // The run has gone on since it was found.
		r.attempts = program.MaxAttempts
	}
	if isAttempt && r.held[id] == nil && r.latest > 0 && id != r.latest && max(id-r.latest, r.latest-id) <= nearby {
		r.fetchBlock(ctx, id-(id-1)%concurrentReads)
	}
	if isAttempt && r.held[id] != nil {
		r.latest = id
		return r.held[id], nil
	}
	record, size, err := records.Load(ctx, r.store, ref)
	if size > maxReadAhead {
		r.latest = 0
	} else if isAttempt {
		r.latest = id
	}
	return record, err
}

// fetchBlock keeps the block before it too, since a series need not be in exact order. It leaves errors to
// the read that needs the record.
func (r *blockReader) fetchBlock(ctx context.Context, first int32) {
	if first == r.block {
		return
	}
	maps.DeleteFunc(r.held, func(id int32, _ *records.Record) bool { return id < r.block || id >= r.block+concurrentReads })
	r.block = first
	var (
		reads sync.WaitGroup
		mu    sync.Mutex
	)
	for id := first; id < first+concurrentReads && id <= r.attempts; id++ {
		reads.Go(func() {
			if record, size, err := records.Load(ctx, r.store, records.AttemptRef(id)); err == nil && size <= maxReadAhead {
				mu.Lock()
				defer mu.Unlock()
				r.held[id] = record
			}
		})
	}
	reads.Wait()
}
