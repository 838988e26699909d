package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/run/engine"
)

func TestAMergeThatNobodyWaitsForIsNotKept(t *testing.T) {
	box, givenUp := newInbox(), make(chan struct{})
	box.addRequest(engine.Merging{Attempt: 1}, givenUp)
	decision := box.addRequest(engine.Decided{}, givenUp)
	box.putBack(box.take())
	close(givenUp)
	again := box.addRequest(engine.Merging{Attempt: 1}, t.Context().Done())

	NewWithT(t).Expect(box.take().requests).To(HaveExactElements(BeIdenticalTo(decision), BeIdenticalTo(again)))
}
