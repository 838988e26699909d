package cli

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/event"
	"baton.dev/baton/internal/local/checkout"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/trigger"
)

const noEvent = "none"

// takeEvent puts into spec the event of --event or of the job in Actions, if there is one. It says
// on which forge the run may comment, and whether it is to start at all.
func (c *runCommand) takeEvent(ctx context.Context, w *client.Workflow, spec *v1.WorkflowRunSpec) (_ protocol.ForgeSite, starts bool, _ error) {
	path := c.eventFile(w)
	triggers, problems := trigger.Compile(w.Spec)
	if path == "" || problems.HasErrors() { // The compiler reports those, with their lines.
		return protocol.ForgeSite{}, true, nil
	}
	start, err := event.Read(ctx, path, triggers, c.env)
	switch {
	case errors.As(err, &event.InvalidError{}):
		return start.Site, false, usageError{err}
	case err != nil:
		return start.Site, false, err
	case start.Ignored != "":
		c.con.err.Say("The event starts no run: %s.", start.Ignored)
		return start.Site, false, nil
	case start.Event == nil:
		return start.Site, true, nil
	}
	c.con.err.Say("Event: %s", trigger.Describe(start.Event))
	if start.Rehearsal != "" {
		c.con.warn("%s, so the forge is not asked about the event or its author, and no comment is posted", start.Rehearsal)
	}
	spec.Event = start.Event
	if len(triggers) > 0 {
		spec.Input = start.Input
	}
	return start.Site, true, nil
}

// eventFile leaves a job's payload alone for a workflow that has no use for it.
func (c *runCommand) eventFile(w *client.Workflow) string {
	switch ofJob := c.env.Get(event.EnvPath); {
	case c.event == noEvent || c.dryRun:
		return ""
	case c.event != "" || ofJob == "":
		return c.event
	default:
		if p, _ := w.Compile(compile.Options{}); p != nil && (p.UsesEvent || len(w.Spec.Triggers) > 0) {
			return ofJob
		}
		return ""
	}
}

// checkCommit keeps a run from pushing what it has made of another commit than the event's.
func (c *runCommand) checkCommit(ctx context.Context, p *program.Program, dir string) error {
	e := p.Run.Event
	if e == nil || e.SHA == "" {
		return nil
	}
	here, err := checkout.Find(ctx, dir, c.env)
	switch {
	case err != nil || here.Head(ctx) == e.SHA:
		return err
	case p.Has(program.KindPush) && !e.Fork:
		return usagef("the workflow pushes, and this directory is not at the event's commit %.64q: check that out first", e.SHA)
	}
	c.con.warn("this directory is not at the event's commit %.64q", e.SHA)
	return nil
}
