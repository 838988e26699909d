package ui

import (
	"fmt"
	"net/http"

	v1 "baton.dev/baton/api/v1alpha1"
)

// order holds the arguments of any action.
type order struct {
	Wait    int32             `json:"wait"`
	Action  v1.DecisionAction `json:"action"`
	Message string            `json:"message"`
	From    string            `json:"from"`
	Budget  v1.Limit          `json:"budget"`
}

// steer acts on a run, and answers with the run to look at next.
func steer(w http.ResponseWriter, r *http.Request, run Run) error {
	var o order
	err := readJSON(r, &o)
	if err != nil {
		return err
	}
	ctx, next := r.Context(), run.Object()
	switch action := r.PathValue("action"); {
	case action == "resume":
		next, err = run.Resume(ctx, o.From, o.Budget)
	case next.Status.Phase.Final():
		err = fmt.Errorf("%s has already ended: it is %s", next.Name, next.Status.Phase)
	case action == "decide":
		decision := v1.DecisionSpec{Wait: o.Wait, Action: o.Action, Message: o.Message}
		if o.Action == v1.ActionRaiseBudget {
			decision.Budget = &o.Budget
		}
		err = run.Decide(ctx, decision)
	case action == "cancel":
		err = run.Cancel(ctx)
	case action == "suspend":
		err = run.Suspend(ctx, true)
	default:
		err = fmt.Errorf("%w: there is no action %q", errBadRequest, action)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, viewOf(next))
}
