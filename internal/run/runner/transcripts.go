package runner

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

const (
	// The rest of a transcript goes into its attempt's record up to these packed sizes: whatever room
	// there is, where Parts could take it, and where it would otherwise take a write of its own.
	tinyRest, smallRest, mediumRest = 1 << 10, 2 << 10, 16 << 10
	// partsTimeout leaves time to store a piece as a record before an agent, or a runner that has ended, gives up.
	partsTimeout = 2 * time.Second
	// partsPause is how long a run's transcripts then go straight into its records.
	partsPause = 10 * time.Second
)

// errNoTranscriptRoom is why a transcript gives way.
const errNoTranscriptRoom = protocol.RefusedError("the cluster's records are near their cap")

// transcripts stores those of one run. No step waits for that.
type transcripts struct {
	parts Parts
	store records.Store
	room  func(size int, apart bool) bool
	clock clock.PassiveClock
	// failed is when parts last did not take a piece.
	failed atomic.Pointer[time.Time]
}

// putInParts reports whether the piece has been stored there.
func (t *transcripts) putInParts(ctx context.Context, ref v1.Ref, packed []byte) bool {
	if last := t.failed.Load(); last != nil && t.clock.Since(*last) < partsPause {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, partsTimeout)
	defer cancel()
	err := t.parts.Put(limited, ref, packed)
	if err != nil && ctx.Err() == nil {
		t.failed.Store(new(t.clock.Now()))
	}
	return err == nil
}

// StoreTranscript stores a part of a live attempt's transcript. It returns a protocol.RefusedError if there is no room.
func (r *Runner) StoreTranscript(ctx context.Context, key string, part int32, packed []byte) error {
	a, err := r.atWork(ctx, key)
	if err != nil {
		return err
	}
	t, ref := r.attempts.transcripts, records.TranscriptPartRef(a.id(), part)
	if !t.putInParts(ctx, ref, packed) {
		if err := ctx.Err(); err != nil {
			return err
		}
		// The agent repeats a part that could not be stored, which must not be counted again.
		if a.countedPart.Load() != part && !t.room(len(packed), true) {
			return errNoTranscriptRoom
		}
		a.countedPart.Store(part)
		err = records.PutOnce(ctx, t.store, ref, packed)
	}
	if err == nil {
		a.draft.Store(&protocol.Transcript{Attempt: a.id(), Parts: part, Draft: true})
	}
	return err
}

// DraftTranscript keeps in memory what follows the stored parts, for the record of an attempt that is
// cancelled or killed.
func (r *Runner) DraftTranscript(ctx context.Context, key string, parts int32, packed []byte) error {
	a, err := r.atWork(ctx, key)
	if err == nil {
		a.draft.Store(&protocol.Transcript{Attempt: a.id(), Parts: parts, Rest: packed, Draft: true})
	}
	return err
}

// SaveDrafts is for a runner that has stopped, and whose agents will not outlive it.
func (r *Runner) SaveDrafts(ctx context.Context) (err error) {
	for _, a := range r.attempts.list() {
		if draft := a.draft.Load(); draft != nil && len(draft.Rest) > 0 && !isClosed(a.stored) {
			err = errors.Join(err, r.config.Parts.Put(ctx, records.TranscriptDraftRef(a.id()), draft.Rest))
		}
	}
	return err
}

// place decides where the rest of a transcript goes, and returns the transcript for the attempt's
// record. If put is not nil, it stores the rest.
func (t *transcripts) place(id int32, reported, draft *protocol.Transcript) (_ *protocol.Transcript, put func(context.Context) error) {
	var kept protocol.Transcript
	switch {
	case reported != nil:
		kept = protocol.Transcript{Attempt: reported.Attempt, Parts: reported.Parts, Rest: reported.Rest, System: reported.System}
	case draft != nil:
		kept = *draft
	default:
		return nil, nil
	}
	rest, ref := kept.Rest, records.TranscriptRestRef(id)
	_, onlyRecords := t.parts.(noParts)
	switch size := len(rest); {
	case size <= tinyRest, !onlyRecords && size <= smallRest, onlyRecords && size <= mediumRest && t.room(size, false):
		return &kept, nil
	case size > protocol.MaxTranscriptRest:
	case !onlyRecords:
		put = t.restPutter(ref, rest)
	case t.room(size, true): // It is counted before the status that takes the attempt in, which may be the last.
		put = func(ctx context.Context) error { return records.PutOnce(ctx, t.store, ref, rest) }
	}
	kept.Rest, kept.RestApart, kept.RestDropped = nil, put != nil, put == nil
	return &kept, put
}

// restPutter tries Parts and then the records. If neither takes the rest, a reader is told that it is missing.
func (t *transcripts) restPutter(ref v1.Ref, packed []byte) func(context.Context) error {
	hasRoom := sync.OnceValue(func() bool { return t.room(len(packed), true) })
	return func(ctx context.Context) error {
		if t.putInParts(ctx, ref, packed) || !hasRoom() {
			return nil
		}
		return records.PutOnce(ctx, t.store, ref, packed)
	}
}

// attachTranscript gives a record its transcript, and stores in the background what does not fit into it.
func (s *attempts) attachTranscript(ctx context.Context, a *attempt, record *records.Attempt) (wait func()) {
	var put func(context.Context) error
	if record.Transcript, put = s.transcripts.place(a.id(), record.Transcript, a.draft.Load()); put == nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = s.retry.do(ctx, "store a transcript", func() error { return put(ctx) }) // It logs its failures.
	}()
	return func() { <-done }
}
