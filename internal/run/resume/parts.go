package resume

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
	"baton.dev/baton/internal/run/records"
)

// concurrentParts is small, since a copy may hold its part in memory.
const concurrentParts = 4

// CopyParts calls inherit for each part of the predecessor's blobs, so that the successor has them
// when that is gone. No step depends on a part, so one that is lost does not stop the resume.
func (p *Plan) CopyParts(ctx context.Context, inherit func(context.Context, v1.Ref) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentParts)
	for ref := range p.predecessor.records.parts {
		group.Go(func() error {
			if err := inherit(ctx, ref); !errors.Is(err, records.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *reader) noteParts(result *protocol.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, blob := range result.Blobs() {
		for _, part := range blob {
			if blobs.IsPart(part.Ref) {
				r.parts.Insert(part.Ref)
			}
		}
	}
}
