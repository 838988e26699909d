package admission

import (
	"context"
	"errors"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/resume"
)

// inheritParts copies each part within the place where it is, so none passes from the bucket into etcd.
func (a Admitter) inheritParts(ctx context.Context, plan *resume.Plan, predecessor, run *v1.WorkflowRun) error {
	from, to := runrecords.Store{Client: a.Live, Run: predecessor}, runrecords.Store{Client: a.Live, Run: run}
	bucket := &archive.Parts{Archive: a.Archive, ID: archive.IDOf(run)}
	err := plan.CopyParts(ctx, func(ctx context.Context, ref v1.Ref) error {
		data, err := from.Get(ctx, ref)
		if err == nil {
			return records.PutOnce(ctx, to, ref, data)
		}
		if errors.Is(err, records.ErrNotFound) && a.Archive != nil {
			if err = bucket.Inherit(ctx, archive.IDOf(predecessor), ref); errors.Is(err, archive.ErrNotFound) {
				return records.ErrNotFound
			}
		}
		return err
	})
	if errors.Is(err, archive.ErrUnavailable) {
		return waiting(v1.ReasonRecordUnavailable, fmt.Sprintf("copying the files of %s: %v", predecessor.Name, err), resumeRecheck)
	}
	return err
}
