package hooks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/workflow/trigger"
)

// The reasons for which an event starts no run, beside those of the package trigger.
const (
	reasonOwnEvent     = "OwnEvent"
	reasonNotAllowed   = "NotAllowed"
	reasonMoved        = "Moved"
	reasonForgeError   = "ForgeError"
	reasonInvalid      = "Invalid"
	reasonTooLarge     = "TooLarge"
	reasonRateLimited  = "RateLimited"
	reasonFailedCreate = "FailedCreate"
)

const (
	ownCommand = "/baton"
	// maxNote bounds each text of an ignored event.
	maxNote = 300
)

// Commands acts on the /baton command of someone who may write to the repository.
type Commands func(context.Context, forges.Connection, *v1.Event) (handled bool, err error)

// Dispatcher acts on the events of signed deliveries.
type Dispatcher struct {
	forges   *forges.Registry
	live     client.Client
	commands Commands
	clock    clock.PassiveClock
	status   *statusWriter
	ignored  *ignoredEvents
}

// NewDispatcher takes a client that does not read from the cache.
func NewDispatcher(registry *forges.Registry, live client.Client, commands Commands, clock clock.PassiveClock) *Dispatcher {
	status := &statusWriter{live: live, locks: keymutex.NewHashed(statusLocks)}
	return &Dispatcher{forges: registry, live: live, commands: commands, clock: clock, status: status, ignored: newIgnoredEvents(status)}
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

func (d *Dispatcher) dispatch(ctx context.Context, host *v1.Forge, body []byte, events []v1.Event) (r result, err error) {
	now, digest := metav1.NewTime(d.clock.Now()), sha256.Sum256(body)
	for _, event := range events {
		event.Forge = host.Name
		err = errors.Join(err, d.act(ctx, &received{Event: event, host: host, time: now, digest: digest}, &r))
	}
	return r, err
}

// act calls the forge only for an event that may start or steer a run.
func (d *Dispatcher) act(ctx context.Context, e *received, r *result) error {
	workflows, err := d.concerned(ctx, e)
	if err != nil {
		return err
	}
	own := e.isBy(e.host.Status.Login)
	if !e.isCommand() {
		workflows = slices.DeleteFunc(workflows, func(workflow *v1.Workflow) bool {
			mismatch := missingCommand(workflow, &e.Event)
			if mismatch != nil && !own {
				d.ignore(e, mismatch, workflow)
			}
			return mismatch != nil
		})
		if len(workflows) == 0 {
			return nil
		}
	}
	if own {
		d.ignore(e, e.ownEvent(), workflows...)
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
	case e.isCommand():
		r.command = true
		_, err := d.commands(ctx, connection, &e.Event)
		return err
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
	var commands []string
	for _, t := range workflow.Spec.Triggers {
		if !trigger.Concerns(t, event) {
			continue
		}
		if _, found := trigger.CutCommand(event.Body, t.Command); found || t.Command == "" {
			return nil
		}
		commands = append(commands, t.Command)
	}
	return &trigger.Mismatch{Reason: trigger.ReasonNoCommand, Message: "the text does not start with " + strings.Join(commands, " or ")}
}

// complete checks who is behind an event, and adds what its payload lacks.
func (e *received) complete(ctx context.Context, connection forges.Connection) (refusal *trigger.Mismatch, err error) {
	// A bot reports a failed check, and only the forge can say whose commit it was.
	if e.Type == v1.EventCheckFailed {
		if refusal, err = e.checkNotOwn(ctx, connection); refusal != nil || err != nil {
			return refusal, err
		}
		if err = connection.Complete(ctx, &e.Event); err != nil {
			return nil, err
		}
		return e.checkAuthor(ctx, connection)
	}
	if refusal, err = e.checkAuthor(ctx, connection); refusal != nil || err != nil {
		return refusal, err
	}
	switch err = connection.Complete(ctx, &e.Event); {
	case !errors.Is(err, forge.ErrMoved):
		return nil, err
	case e.isCommand(): // It is for a run that has its commit already.
		return nil, nil
	}
	return &trigger.Mismatch{Reason: reasonMoved, Message: err.Error()}, nil
}

func (e *received) checkAuthor(ctx context.Context, connection forges.Connection) (*trigger.Mismatch, error) {
	if refusal, err := e.checkNotOwn(ctx, connection); refusal != nil || err != nil {
		return refusal, err
	}
	if allowed, err := connection.CanWrite(ctx, e.Repository, e.Author); allowed || err != nil {
		return nil, err
	}
	return &trigger.Mismatch{Reason: reasonNotAllowed, Message: fmt.Sprintf("%s may not write to %s", e.Author, e.Repository)}, nil
}

// checkNotOwn asks the client, since the Forge's status lags behind a change of account.
func (e *received) checkNotOwn(ctx context.Context, connection forges.Connection) (*trigger.Mismatch, error) {
	if login, err := connection.Login(ctx); err != nil || !e.isBy(login) {
		return nil, err
	}
	return e.ownEvent(), nil
}

func (e *received) isBy(login string) bool { return login != "" && strings.EqualFold(e.Author, login) }

func (e *received) ownEvent() *trigger.Mismatch {
	return &trigger.Mismatch{Reason: reasonOwnEvent, Message: e.Author + " is Baton's own account, whose actions start no run"}
}

func (e *received) isCommand() bool {
	_, found := trigger.CutCommand(e.Body, ownCommand)
	return found && (e.Type == v1.EventComment || e.Type == v1.EventReview)
}

// ignore notes in the status of some Workflows why an event starts none of their runs.
func (d *Dispatcher) ignore(e *received, why *trigger.Mismatch, workflows ...*v1.Workflow) {
	place := e.Repository
	if e.Number != 0 {
		place = fmt.Sprintf("%s#%d", place, e.Number)
	}
	note := v1.IgnoredEvent{
		Time: e.time, Event: clip.Line(fmt.Sprintf("%s %s%s on %s by %s", e.Type, e.Label, e.Check, place, e.Author), maxNote),
		Reason: why.Reason, Message: clip.Line(why.Message, maxNote),
	}
	for _, workflow := range workflows {
		d.ignored.add(client.ObjectKeyFromObject(workflow), note)
	}
}
