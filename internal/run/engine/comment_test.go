package engine_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
)

func commentKeys(run *enginetest.Run) (keys []string) {
	for _, c := range run.Calls {
		if c.Comment != nil {
			keys = append(keys, c.Comment.Key)
		}
	}
	return keys
}

func TestEachCopyPassVisitAndRunHasACommentOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	p := enginetest.Compile(t, `
steps:
- {name: each, comment: {body: x}, forEach: {items: "[1, 1]"}, loop: {max: 2}}
- {name: again, comment: {body: x}, next: [{when: steps.again.visits < 2, goto: again}]}
finally: [{name: last, comment: {body: x}}]`)
	keys := sets.New[string]()
	for later := range 2 {
		run := enginetest.New(p, script{}.answerer())
		run.Now = run.Now.Add(time.Duration(later) * time.Second)
		g.Expect(run.Go(engine.Started{})).To(Succeed())
		g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(run.Calls).To(HaveEach(HaveField("Files", BeNil())))
		keys.Insert(commentKeys(run)...)
	}
	g.Expect(keys).To(HaveLen(2 * 7))
}

func TestACommentIsPostedOnce(t *testing.T) {
	const spec = "steps: [{name: a, prompt: a}, {name: done, comment: {body: x}}, {name: tell, retries: 1, comment: {body: x}}]"
	g := NewWithT(t)
	lost := enginetest.Fails(v1.ReasonInterrupted, "the Pod is gone")
	failed, err := enginetest.Start(enginetest.Compile(t, spec), script{"tell": {lost, boom, boom}}.answerer())
	g.Expect(err).NotTo(HaveOccurred())
	keys := commentKeys(failed)
	g.Expect(keys).To(HaveLen(4))
	g.Expect(keys[1:]).To(HaveEach(keys[1]))

	successor := resume(t, failed, spec)
	g.Expect(paths(successor)).To(Equal([]string{"tell"}))
	g.Expect(commentKeys(successor)).To(Equal(keys[1:2]))
}

func TestAUsedWorkflowSeesTheEvent(t *testing.T) {
	p := enginetest.Compile(t, `
workflows: {inner: {steps: [{name: tell, comment: {body: "${{ event.title }}"}}]}}
steps: [{name: u, uses: inner}]`)
	p.Run.Event = &v1.Event{Repository: "acme/app", Number: 7, Title: "A title"}
	run, err := enginetest.Start(p, script{}.answerer())
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run.Calls).To(ConsistOf(And(HaveField("Comment.Body", "A title"), HaveField("Comment.Subject", p.Run.Event.Subject()))))
}
