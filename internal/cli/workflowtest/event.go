package workflowtest

import (
	"cmp"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/trigger"
)

// Event is that of a WorkflowRun, but for its payload, which is written as it is read.
type Event struct {
	v1.Event
	Payload apiextensionsv1.JSON `json:"payload"`
}

func (e *Event) validate() diag.List {
	if e == nil {
		return nil
	}
	report := &diag.Report{}
	at := report.Site().In("event")
	trigger.CheckType(at.In("type"), e.Type)
	if !forge.IsRepository(e.Repository) {
		at.In("repository").Errorf("must be a path such as acme/app")
	}
	return report.Problems()
}

// complete is the event of a case's run, with what a forge always says of a pull request. It is nil without one.
func (e *Event) complete() *v1.Event {
	if e == nil {
		return nil
	}
	event := e.DeepCopy()
	event.Payload = string(e.Payload.Raw)
	if event.PullRequest = e.PullRequest || e.Type == v1.EventPullRequest || e.Type == v1.EventReview; event.PullRequest {
		event.Branch, event.Base = cmp.Or(e.Branch, "change"), cmp.Or(e.Base, defaultBranch)
	}
	return event
}
