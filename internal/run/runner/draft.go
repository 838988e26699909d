package runner

import (
	"context"
	"errors"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/spend/quota"
	"baton.dev/baton/internal/workflow/program"
)

// draftSize is how many bytes of values a draft takes before the rest is left to the next one.
const draftSize = 4 << 20

// draft is a next status that has not been stored. Throwing it away undoes it.
type draft struct {
	ctx     context.Context
	program *program.Program
	records cachedRecords
	now     time.Time

	status *v1.WorkflowRunStatus
	// lastDesired is nil if an event has been applied since it was computed.
	lastDesired *engine.Desired
	// explanation, if set, replaces the engine's reason and message for the run.
	explanation *v1.Cause
	// afterOutage is set if the stored status says that a record is unavailable.
	afterOutage bool
	// quotas go into the status if that is written anyway.
	quotas []v1.RunQuota
	// values are those that the status refers to, and that must be stored before it.
	values     map[v1.Ref]value
	valuesSize int

	// ended are the attempts whose results it takes in.
	ended []*records.Attempt
	// offer is what the pool had for the ready tasks.
	offer pool.Offer
	// assignments are for the workers that wait for one, by attempt.
	assignments map[int32]protocol.Assignment
	// unfinished is set if another transition should follow at once.
	unfinished bool
}

func (d *draft) engine() engine.Engine { return engine.Engine{Program: d.program, Records: d} }

func (d *draft) apply(event engine.Event) error {
	d.lastDesired = nil
	err := d.engine().Apply(d.status, d.now, event)
	if d.explanation != nil {
		engine.Explain(d.status, *d.explanation)
	}
	return err
}

func (d *draft) finish(attempt *records.Attempt) error {
	d.ended = append(d.ended, attempt)
	return d.apply(engine.Finished{Attempt: attempt})
}

// isRefusal reports whether the engine turned an event down, and left the status unchanged.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*engine.Refusal](err)
	return refused || errors.Is(err, engine.ErrNoSuchWork)
}

func (d *draft) desired() engine.Desired {
	if d.lastDesired == nil {
		d.lastDesired = new(d.engine().Desired(d.status))
	}
	return *d.lastDesired
}

// explain shows a cause in the status, whatever events are applied later.
func (d *draft) explain(cause v1.Cause) {
	d.explanation = &cause
	engine.Explain(d.status, cause)
}

// hold shows the run's quotas, and sets or lifts the hold on new attempts.
func (d *draft) hold(held holds, quotas quota.Status) error {
	held.quota, d.quotas = quotas.Hold, quotas.Quotas
	if quotas.Differs(d.status.Quotas) {
		d.status.Quotas = quotas.Quotas
	}
	return d.apply(engine.Held{Cause: held.shown()})
}

// meter brings up to date what the live attempts have spent, given by their ids.
func (d *draft) meter(readings map[int32]engine.Metered) error {
	for _, live := range engine.Running(d.status) {
		if reading, known := readings[live.ID]; known && reading.Usage != live.Usage {
			if err := d.apply(reading); err != nil {
				return err
			}
		}
	}
	return nil
}

// Read implements engine.Records.
func (d *draft) Read(ref v1.Ref) (*records.Record, error) {
	if value, ok := d.values[ref]; ok {
		return value.record, nil
	}
	return d.records.read(d.ctx, ref)
}

// Add implements engine.Records.
func (d *draft) Add(record *records.Record) (v1.Ref, error) {
	encoded, err := records.Encode(record)
	if err == nil && !d.records.isCached(encoded.Ref) {
		d.values[encoded.Ref] = value{encoded, record}
		d.valuesSize += encoded.Size + entryOverhead
	}
	return encoded.Ref, err
}

// Full implements engine.Records.
func (d *draft) Full() bool { return d.valuesSize >= draftSize }
