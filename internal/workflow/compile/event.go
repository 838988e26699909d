package compile

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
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

// urlOrigin is an address up to where its path starts, whatever placeholders it has.
var urlOrigin = regexp.MustCompile(`^([^/]*://)?[^/]*`)

// checkServerTargets keeps text from a forge from choosing the host or the program of an MCP server.
// Their settings read only inputs, and such text can reach those only through a step's with.
func (c *compiler) checkServerTargets() {
	if len(c.spec.Triggers) == 0 && c.program.Run.Event == nil && !c.expansion.usesEvent {
		return
	}
	for _, step := range c.nodes {
		for _, name := range sortedKeys(step.role.MCPServers) {
			server := step.role.MCPServers[name]
			target := urlOrigin.FindString(server.URL)
			if len(server.Command) > 0 {
				target = server.Command[0]
			}
			for _, variable := range template.Setting(target, step.owner.names.HasInput).Variables() {
				step.owner.checkNotOpen(strings.TrimPrefix(variable, expr.VarInputs+"."), name)
			}
		}
	}
}

func (c *compiler) checkNotOpen(input, server string) {
	if c.call == nil {
		return
	}
	_, err := c.valuesOfInput(input)
	if open, isOpen := errors.AsType[openError](err); isOpen {
		c.call.step.at.In("with").In(input).Errorf("reads %s, and would let an event choose the host or the program of the MCP server '%s'", open.variable, server).
			Hint("write the value out, or choose between written ones with CONDITION ? A : B")
	}
}

// keepEvent is the request of a successor, with the event of the earlier run. Another event would
// lift the limits of a fork's run from that fork's files. The request may repeat the event, and so
// supply a payload that the earlier program left out.
func keepEvent(top diag.Site, earlier *program.Program, run RunRequest) *RunRequest {
	asked := run.Event
	run.Event = earlier.Run.Event.DeepCopy()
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
