package hooks

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/run/runname"
)

const (
	// Each write of a run's status stores its event again, so that is kept well below etcd's limit.
	maxPayload = 256 << 10
	maxText    = 256 << 10
	// maxStem keeps a run's name within the length of a label.
	maxStem = 50
)

// runName is the same for each delivery of an event. Only the body is signed, so no header is used.
func runName(workflow string, body [sha256.Size]byte, event *v1.Event) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %s %s", body, workflow, event.Label))
	return fmt.Sprintf("%s-%x", runname.Cut(workflow, maxStem), sum[:6])
}

// newRun has no owner and none of the Workflow's labels, so that it outlasts the Workflow and no
// GitOps tool takes it for its own. Its only error is that the event is too large.
func newRun(workflow *v1.Workflow, name string, trigger v1.Trigger, event v1.Event, input string) (*v1.WorkflowRun, error) {
	text := len(event.Title) + len(event.Body)
	for _, comment := range event.Comments {
		text += len(comment.Path) + len(comment.Body)
	}
	// A run on a part of what was asked for would seem to have done it all.
	if text > maxText {
		return nil, fmt.Errorf("its text and line comments have %d bytes, and the limit is %d", text, maxText)
	}
	run := &v1.WorkflowRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: workflow.Namespace, Name: name, Labels: map[string]string{v1.LabelGenerated: v1.GeneratedByTrigger}},
		Spec: v1.WorkflowRunSpec{
			WorkflowRef: &corev1.LocalObjectReference{Name: workflow.Name},
			Event:       &event, Input: input, ContinueSessions: trigger.ContinueSessions,
			StartedBy: v1.ForgeUser(event.Forge, event.Author),
		},
	}
	if event.Number != 0 {
		run.Labels[v1.LabelSubject] = event.Subject().Label(event.Forge)
	}
	if len(event.Payload) > maxPayload || objectsize.Check(run) != nil {
		event.Payload = ""
	}
	return run, objectsize.Check(run)
}
