package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/agent/uplink"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
)

// attempt carries out an assignment.
type attempt struct {
	*protocol.Assignment
	host    *host
	gateway uplink.Gateway
	log     *activity.Log

	result protocol.Result
	// leftovers are removed once the result is posted, so that the next step need not wait for that.
	leftovers []func() error
}

// run returns when the work is over and none of its processes is left.
func (a *attempt) run(ctx context.Context) *protocol.Result {
	work := ctx
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		work, cancel = context.WithTimeout(ctx, a.Timeout)
		defer cancel()
	}
	err := a.isolate(work)
	proc.EndTree()
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = failure.Newf(v1.ReasonInterrupted, "the agent was told to stop")
	case work.Err() != nil:
		err = failure.Newf(v1.ReasonTimeout, "timed out after %s", a.Timeout)
	}
	if err = failure.Or(v1.ReasonSetupFailed, err); err != nil {
		a.result.Failure = &v1.Cause{Reason: failure.Reason(err), Message: err.Error()}
		if a.Command == nil {
			a.result.Output, a.result.JSON = "", nil
		}
	}
	a.result.Activity, a.result.ToolCalls = a.log.Summary()
	return &a.result
}

// isolate does the work in the workspace, or in a copy of it.
func (a *attempt) isolate(ctx context.Context) error {
	return a.workIn(ctx, a.host.workspace)
}

func (a *attempt) workIn(ctx context.Context, dir string) error {
	place, err := workspace.Open(dir, a.Workdir, a.host.env)
	if err != nil {
		return err
	}
	a.leftovers = append(a.leftovers, place.Root.Close)
	texts := workspace.Renderer{Place: place, Now: time.Now()}
	if a.Prompt != nil {
		texts.Role = a.Prompt.Role
	}
	variables, err := texts.RenderAll(ctx, a.Env)
	if err != nil {
		return err
	}
	for name, value := range variables {
		if strings.Contains(value, "\x00") {
			return failure.Newf(v1.ReasonSetupFailed, "the value of the variable %s has a NUL byte", name)
		}
		place.Env = place.Env.With(name + "=" + value)
	}
	switch {
	case a.Prompt != nil:
		return a.converse(ctx, place, texts)
	case a.Command != nil:
		return a.runCommand(ctx, place, texts)
	}
	return errors.New("the assignment holds no work that this agent knows")
}

func (a *attempt) cleanUp() {
	for _, remove := range slices.Backward(a.leftovers) {
		if err := remove(); err != nil {
			complain(err)
		}
	}
}
