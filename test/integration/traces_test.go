package integration

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"baton.dev/baton/test/collector"
)

var _ = Describe("A run's trace", func() {
	var outline func() string
	BeforeEach(func() {
		spans := collector.Start()
		DeferCleanup(spans.Close)
		outline = func() string { return collector.Outline(spans.Spans()) }
		GinkgoT().Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", spans.URL)
		op.ShutdownGrace = time.Second
		t.create(t.provider())
	})

	It("is whole after a change of leader in the middle of a step", func() {
		r := t.start(`workflow: {steps: [{name: a, prompt: a}, {name: b, run: hold}, {name: c, prompt: c}]}`)
		Eventually(t.begun.all).Should(ContainElement("b"))
		op.restartAfter(0)
		close(t.gate)
		Eventually(outline).Should(Equal("invoke_workflow " + r.Name + "\n  invoke_agent a\n    chat small\n  step b\n  invoke_agent c\n    chat small\n"))
	})

	It("has a step whose result a leader stored as it crashed", func() {
		op.network.cutAt(arrives, createRecord, createRecord)
		r := t.start(`workflow: {steps: [{name: a, run: one}, {name: b, run: two}]}`)
		Eventually(op.network.cut).Should(BeClosed())
		op.restartAfter(0)
		Eventually(outline).Should(Equal("invoke_workflow " + r.Name + "\n  step a\n  step b\n"))
	})

	It("ends when the run is deleted", func() {
		r := t.start(`workflow: {steps: [{name: a, run: hold}]}`)
		Eventually(t.begun.all).Should(ContainElement("a"))
		Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed())
		Eventually(outline).Should(Equal("invoke_workflow " + r.Name + ": Cancelled\n  step a: Cancelled\n"))
	})
})
