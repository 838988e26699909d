package trigger

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// The reasons for which an event starts no run, whatever the triggers are.
const (
	ReasonOwnEvent   = "OwnEvent"
	ReasonNotAllowed = "NotAllowed"
	ReasonMoved      = "Moved"
)

// Vet completes an event, and refuses one of Baton's own or of someone who may not write to its
// repository. Its error wraps forge.ErrRedundant for an event that nobody needs to hear of.
func Vet(ctx context.Context, client forge.Client, event *v1.Event) (*Mismatch, error) {
	if refusal, err := checkNotOwn(ctx, client, event); refusal != nil || err != nil {
		return refusal, err
	}
	// Only the complete event says who is behind a failed check. A stranger's other events are not worth the calls.
	if event.Type == v1.EventCheckFailed {
		if refusal, err := complete(ctx, client, event); refusal != nil || err != nil {
			return refusal, err
		}
		if refusal, err := checkNotOwn(ctx, client, event); refusal != nil || err != nil {
			return refusal, err
		}
		return checkCanWrite(ctx, client, event)
	}
	if refusal, err := checkCanWrite(ctx, client, event); refusal != nil || err != nil {
		return refusal, err
	}
	return complete(ctx, client, event)
}

func checkNotOwn(ctx context.Context, client forge.Client, event *v1.Event) (*Mismatch, error) {
	login, err := client.Login(ctx)
	if err != nil {
		return nil, err
	}
	return OwnEvent(event, login), nil
}

// OwnEvent is nil unless the account with the login has caused the event.
func OwnEvent(event *v1.Event, login string) *Mismatch {
	if login == "" || !strings.EqualFold(event.Author, login) {
		return nil
	}
	return &Mismatch{ReasonOwnEvent, event.Author + " is Baton's own account, whose actions start no run"}
}

func checkCanWrite(ctx context.Context, client forge.Client, event *v1.Event) (*Mismatch, error) {
	if allowed, err := client.CanWrite(ctx, event.Repository, event.Author); allowed || err != nil {
		return nil, err
	}
	return &Mismatch{ReasonNotAllowed, fmt.Sprintf("%s may not write to %s", event.Author, event.Repository)}, nil
}

func complete(ctx context.Context, client forge.Client, event *v1.Event) (*Mismatch, error) {
	err := client.Complete(ctx, event)
	switch {
	case errors.Is(err, forge.ErrMoved):
		return &Mismatch{ReasonMoved, err.Error()}, nil
	case errors.Is(err, forge.ErrOthersFork):
		return &Mismatch{ReasonNotAllowed, err.Error()}, nil
	}
	return nil, err
}
