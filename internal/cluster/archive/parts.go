package archive

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// stepTimeout ends a request that a step is waiting for.
	stepTimeout = 15 * time.Second
	// restTime is how long steps leave alone a bucket that has not answered in that time.
	restTime = 30 * time.Second
)

var errNoAnswer = fmt.Errorf("%w: it does not answer", ErrUnavailable)

// Parts writes the parts of a live run's blobs straight to where its records will be.
type Parts struct {
	Archive *Archive
	ID      ID
	marked  atomic.Bool
}

// Put returns once the bucket has given the part back.
func (p *Parts) Put(ctx context.Context, ref v1.Ref, data []byte) error {
	return p.Archive.forStep(ctx, func(ctx context.Context) error {
		if err := p.mark(ctx); err != nil {
			return err
		}
		return p.Archive.ensure(ctx, p.ID.folder()+RecordFile(ref), Bytes(data))
	})
}

// Inherit has the bucket copy a part of another run. It returns ErrNotFound if that has none of the name.
func (p *Parts) Inherit(ctx context.Context, from ID, ref v1.Ref) error {
	return p.Archive.forStep(ctx, func(ctx context.Context) error {
		if err := p.mark(ctx); err != nil {
			return err
		}
		bucket, source := p.Archive.bucket, from.folder()+RecordFile(ref)
		// Services differ in how they refuse to copy what is missing.
		if _, err := bucket.Attributes(ctx, source); err != nil {
			return p.Archive.explainLookup(err)
		}
		return p.Archive.explain(bucket.Copy(ctx, p.ID.folder()+RecordFile(ref), source, nil))
	})
}

// mark lets pruning find the folder of a run that is deleted before it has been archived.
func (p *Parts) mark(ctx context.Context) error {
	if p.marked.Load() {
		return nil
	}
	err := p.Archive.write(ctx, p.ID.begunKey(), Bytes(nil), false)
	if err == nil {
		p.marked.Store(true)
	}
	return err
}

// forStep makes requests that a step is waiting for. A bucket that hangs holds up only the first.
func (a *Archive) forStep(ctx context.Context, requests func(context.Context) error) error {
	if last := a.hung.Load(); last != nil && time.Since(*last) < restTime {
		return errNoAnswer
	}
	limited, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := requests(limited)
	// A caller with less patience, such as a transcript, says nothing of what other runs can expect.
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		a.hung.Store(new(time.Now()))
		return errNoAnswer
	}
	return err
}
