package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/resume"
	"baton.dev/baton/internal/workflow/compile"
)

// overridesRef names the record in which a successor keeps the overrides that it has inherited, since
// its spec cannot change and its predecessor may be deleted.
const overridesRef v1.Ref = "overrides"

// overrides are the fields of a run's spec that pass to a successor which leaves them out. The
// program cannot stand in for them: it has them merged with the workflow's, and may lack the payload.
type overrides struct {
	Event     *v1.Event       `json:"event,omitempty"`
	Pod       *v1.PodSettings `json:"pod,omitempty"`
	Workspace *v1.Workspace   `json:"workspace,omitempty"`
}

// loadOverrides returns those that a run was given or has inherited.
func loadOverrides(ctx context.Context, store records.Store, run *v1.WorkflowRun) (overrides, error) {
	var inherited overrides
	if run.Spec.ResumeFrom != nil {
		text, err := records.ReaderOf(ctx, store).Output(overridesRef)
		if err == nil {
			err = json.Unmarshal([]byte(text), &inherited)
		}
		if errors.Is(err, records.ErrCorrupt) {
			return overrides{}, fmt.Errorf("%w: %w", resume.ErrCannotResume, err)
		} else if err != nil && !errors.Is(err, records.ErrNotFound) {
			return overrides{}, err
		}
	}
	return overrides{
		Event: cmp.Or(run.Spec.Event, inherited.Event), Pod: cmp.Or(run.Spec.Pod, inherited.Pod), Workspace: cmp.Or(run.Spec.Workspace, inherited.Workspace),
	}, nil
}

// fill gives a request what it leaves out, and returns that.
func (o overrides) fill(request *compile.RunRequest) (inherited overrides) {
	if request.Event == nil {
		request.Event, inherited.Event = o.Event.DeepCopy(), o.Event
	}
	if request.Pod == nil {
		request.Pod, inherited.Pod = o.Pod.DeepCopy(), o.Pod
	}
	if request.Workspace == nil {
		request.Workspace, inherited.Workspace = o.Workspace.DeepCopy(), o.Workspace
	}
	return inherited
}

// save stores a successor's inherited overrides, if it has any, and returns the room that they take.
func (o overrides) save(ctx context.Context, store records.Store) (size int64, err error) {
	if o == (overrides{}) {
		return 0, nil
	}
	text, err := json.Marshal(o)
	if err != nil {
		return 0, err
	}
	encoded, err := records.Encode(&records.Record{Text: &records.Text{Value: string(text)}})
	if err != nil {
		return 0, err
	}
	return runstatus.StoredSize(len(encoded.Data)), records.PutOnce(ctx, store, overridesRef, encoded.Data)
}
