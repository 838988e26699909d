package notify

import (
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/webhook"
)

// payload is the body of a webhook's call. It holds no output.
type payload struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"`
	Data      payloadData `json:"data"`
}

type payloadData struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	UID       types.UID         `json:"uid"`
	Workflow  string            `json:"workflow"`
	Labels    map[string]string `json:"labels,omitempty"`
	StartedBy v1.Starter        `json:"startedBy,omitzero"`
	Link      string            `json:"link,omitempty"`
	Reason    v1.Reason         `json:"reason"`
	Message   string            `json:"message,omitempty"`
	Spend     v1.Usage          `json:"spend"`
	Waits     []v1.Wait         `json:"waits,omitempty"`
}

func (s Sender) messageOf(run *v1.WorkflowRun, id string, now time.Time) (webhook.Message, error) {
	status, event := &run.Status, eventOf(&run.Status)
	if id == startedID {
		event = v1.NotifyStarted
	}
	body, err := json.Marshal(payload{
		Type: "run." + strings.ToLower(string(event)), Timestamp: now.UTC(),
		Data: payloadData{
			Namespace: run.Namespace, Name: run.Name, UID: run.UID, Workflow: run.WorkflowName(),
			Labels: run.Labels, StartedBy: run.Starter(),
			Link:   Link(s.Link, run),
			Reason: status.Reason, Message: status.Message, Spend: status.Spend.Usage, Waits: status.Waits,
		},
	})
	return webhook.Message{URL: status.Notification.URL, ID: string(run.OriginUID()) + "-" + id, At: now, JSON: body}, err
}

// Link is the address of a run's page, from a pattern with {namespace} and {name} in it.
func Link(pattern string, run *v1.WorkflowRun) string {
	return strings.NewReplacer("{namespace}", run.Namespace, "{name}", run.Name).Replace(pattern)
}
