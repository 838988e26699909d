package hooks

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/commands"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/workflow/trigger"
)

// The reasons for which an event starts no run, beside those of the package trigger.
const (
	reasonForgeError   = "ForgeError"
	reasonInvalid      = "Invalid"
	reasonTooLarge     = "TooLarge"
	reasonRateLimited  = "RateLimited"
	reasonFailedCreate = "FailedCreate"
)

// maxNote bounds each text of an ignored event.
const maxNote = 300

// Dispatcher acts on the events of signed deliveries.
type Dispatcher struct {
	forges   *forges.Registry
	live     client.Client
	commands commands.Handler
	clock    clock.PassiveClock
	status   *statusWriter
	ignored  *ignoredEvents
}

// NewDispatcher takes a client that does not read from the cache.
func NewDispatcher(registry *forges.Registry, live client.Client, recorder events.Recorder, clock clock.PassiveClock) *Dispatcher {
	status := &statusWriter{live: live, locks: keymutex.NewHashed(statusLocks)}
	return &Dispatcher{
		forges: registry, live: live, clock: clock, status: status, ignored: newIgnoredEvents(status),
		commands: commands.Handler{Live: live, Forges: registry, Events: recorder},
	}
}

// result is what a delivery has led to.
type result struct {
	// runs are NAMESPACE/NAME, and include those of an earlier delivery.
	runs             []string
	created, command bool
}

// received is one event of a delivery.
type received struct {
	v1.Event
	host *v1.Forge
	time metav1.Time
	// digest is that of the delivery's body.
	digest [sha256.Size]byte
}

func (d *Dispatcher) dispatch(ctx context.Context, host *v1.Forge, body []byte, all []v1.Event) (r result, err error) {
	now, digest := metav1.NewTime(d.clock.Now()), sha256.Sum256(body)
	for _, event := range all {
		event.Forge = host.Name
		err = errors.Join(err, d.act(ctx, &received{Event: event, host: host, time: now, digest: digest}, &r))
	}
	return r, err
}

// act calls the forge only for an event that may start or steer a run.
func (d *Dispatcher) act(ctx context.Context, e *received, r *result) error {
	if !forges.AnyGrantCovers(e.host, e.Repository) {
		return nil
	}
	workflows, err := d.concerned(ctx, e)
	if err != nil {
		return err
	}
	own := trigger.OwnEvent(&e.Event, e.host.Status.Login)
	if !commands.Is(&e.Event) {
		workflows = slices.DeleteFunc(workflows, func(workflow *v1.Workflow) bool {
			mismatch := missingCommand(workflow, &e.Event)
			if mismatch != nil && own == nil {
				d.ignore(e, mismatch, workflow)
			}
			return mismatch != nil
		})
		// A review may turn out to be a command, once the forge has told its text.
		if len(workflows) == 0 && e.Type != v1.EventReview {
			return nil
		}
	}
	if own != nil {
		d.ignore(e, own, workflows...)
		return nil
	}

	connection, err := d.forges.Open(ctx, e.host)
	var refusal *trigger.Mismatch
	if err == nil {
		refusal, err = e.complete(ctx, connection)
	}
	switch {
	case errors.Is(err, forge.ErrRedundant):
		return nil
	case err != nil:
		d.ignore(e, &trigger.Mismatch{Reason: reasonForgeError, Message: err.Error()}, workflows...)
		return err
	case refusal != nil:
		d.ignore(e, refusal, workflows...)
		return nil
	case commands.Is(&e.Event):
		r.command = true
		return d.commands.Handle(ctx, connection, &e.Event)
	}
	return d.startAll(ctx, e, workflows, r)
}

// concerned lists the Workflows that have a trigger for an event's type and repository, and may know
// of the event. They are the cache's own, and must not be changed.
func (d *Dispatcher) concerned(ctx context.Context, e *received) (concerned []*v1.Workflow, _ error) {
	var workflows v1.WorkflowList
	if err := d.forges.Cache.List(ctx, &workflows, cached.TriggeredBy(e.Forge), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range workflows.Items {
		workflow := &workflows.Items[i]
		if workflow.DeletionTimestamp != nil || workflow.Namespace == d.forges.Namespace ||
			!slices.ContainsFunc(workflow.Spec.Triggers, func(t v1.Trigger) bool { return trigger.Concerns(t, &e.Event) }) {
			continue
		}
		if err := d.forges.CheckGrant(ctx, e.host, workflow.Namespace, e.Repository); err == nil {
			concerned = append(concerned, workflow)
		} else if !errors.Is(err, forges.ErrNotGranted) && client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return concerned, nil
}

// missingCommand is nil unless an event is a Comment for none of a Workflow's commands. The body of a
// Review is not known until the forge has been asked.
func missingCommand(workflow *v1.Workflow, event *v1.Event) *trigger.Mismatch {
	if event.Type != v1.EventComment {
		return nil
	}
	var words []string
	for _, t := range workflow.Spec.Triggers {
		if !trigger.Concerns(t, event) {
			continue
		}
		if _, found := trigger.CutCommand(event.Body, t.Command); found || t.Command == "" {
			return nil
		}
		words = append(words, t.Command)
	}
	return &trigger.Mismatch{Reason: trigger.ReasonNoCommand, Message: "the text does not start with " + strings.Join(words, " or ")}
}

// complete checks who is behind an event, and adds what its payload lacks.
func (e *received) complete(ctx context.Context, connection forges.Connection) (*trigger.Mismatch, error) {
	refusal, err := trigger.Vet(ctx, connection, &e.Event)
	if refusal != nil && refusal.Reason == trigger.ReasonMoved && commands.Is(&e.Event) {
		return nil, nil // It is for a run that has its commit already.
	}
	return refusal, err
}

// ignore notes in the status of some Workflows why an event starts none of their runs.
func (d *Dispatcher) ignore(e *received, why *trigger.Mismatch, workflows ...*v1.Workflow) {
	note := v1.IgnoredEvent{Time: e.time, Event: clip.Line(trigger.Describe(&e.Event), maxNote), Reason: why.Reason, Message: clip.Line(why.Message, maxNote)}
	for _, workflow := range workflows {
		d.ignored.add(client.ObjectKeyFromObject(workflow), note)
	}
}
