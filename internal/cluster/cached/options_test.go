package cached

import (
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestRunIsCachedWithoutTheTextsOfItsEvent(t *testing.T) {
	kept := v1.Event{Type: v1.EventReview, Forge: "git", Repository: "acme/app", Number: 7, SHA: "abc", Fork: true}
	whole := kept
	whole.Title, whole.Body, whole.Payload, whole.Comments = "title", "body", "{}", []v1.LineComment{{Body: "comment"}}
	NewWithT(t).Expect(stripRun(&v1.WorkflowRun{Spec: v1.WorkflowRunSpec{Event: &whole, Input: "body"}})).
		To(HaveField("Spec", v1.WorkflowRunSpec{Event: &kept}))
}
