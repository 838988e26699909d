package admission

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/records"
)

// openEnded reads a run that is to be resumed, with its whole status and its records, wherever they are.
func (a Admitter) openEnded(ctx context.Context, key client.ObjectKey) (*v1.WorkflowRun, records.Store, error) {
	run := &v1.WorkflowRun{}
	err := a.Live.Get(ctx, key, run)
	kept := run.Status.Records
	hasLeft := apierrors.IsNotFound(err) || kept.Archived && kept.Removed != ""
	if a.Archive == nil || (!hasLeft && !kept.Archived) {
		return run, runrecords.Store{Client: a.Live, Run: run}, err
	}
	if hasLeft {
		archived, failed := a.Archive.Run(ctx, archive.ID{Namespace: key.Namespace, Name: key.Name, Origin: run.OriginUID()})
		switch {
		case errors.Is(failed, archive.ErrNotFound):
			return run, runrecords.Store{Client: a.Live, Run: run}, err
		case failed != nil:
			return nil, nil, waiting(v1.ReasonRecordUnavailable, fmt.Sprintf("reading %s: %v", key.Name, failed), resumeRecheck)
		case err != nil:
			run = &archived.WorkflowRun
		default:
			run.Status = archived.Status
		}
	}
	return run, archive.Records{Archive: a.Archive, ID: archive.IDOf(run), Left: runrecords.Store{Client: a.Live, Run: run}}, nil
}
