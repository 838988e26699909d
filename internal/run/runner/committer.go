package runner

import (
	"context"
	"crypto/rand"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/workflow/program"
)

// concurrentPuts is how many records one run stores at once.
const concurrentPuts = 8

// committer holds the stored status, and replaces it with drafts.
type committer struct {
	program *program.Program
	store   Store
	records cachedRecords
	retry   retrier
	// writer names this runner in the status, which fences off the one before.
	writer string
	// owner names its process, and is empty for the last write.
	owner string

	status *v1.WorkflowRunStatus
	// desired is what the status asks for, once this runner has committed one.
	desired engine.Desired
	// lastWrite is how long the status took to store.
	lastWrite time.Duration
}

func newCommitter(p *program.Program, status *v1.WorkflowRunStatus, store Store, records cachedRecords, retry retrier) *committer {
	return &committer{program: p, store: store, records: records, retry: retry, writer: rand.Text()[:10], status: status.DeepCopy()}
}

func (c *committer) ended() bool { return c.status.Phase.Final() }

func (c *committer) newDraft(ctx context.Context) *draft {
	return &draft{
		ctx: ctx, program: c.program, records: c.records, now: c.retry.clock.Now(), status: c.status.DeepCopy(), quotas: c.status.Quotas,
		values: map[v1.Ref]value{}, assignments: map[int32]protocol.Assignment{}, afterOutage: c.status.Reason == v1.ReasonRecordUnavailable,
	}
}

func (c *committer) differs(d *draft) bool { return !reflect.DeepEqual(d.status, c.status) }

// commit stores a draft: first the values that it refers to, then the status.
func (c *committer) commit(ctx context.Context, d *draft) error {
	var puts errgroup.Group
	puts.SetLimit(concurrentPuts)
	for _, value := range d.values {
		puts.Go(func() error { return c.records.putValue(ctx, value) })
	}
	if err := puts.Wait(); err != nil {
		return err
	}
	d.status.Quotas = d.quotas
	d.status.State.Writer, d.status.State.Owner = c.writer, c.owner
	d.status.State.Revision++
	began := c.retry.clock.Now()
	// A write that reports failure may have been stored, so no other may be tried in its place.
	if err := c.retry.do(ctx, "store the status", func() error { return c.store.Save(ctx, d.status) }); err != nil {
		return err
	}
	c.status, c.desired, c.lastWrite = d.status, d.desired(), c.retry.clock.Since(began)
	return nil
}
