package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archiveapi"
	"baton.dev/baton/internal/run/records"
)

// latestArchived is how many archived runs a list has, unless it is for a month or a day.
const latestArchived = 50

// maxLatestPages bounds the search for those, where a page has only the runs of some namespaces.
const maxLatestPages = 10

// errNotArchived is also the answer of a cluster without an archive, and to a role that does not know of one.
var errNotArchived = errors.New("it is not in an archive")

func (c *Cluster) archivedRuns(path ...string) *rest.Request {
	request := c.core.Get().AbsPath(archiveapi.Path).Namespace(c.Namespace).Resource(archiveapi.Resource)
	if len(path) > 0 {
		request = request.Name(path[0]).Suffix(path[1:]...)
	}
	return request
}

func (c *Cluster) fetchArchived(ctx context.Context, request *rest.Request, into any) error {
	result := request.Do(ctx)
	switch err := result.Error(); {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return errNotArchived
	case err != nil:
		return fmt.Errorf("the archive cannot be read: %w", err)
	}
	data, _ := result.Raw()
	return json.Unmarshal(data, into)
}

// ListArchived gives summaries of runs that have been deleted: all that ended in a month or on a day,
// or else the latest. More says whether it has left any out.
func (c *Cluster) ListArchived(ctx context.Context, ended string) (runs []*Run, more bool, err error) {
	for next, pages := "", 1; ; pages++ {
		request := c.archivedRuns().Param(archiveapi.ParamEnded, ended).Param("continue", next)
		if ended == "" {
			request.Param("limit", strconv.Itoa(latestArchived))
		}
		var page archiveapi.RunList
		if err := c.fetchArchived(ctx, request, &page); errors.Is(err, errNotArchived) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		for i := range page.Items {
			runs = append(runs, c.deletedRun(&page.Items[i].WorkflowRun))
		}
		if next = page.Continue; next == "" || (ended == "" && (len(runs) >= latestArchived || pages == maxLatestPages)) {
			return runs, next != "", nil
		}
	}
}

func (c *Cluster) deletedRun(object *v1.WorkflowRun) *Run {
	object.Status.Records = v1.RecordsStatus{Archived: true, Removed: v1.ReasonArchived}
	run := c.Run(object)
	run.deleted = true
	return run
}

// openDeleted finds a run that is only in the archive.
func (c *Cluster) openDeleted(ctx context.Context, name string) (*Run, error) {
	var archived v1.WorkflowRun
	if err := c.fetchArchived(ctx, c.archivedRuns(name), &archived); err != nil {
		return nil, err
	}
	return c.deletedRun(&archived), nil
}

// Deleted reports whether the run is only in the archive.
func (r *Run) Deleted() bool { return r.deleted }

// Whole is the run with the status that it ended with, where a list or etcd has only its summary.
// It returns the run as it is if the archive does not have it, or with an error.
func (r *Run) Whole(ctx context.Context) (*Run, error) {
	kept := r.object.Status.Records
	if kept.Removed == "" || r.object.Status.State.Program != "" {
		return r, nil
	}
	var archived v1.WorkflowRun
	switch err := r.cluster.fetchArchived(ctx, r.cluster.archivedRuns(archiveapi.ExactName(r.object)), &archived); {
	case errors.Is(err, errNotArchived) && (kept.Archived || kept.Removed == v1.ReasonArchived):
		return r, &WithheldError{fmt.Sprintf("only a summary of %s is left, since the archive no longer has it or is closed to you", r.object.Name), err}
	case errors.Is(err, errNotArchived):
		return r, nil
	case err != nil:
		return r, err
	}
	object := *r.object
	object.Status = archived.Status
	object.Status.Records = v1.RecordsStatus{Archived: true, Removed: kept.Removed}
	return &Run{cluster: r.cluster, object: &object, deleted: r.deleted}, nil
}

// Unreadable says why a run that was opened has only the summary that etcd keeps of an archived one, or is nil.
func (r *Run) Unreadable() error { return r.unreadable }

// Notices say what the user should know of the run's copy in the archive.
func (r *Run) Notices() []string {
	switch why := r.object.Status.Records.ArchiveError; {
	case r.deleted:
		return []string{"The run has been deleted, and is shown from the archive."}
	case r.unreadable != nil:
		return []string{"Its steps cannot be shown: " + r.unreadable.Error()}
	case why != "":
		return []string{"The run has not moved to the archive yet: " + why}
	}
	return nil
}

func (r *Run) archivedRecord(ctx context.Context, ref v1.Ref) ([]byte, error) {
	result := r.cluster.archivedRuns(archiveapi.ExactName(r.object), archiveapi.Records, string(ref)).Do(ctx)
	switch err := result.Error(); {
	case err == nil:
		return result.Raw()
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && !r.object.Status.Records.Archived:
		return nil, records.ErrNotFound
	default:
		return nil, err
	}
}
