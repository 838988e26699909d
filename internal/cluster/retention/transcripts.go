package retention

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/run/records"
)

// transcriptShare is the part of a cap from which transcripts give way. The rest is for results.
const transcriptShare = 2

// TranscriptRoom says whether etcd has room for a piece of a transcript. It also counts what live
// runs have stored since their last status, since a step may print a lot between two.
type TranscriptRoom struct {
	Caps Caps

	mu    sync.Mutex
	byRun map[types.UID]int64
	used  Usage
}

// Note takes in a run's latest status.
func (t *TranscriptRoom) Note(run *v1.WorkflowRun) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := run.Status.Records.Bytes
	if !run.Status.Phase.Final() {
		size = max(size, t.byRun[run.UID])
	}
	t.set(run, size)
}

// Forget is for a run that has been deleted.
func (t *TranscriptRoom) Forget(run *v1.WorkflowRun) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.set(run, 0)
}

// Reserve counts a piece against a run whose records take stored bytes, if it fits.
func (t *TranscriptRoom) Reserve(run *v1.WorkflowRun, stored, size int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	stored = max(stored, t.byRun[run.UID])
	t.set(run, stored+size)
	if (Caps{t.Caps.Namespace / transcriptShare, t.Caps.Total / transcriptShare}).Reached(t.used, run.Namespace) {
		t.set(run, stored)
		return false
	}
	return true
}

func (t *TranscriptRoom) set(run *v1.WorkflowRun, size int64) {
	if t.byRun == nil {
		t.byRun = map[types.UID]int64{}
	}
	t.used.change(run.Namespace, size-t.byRun[run.UID])
	if t.byRun[run.UID] = size; size == 0 {
		delete(t.byRun, run.UID)
	}
}

// TranscriptRemover makes room at a cap, at the expense of the transcripts of ended runs.
type TranscriptRemover struct {
	Cache client.Reader
	Live  client.Client
	Caps  Caps

	// stripped has the runs that have nothing more to give, with their sizes, which the cache may lack yet.
	stripped map[types.UID]int64
}

// MakeRoom removes transcripts, of the runs that ended first, until no cap is reached or none is left.
func (t *TranscriptRemover) MakeRoom(ctx context.Context) error {
	var runs v1.WorkflowRunList
	if err := t.Cache.List(ctx, &runs, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var used Usage
	var candidates []*v1.WorkflowRun
	stripped := map[types.UID]int64{}
	for i := range runs.Items {
		run := &runs.Items[i]
		size := run.Status.Records.Bytes
		if left, done := t.stripped[run.UID]; done {
			size, stripped[run.UID] = min(size, left), left
		} else if size > 0 && run.Status.Phase.Final() && run.Status.FinishedAt != nil {
			candidates = append(candidates, run)
		}
		used.change(run.Namespace, size)
	}
	t.stripped = stripped
	slices.SortFunc(candidates, func(a, b *v1.WorkflowRun) int { return a.Status.FinishedAt.Compare(b.Status.FinishedAt.Time) })
	for _, run := range candidates {
		if !t.Caps.Reached(used, run.Namespace) {
			continue
		}
		left, err := t.strip(ctx, run)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		t.stripped[run.UID] = left
		used.change(run.Namespace, left-run.Status.Records.Bytes)
	}
	return nil
}

// strip returns the size of what is left of a run's records.
func (t *TranscriptRemover) strip(ctx context.Context, run *v1.WorkflowRun) (left int64, err error) {
	store := runrecords.Store{Client: t.Live, Run: run}
	refs, err := store.Refs(ctx)
	left = run.Status.Records.Bytes
	for _, ref := range refs {
		if err == nil && records.IsTranscript(ref) {
			var size int
			if size, err = store.Remove(ctx, ref); size > 0 {
				left = max(0, left-runstatus.StoredSize(size))
			}
		}
	}
	if left == run.Status.Records.Bytes {
		return left, err
	}
	return left, errors.Join(err, runstatus.SetFields(ctx, t.Live, run, map[string]any{"records/bytes": left}))
}
