package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/workflow/trigger"
)

// maxStarts is how many of one event's runs are created at once.
const maxStarts = 8

// startAll gives each Workflow its run, even if another's cannot be made.
func (d *Dispatcher) startAll(ctx context.Context, e *received, workflows []*v1.Workflow, r *result) (failures error) {
	var starts errgroup.Group
	var mu sync.Mutex
	starts.SetLimit(maxStarts)
	for _, workflow := range workflows {
		starts.Go(func() error {
			key := client.ObjectKey{Namespace: workflow.Namespace, Name: runName(workflow.Name, forge.Origin(&e.Event, e.digest), &e.Event)}
			refusal, err := d.start(ctx, e, workflow, key)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case refusal != nil:
				d.ignore(e, refusal, workflow)
			case err == nil || errors.Is(err, errRepeated):
				r.runs, r.created = append(r.runs, key.String()), r.created || err == nil
			default:
				d.ignore(e, &trigger.Mismatch{Reason: reasonFailedCreate, Message: err.Error()}, workflow)
				failures = errors.Join(failures, fmt.Errorf("creating run %s: %w", key, err))
			}
			return nil
		})
	}
	_ = starts.Wait() // The errors are in failures.
	slices.Sort(r.runs)
	return failures
}

var errRepeated = errors.New("an earlier delivery has started the run")

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=create

func (d *Dispatcher) start(ctx context.Context, e *received, workflow *v1.Workflow, key client.ObjectKey) (refusal *trigger.Mismatch, err error) {
	if d.forges.Cache.Get(ctx, key, &v1.WorkflowRun{}) == nil {
		return nil, errRepeated
	}
	index, input, refusal := match(workflow, &e.Event)
	if refusal != nil {
		return refusal, nil
	}
	matched := workflow.Spec.Triggers[index]
	run, err := newRun(workflow, key.Name, matched, e.Event, input)
	if err != nil {
		return &trigger.Mismatch{Reason: reasonTooLarge, Message: err.Error()}, nil //nolint:nilerr // Another delivery would be as large.
	}

	limit, allowed := cmp.Or(matched.RunsPerHour, defaultRunsPerHour), false
	if err := d.status.update(ctx, client.ObjectKeyFromObject(workflow), func(status *v1.WorkflowStatus) (added bool) {
		allowed, added = countRun(status, v1.TriggeredRun{Time: e.time, Trigger: int32(index), Name: key.Name}, limit)
		return added
	}); err != nil {
		return nil, err
	} else if !allowed {
		return &trigger.Mismatch{Reason: reasonRateLimited, Message: fmt.Sprintf("triggers[%d] has reached its runsPerHour of %d", index, limit)}, nil
	}

	if err = retry(ctx, func() error { return d.live.Create(ctx, run) }); apierrors.IsAlreadyExists(err) {
		return nil, errRepeated
	} else if err == nil {
		logr.FromContextOrDiscard(ctx).Info("A trigger has made a run", "run", key, "event", e.Type, "repository", e.Repository, "author", e.Author)
	}
	return nil, err
}

// match finds the first trigger of a Workflow that an event matches.
func match(workflow *v1.Workflow, event *v1.Event) (index int, input string, refusal *trigger.Mismatch) {
	// The runs of an invalid Workflow would pile up, and all be paid for once it is corrected.
	ready := meta.FindStatusCondition(workflow.Status.Conditions, v1.ConditionReady)
	if ready != nil && ready.ObservedGeneration == workflow.Generation && ready.Reason == string(v1.ReasonInvalid) {
		return 0, "", &trigger.Mismatch{Reason: reasonInvalid, Message: "the Workflow is invalid: " + ready.Message}
	}
	triggers, problems := trigger.Compile(workflow.Spec)
	if problems.HasErrors() {
		return 0, "", &trigger.Mismatch{Reason: reasonInvalid, Message: "the Workflow is invalid: " + problems.String()}
	}
	return trigger.First(triggers, event)
}
