package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/resume"
)

// partFiles is the runner.Parts of a local run. They lie among its records.
type partFiles struct{ records.Store }

func (f partFiles) Put(ctx context.Context, ref v1.Ref, data []byte) error {
	return records.PutOnce(ctx, f.Store, ref, data)
}

// inheritParts makes links, so a successor takes no more room.
func (r *Run) inheritParts(ctx context.Context, plan *resume.Plan, predecessor *Run) error {
	return plan.CopyParts(ctx, func(_ context.Context, ref v1.Ref) error {
		switch err := os.Link(filepath.Join(predecessor.path(recordsDir), string(ref)), filepath.Join(r.path(recordsDir), string(ref))); {
		case errors.Is(err, fs.ErrNotExist):
			return records.ErrNotFound
		case errors.Is(err, fs.ErrExist):
			return nil
		default:
			return err
		}
	})
}
