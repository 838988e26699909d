package cluster

import (
	"context"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Denials are what the caller may not do to a run.
type Denials struct {
	// Read is to read its results.
	Read bool `json:"read,omitempty"`
	// Change is to suspend it, to cancel it, and to let it go on.
	Change bool `json:"change,omitempty"`
	// Resume is to start a successor.
	Resume bool `json:"resume,omitempty"`
	// Waits has the reason for each wait on which the caller may not decide.
	Waits map[int32]string `json:"waits,omitempty"`
}

// Denials gives a function that asks the cluster about each right once. It is not safe for concurrent use.
func (r *Run) Denials() func(context.Context, *v1.WorkflowRun) Denials {
	decider, verdicts := r.cluster.Decider(), map[access]bool{}
	denies := func(ctx context.Context, request access) bool {
		allowed, known := verdicts[request]
		if !known {
			var err error
			if allowed, err = r.cluster.review(ctx, request); err != nil {
				return false
			}
			verdicts[request] = allowed
		}
		return !allowed
	}
	patchThis := patchRuns
	patchThis.name = r.object.Name

	return func(ctx context.Context, run *v1.WorkflowRun) Denials {
		if run.Status.Phase.Final() {
			return Denials{Read: denies(ctx, getRecords), Resume: denies(ctx, createRuns)}
		}
		denials := Denials{Read: denies(ctx, getRecords), Change: denies(ctx, patchThis), Waits: map[int32]string{}}
		mine, err := decider.Waits(ctx, run)
		for _, wait := range run.Status.Waits {
			switch {
			case err != nil || slices.ContainsFunc(mine, func(own v1.Wait) bool { return own.ID == wait.ID }):
			case decider.allowed[run.Namespace]:
				denials.Waits[wait.ID] = "You are not among the approvers of this step."
			default:
				denials.Waits[wait.ID] = "To decide on this, you need the role " + roleApprove + " in " + run.Namespace + "."
			}
		}
		return denials
	}
}
