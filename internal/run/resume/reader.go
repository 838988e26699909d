package resume

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
)

// keptBytes is how much of a predecessor's records is kept in memory, since each is read up to three times.
const keptBytes = 32 << 20

// reader reads a predecessor's records, with a placeholder for each attempt that is lost. It is safe for concurrent use.
type reader struct {
	store  records.Store
	status *v1.WorkflowRunStatus

	mu   sync.Mutex
	kept map[v1.Ref]*records.Record
	size int
	// parts are those of the blobs that the attempts name.
	parts sets.Set[v1.Ref]
}

func newReader(store records.Store, status *v1.WorkflowRunStatus) *reader {
	return &reader{store: store, status: status, kept: map[v1.Ref]*records.Record{}, parts: sets.New[v1.Ref]()}
}

func (r *reader) with(ctx context.Context) records.Reader {
	return func(ref v1.Ref) (*records.Record, error) {
		r.mu.Lock()
		record := r.kept[ref]
		r.mu.Unlock()
		if record != nil {
			return record, nil
		}
		record, size, err := records.Load(ctx, r.store, ref)
		if id, isAttempt := records.AttemptID(ref); isAttempt && err != nil {
			record, err = records.LoadAttempt(ctx, r.store, r.status, id)
			if records.IsLost(err) {
				record, err = &records.Record{Attempt: records.Placeholder(id)}, nil
			}
		}
		if err != nil {
			return nil, err
		}
		migrate.Record(record)
		r.keep(ref, record, size)
		return record, nil
	}
}

func (r *reader) keep(ref v1.Ref, record *records.Record, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size+size <= keptBytes {
		r.kept[ref] = record
		r.size += size
	}
}

// concurrentReads hides the latency of an API server.
const concurrentReads = 8

// eachAttempt calls visit with every attempt, several at a time.
func (r *reader) eachAttempt(ctx context.Context, visit func(context.Context, *records.Record) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	read := r.with(ctx)
	for id := range r.status.State.Attempts {
		group.Go(func() error {
			record, err := read(records.AttemptRef(id + 1))
			if err != nil {
				return err
			}
			return visit(ctx, record)
		})
	}
	return group.Wait()
}
