package compile

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// settlePayload leaves out of a cluster's program the largest part of the event, unless a step reads it.
func (c *compiler) settlePayload() {
	p := c.program
	switch event := p.Run.Event; {
	case event == nil || event.Payload == "":
	case c.expansion.readsPayload && !json.Valid([]byte(event.Payload)):
		c.top.WithSubject("the run").Errorf("has an event whose payload is not JSON")
	case !c.expansion.readsPayload && c.opts.Cluster:
		event.Payload = ""
	}
}

// keepEvent is the request of a successor, with the event of the earlier run. Another event would
// lift the limits of a fork's run from that fork's files. The request may repeat the event, and so
// supply a payload that the earlier program left out.
func keepEvent(top diag.Site, earlier *program.Program, run RunRequest) *RunRequest {
	asked := run.Event
	run.Event, run.Site = earlier.Run.Event.DeepCopy(), earlier.Site
	switch {
	case asked == nil:
	case !equality.Semantic.DeepEqual(withoutPayload(asked), withoutPayload(run.Event)):
		top.WithSubject("the run").Errorf("has another event than the run that it resumes").Hint("leave spec.event out, or start a new run")
	case run.Event.Payload == "":
		run.Event.Payload = asked.Payload
	}
	return &run
}

func withoutPayload(event *v1.Event) *v1.Event {
	if event = event.DeepCopy(); event != nil {
		event.Payload = ""
	}
	return event
}
