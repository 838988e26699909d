package ui

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
)

type replacedRun struct{ client.Run }

func (replacedRun) Object() *v1.WorkflowRun {
	return &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Name: "release", UID: "new"}}
}

func TestADecisionDoesNotReachAnotherRunOfTheSameName(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(`{"uid": "old", "wait": 1, "action": "Approve"}`))
	if err := (server{}).act(httptest.NewRecorder(), request, replacedRun{}); err == nil || !strings.Contains(err.Error(), "another has its name") {
		t.Errorf("got %v", err)
	}
}
