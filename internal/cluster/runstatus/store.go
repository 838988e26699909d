package runstatus

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/metrics"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/runner"
)

// recordOverhead is about the size of a RunRecord's metadata, in bytes.
const recordOverhead = 1024

// Store is the runner.Store of one run: its WorkflowRun's status, and its RunRecords.
type Store struct {
	runrecords.Store
	events events.Recorder
	meter  *metrics.Meter
	// bytes is the size of the run's records, which each status carries.
	bytes atomic.Int64
	// generation is the latest that the runner has seen.
	generation atomic.Int64

	// Only Save and Outdated use these.
	resourceVersion string
	saved           *v1.WorkflowRunStatus
}

// NewStore makes the store for a runner that goes on from the run's present status.
func (w Writer) NewStore(run *v1.WorkflowRun) *Store {
	s := &Store{
		Store: runrecords.Store{Client: w.Client, Run: identityOf(run)}, events: w.Events, meter: w.Metrics.Meter(run),
		resourceVersion: run.ResourceVersion, saved: run.Status.DeepCopy(),
	}
	s.bytes.Store(run.Status.Records.Bytes)
	return s
}

// Observe notes a generation for the next status, and reports whether it is new. One from a lagging
// cache is not.
func (s *Store) Observe(generation int64) bool {
	if generation <= s.generation.Load() {
		return false
	}
	s.generation.Store(generation)
	return true
}

// StoredSize is what a record of some size takes up in etcd, where it is JSON.
func StoredSize(size int) int64 { return recordOverhead + int64(base64.StdEncoding.EncodedLen(size)) }

// Bytes is what the run's records take up.
func (s *Store) Bytes() int64 { return s.bytes.Load() }

// Count adds a record of some size to Bytes.
func (s *Store) Count(size int) { s.bytes.Add(StoredSize(size)) }

// Put counts a new record. A piece of a transcript was counted when it was given room.
func (s *Store) Put(ctx context.Context, ref v1.Ref, data []byte) error {
	if _, err := strconv.Atoi(string(ref)); err == nil { // Only an attempt's record is named by a number.
		s.meter.Result()
	}
	err := s.Store.Put(ctx, ref, data)
	if err == nil && !records.IsTranscript(ref) {
		s.Count(len(data))
	}
	return err
}

// Save writes the status, guarded by the resource version.
func (s *Store) Save(ctx context.Context, status *v1.WorkflowRunStatus) error {
	next := *status
	next.ObservedGeneration, next.Records.Bytes = s.generation.Load(), s.bytes.Load()
	next.Conditions = append([]metav1.Condition(nil), s.saved.Conditions...)
	conditions.Set(&next.Conditions, next.ObservedGeneration, conditions.OfRun(&next))
	for {
		next.Notification = s.saved.Notification
		err := s.write(ctx, &next)
		if err == nil {
			recordChange(ctx, s.events, s.Run, s.saved, &next)
			s.meter.Stored(s.saved, &next)
			s.saved = &next
			return nil
		}
		if apierrors.IsConflict(err) {
			err = s.refresh(ctx, status.State.Writer)
		}
		switch {
		case apierrors.IsNotFound(err):
			return runner.ErrSuperseded
		case objectsize.IsRefusal(err):
			return fmt.Errorf("%w: %w", runner.ErrTooLarge, err)
		case err != nil:
			return err
		}
	}
}

// Outdated reports whether the run may have changed since the last Save, which must have returned.
func (s *Store) Outdated(ctx context.Context) bool {
	var run v1.WorkflowRun
	err := s.Client.Get(ctx, client.ObjectKeyFromObject(s.Run), &run)
	return err != nil || run.ResourceVersion != s.resourceVersion
}

// write sends no spec, which the status subresource would ignore.
func (s *Store) write(ctx context.Context, status *v1.WorkflowRunStatus) error {
	run := identityOf(s.Run)
	run.ResourceVersion = s.resourceVersion
	status.DeepCopyInto(&run.Status)
	if err := updateToFit(ctx, s.Client, run); err != nil {
		return err
	}
	s.resourceVersion = run.ResourceVersion
	return nil
}

// refresh takes the present resource version, unless another runner has written the status. A
// conflict also comes of a new label, a suspension or a webhook's delivery, and of our own write
// whose answer was lost.
func (s *Store) refresh(ctx context.Context, writer string) error {
	var run v1.WorkflowRun
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(s.Run), &run); err != nil {
		return err
	}
	stored, known := run.Status.State, s.saved.State
	unchanged := stored.Writer == known.Writer && stored.Revision == known.Revision && run.Status.Phase == s.saved.Phase
	if run.UID != s.Run.UID || (stored.Writer != writer && !unchanged) {
		return runner.ErrSuperseded
	}
	s.resourceVersion = run.ResourceVersion
	s.saved.Notification = cmp.Or(run.Status.Notification, s.saved.Notification)
	return nil
}
