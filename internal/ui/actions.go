package ui

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
)

// actionRequest holds the arguments of any action.
type actionRequest struct {
	// UID is the run that the page has shown.
	UID     types.UID         `json:"uid"`
	Wait    int32             `json:"wait"`
	Action  v1.DecisionAction `json:"action"`
	Message string            `json:"message"`
	From    string            `json:"from"`
	Budget  v1.Limit          `json:"budget"`
}

// act does what a button asks, and answers with the run to look at next.
func (s server) act(w http.ResponseWriter, r *http.Request, run client.Run) error {
	var request actionRequest
	if err := readJSON(r, &request); err != nil {
		return err
	}
	if err := requireShown(run, request.UID); err != nil {
		return err
	}
	next, err := s.Background.Drive(func() (client.Active, error) {
		return request.apply(r.Context(), s.Client, run, r.PathValue("action"))
	})
	if err != nil {
		return err
	}
	return writeJSON(w, viewOf(next))
}

// sendDenials lets an open page find out that a role has been granted.
func sendDenials(w http.ResponseWriter, r *http.Request, run client.Run) error {
	return writeJSON(w, client.DenialsOn(run)(r.Context(), run.Object()))
}

// requireShown fails if a page has shown a run, and another has its name by now.
func requireShown(run client.Run, shown types.UID) error {
	if object := run.Object(); shown != "" && shown != object.OriginUID() {
		return fmt.Errorf("the run %s was deleted, and another has its name now", object.Name)
	}
	return nil
}

func (a actionRequest) apply(ctx context.Context, runs Client, run client.Run, action string) (client.Active, error) {
	switch action {
	case "resume":
		next, _, err := runs.Resume(ctx, run, client.ResumeOptions{From: a.From, Budget: a.Budget})
		return next, err
	case "decide":
		decision := v1.DecisionSpec{Wait: a.Wait, Action: a.Action, Message: a.Message}
		if a.Action == v1.ActionRaiseBudget {
			decision.Budget = &a.Budget
		}
		return client.Decide(ctx, run, decision)
	case "cancel":
		return client.Active{Run: run}, client.Cancel(ctx, run)
	case "suspend":
		return client.Active{Run: run}, client.Suspend(ctx, run)
	}
	return client.Active{}, fmt.Errorf("%w: there is no action %q", errBadRequest, action)
}
