package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/source/diag"
)

// PreviewResume says what Resume would use again and what it would run, and changes nothing.
func (c *Client) PreviewResume(ctx context.Context, run Run, options ResumeOptions) (preview string, warnings diag.List, err error) {
	object := run.Object()
	if object.Restored() && !object.Status.Phase.Final() {
		return "", nil, fmt.Errorf("%s was restored while it was under way: cancel it first, as a resume would", object.Name)
	} else if err := options.check(object); err != nil {
		return "", nil, err
	} else if !object.Status.Phase.Final() {
		return "The run has not ended, so it would go on where it is.", nil, nil
	}
	predecessor, isLocal := run.(*local.Run)
	if !isLocal {
		return c.previewOnCluster(ctx, object, options)
	}
	draft, warnings, err := c.draftSuccessor(ctx, predecessor, options)
	if err != nil {
		return "", nil, err
	}
	if preview, err = predecessor.PreviewSuccessor(ctx, draft.ended, draft.program, draft.setup, options.From); err != nil {
		return "", warnings, fmt.Errorf("%s: %w", object.Name, err)
	}
	return preview, warnings, nil
}

// previewOnCluster asks the operator, which alone knows the roles and models, through a run that never starts.
func (c *Client) previewOnCluster(ctx context.Context, predecessor *v1.WorkflowRun, options ResumeOptions) (string, diag.List, error) {
	asked, warnings, err := c.clusterSuccessor(ctx, predecessor, options, true)
	if err != nil {
		return "", warnings, err
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	var answer v1.WorkflowRunStatus
	err = asked.Watch(watching, func(run *v1.WorkflowRun) {
		if answer.Reason == "" && run.Status.Reason != "" {
			answer = run.Status
			stop()
		}
	}, nil)
	switch answer.Reason {
	case v1.ReasonDryRun:
		err = nil
	case "":
		err = cmp.Or(err, ctx.Err())
	default:
		answer.Message, err = "", fmt.Errorf("a resume would not start now: %s", answer.Message)
	}
	return answer.Message, warnings, errors.Join(err, asked.Delete(context.WithoutCancel(ctx)))
}
