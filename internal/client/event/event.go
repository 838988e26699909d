// Package event does for a local run what the hook server does on a cluster: it reads a forge's
// payload, and decides whether that starts a run.
package event

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/local/checkout"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/workflow/trigger"
)

// EnvPath names the payload of a job in the Actions of GitHub, Gitea and Forgejo.
const (
	EnvPath   = "GITHUB_EVENT_PATH"
	envName   = "GITHUB_EVENT_NAME"
	envServer = "GITHUB_SERVER_URL"
)

// byMaintainers are the events of Actions that Baton has no type for, and that no stranger can cause.
// Any other such event starts nothing, since nobody's rights would have been checked.
var byMaintainers = []string{
	"workflow_dispatch", "schedule", "repository_dispatch", "release", "create", "delete", "merge_group", "deployment",
}

// InvalidError is a fault in what the user has given.
type InvalidError struct{ error }

// Start is what a payload comes to.
type Start struct {
	// Ignored says why no run starts. The rest is then empty.
	Ignored string
	// Event is nil for a run without one.
	Event *v1.Event
	// Input is what a trigger gives.
	Input string
	// Site is the forge that has been asked. Without one, Rehearsal says why not.
	Site      protocol.ForgeSite
	Rehearsal string
}

// Read decides on the payload in a file, for a workflow with these triggers that is to run in the
// current directory. A workflow without triggers takes any event.
func Read(ctx context.Context, path string, triggers []trigger.Trigger, env local.Env) (Start, error) {
	inActions, name := path == env.Get(EnvPath), ""
	if inActions {
		name = env.Get(envName)
	}
	if slices.Contains(byMaintainers, name) {
		return Start{}, nil
	}
	payload, err := readPayload(path, name)
	if err != nil {
		return Start{}, InvalidError{err}
	} else if len(payload.Events) == 0 {
		return Start{Ignored: "Baton has no type of event for the payload"}, nil
	}

	start := Start{Site: protocol.ForgeSite{Type: payload.Type, URL: strings.TrimRight(payload.URL, "/")}}
	variable := strings.ToUpper(string(payload.Type)) + "_TOKEN"
	token := env.Get(variable)
	switch {
	case inActions && (token == "" || env.Get(envServer) == ""):
		return Start{}, InvalidError{fmt.Errorf("the rights of the event's author cannot be checked without %s and %s: give the step env: {%[1]s: ${{ github.token }}}, or pass --event none", variable, envServer)}
	case inActions:
		start.Site.URL = strings.TrimRight(env.Get(envServer), "/")
	case token == "":
		return decide(ctx, Start{Rehearsal: variable + " is not set"}, payload.Events, triggers, nil)
	default:
		// Anyone may have written the file, so it alone does not say who gets the token.
		if known, err := hasRemoteOn(ctx, start.Site, env); err != nil {
			return Start{}, err
		} else if !known {
			return decide(ctx, Start{Rehearsal: "no remote of this directory is on the payload's forge"}, payload.Events, triggers, nil)
		}
	}
	client, err := clients.New(forge.Config{Type: start.Site.Type, URL: start.Site.URL, Token: token})
	if err != nil {
		return Start{}, err
	}
	return decide(ctx, start, payload.Events, triggers, client)
}

func readPayload(path, name string) (forge.Payload, error) {
	file, problems := source.Read(path)
	if file == nil {
		return forge.Payload{}, errors.New(strings.TrimSpace(problems.String()))
	}
	payload, err := clients.ReadPayload(name, []byte(file.Text))
	if err != nil {
		return payload, fmt.Errorf("%s: %w", path, err)
	}
	return payload, nil
}

func hasRemoteOn(ctx context.Context, site protocol.ForgeSite, env local.Env) (bool, error) {
	dir, err := os.Getwd()
	if err != nil {
		return false, err
	}
	here, err := checkout.Find(ctx, dir, env)
	if err != nil {
		return false, err
	}
	remotes, err := here.Remotes(ctx)
	return slices.ContainsFunc(remotes, func(remote string) bool { return forge.IsOn(remote, site) }), err
}

// decide takes the first of a payload's events that starts a run. Without a client, it asks no forge.
func decide(ctx context.Context, start Start, events []v1.Event, triggers []trigger.Trigger, client forge.Client) (Start, error) {
	var reasons []string
	for i := range events {
		event := &events[i]
		mismatch, err := vet(ctx, client, event)
		if err != nil {
			return Start{}, fmt.Errorf("asking %s about the event: %w", start.Site.URL, err)
		}
		if mismatch == nil && len(triggers) > 0 {
			start.Input, mismatch = trigger.MatchAny(triggers, event)
		}
		if mismatch == nil {
			start.Event = event
			return start, nil
		}
		reasons = append(reasons, mismatch.Message)
	}
	return Start{Ignored: strings.Join(slices.Compact(reasons), "; ")}, nil
}

func vet(ctx context.Context, client forge.Client, event *v1.Event) (*trigger.Mismatch, error) {
	if client == nil {
		return nil, nil
	}
	mismatch, err := trigger.Vet(ctx, client, event)
	if errors.Is(err, forge.ErrRedundant) {
		return &trigger.Mismatch{Message: err.Error()}, nil
	}
	return mismatch, err
}
