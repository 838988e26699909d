// Package commands carries out the /baton commands in the comments of issues and pull requests.
package commands

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/markdown"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/forge"
)

// Handler carries out commands on any replica.
type Handler struct {
	// Live must not read from a cache.
	Live   client.Client
	Forges *forges.Registry
	Events events.Recorder
}

// refusal says, as Markdown, why a command has no effect.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// request is a command, with the comment that gave it.
type request struct {
	command
	host  *v1.Forge
	event *v1.Event
}

// Is reports whether an event is a command.
func Is(event *v1.Event) bool {
	_, found := parse(event.Body)
	return found && (event.Type == v1.EventComment || event.Type == v1.EventReview)
}

// Handle carries out an event that is a command, or replies why it has no effect. Its author must
// be someone who may write to the repository. Handling it again changes nothing.
func (h Handler) Handle(ctx context.Context, connection forges.Connection, event *v1.Event) (err error) {
	r := request{host: connection.Forge, event: event}
	r.command, _ = parse(event.Body)
	switch {
	case r.word == Cancel:
		err = h.cancel(ctx, r)
	case actions[r.word] != "":
		err = h.decide(ctx, r)
	default:
		err = refusal("the commands are `approve`, `reject`, `answer` and `cancel`")
	}
	if why, refused := errors.AsType[refusal](err); refused {
		body := fmt.Sprintf("The command of %s had no effect: %s.", markdown.Span(event.Author), why)
		_, err = connection.PutComment(ctx, forge.Comment{Subject: event.Subject(), Key: "reply/" + r.id(), Body: body})
	}
	return err
}

// runs lists those that the command can reach, also the ones that have ended.
func (h Handler) runs(ctx context.Context, r request) (granted []*v1.WorkflowRun, _ error) {
	all, err := subject.Runs(ctx, h.Live, r.event.Subject().Label(r.host.Name))
	if err != nil {
		return nil, err
	}
	for _, run := range all {
		if err := h.Forges.CheckGrant(ctx, r.host, run.Namespace, r.event.Repository); err == nil {
			granted = append(granted, run)
		} else if !errors.Is(err, forges.ErrNotGranted) {
			return nil, err
		}
	}
	return granted, nil
}

func (r request) user() string { return v1.ForgeUser(r.host.Name, r.event.Author) }

// id is the same for each delivery of one comment.
func (r request) id() string {
	e := r.event
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %q", e.Subject().Label(r.host.Name), e.Author, e.URL, r.written().Unix(), e.Body))
	return fmt.Sprintf("%x", sum[:8])
}

// written is the start of the second in which the comment was written. It is zero if the forge did not say.
func (r request) written() time.Time {
	if r.event.Time == nil {
		return time.Time{}
	}
	return r.event.Time.Truncate(time.Second)
}

// precedes reports whether the comment is known to have been written before a time.
func (r request) precedes(at time.Time) bool {
	return r.event.Time != nil && r.written().Before(at.Truncate(time.Second))
}
