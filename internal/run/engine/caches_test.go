package engine_test

import (
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

func withCache(t *testing.T, spec string) *program.Program {
	p := enginetest.Compile(t, spec)
	p.Caches = []program.Cache{{Dir: "/cache", Key: template.Template{{Variable: "input"}}}}
	return p
}

func TestCachesAreSavedAfterASuccessAndNeverChangeItsEnd(t *testing.T) {
	const spec = `{output: "[{{a}}]", steps: [{name: a, run: a}]}`
	for name, tc := range map[string]struct {
		step, saving enginetest.Reply
		phase        v1.Phase
		calls        int
	}{
		"saved":          {enginetest.Says("A"), enginetest.Says("saved"), v1.PhaseSucceeded, 2},
		"saving fails":   {enginetest.Says("A"), enginetest.Fails(v1.ReasonSetupFailed, "no"), v1.PhaseSucceeded, 2},
		"the run failed": {enginetest.Fails(v1.ReasonCommandFailed, "no"), enginetest.Says("saved"), v1.PhaseFailed, 1},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r, err := enginetest.Start(withCache(t, spec), func(c enginetest.Call) enginetest.Reply {
				g.Expect(c.Caches).To(ConsistOf(HaveField("Key", "hi")))
				if c.SaveCaches != nil {
					return tc.saving
				}
				return tc.step
			})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(r.Status).To(And(HaveField("Phase", tc.phase), HaveField("Steps", HaveLen(1))))
			g.Expect(r.Calls).To(HaveLen(tc.calls))
			if tc.phase == v1.PhaseSucceeded {
				g.Expect(r.Output("")).To(Equal("[A]"))
			}
		})
	}
}

func TestARunThatSavesCachesKeepsItsSessionsForLaterRuns(t *testing.T) {
	g, p := NewWithT(t), withCache(t, `steps: [{name: a, prompt: a, session: work}]`)
	r, err := enginetest.Start(p, func(enginetest.Call) enginetest.Reply { return enginetest.Says("A") })
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.Calls).To(HaveExactElements(HaveField("Step", "a"), HaveField("Step", program.CachesStep)))
	g.Expect(r.Status.State.Sessions).To(Equal(map[string]v1.Ref{"work": "1"}))
}

func TestAKeyIsTheSameInAUsedWorkflow(t *testing.T) {
	p := withCache(t, `{workflows: {inner: {steps: [{name: b, run: b}]}}, steps: [{name: a, uses: inner, with: {input: other}}]}`)
	r, err := enginetest.Start(p, func(enginetest.Call) enginetest.Reply { return enginetest.Says("A") })
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(r.Calls).To(And(HaveLen(2), HaveEach(HaveField("Caches", ConsistOf(HaveField("Key", "hi"))))))
}

func TestADebugRunSavesNoCache(t *testing.T) {
	p := withCache(t, `steps: [{name: a, run: a}]`)
	p.Debug = true
	NewWithT(t).Expect(enginetest.Start(p, func(enginetest.Call) enginetest.Reply { return enginetest.Says("A") })).To(HaveField("Calls", HaveLen(1)))
}

func TestSavingHasASpareAndGivesWayToACancellation(t *testing.T) {
	g, p := NewWithT(t), withCache(t, `steps: [{name: a, run: a}]`)
	r := enginetest.New(p, func(enginetest.Call) enginetest.Reply { return enginetest.Says("A") })
	g.Expect(r.Apply(engine.Started{})).To(Succeed())
	advanceOnce(g, r)
	g.Expect(r.Engine.Ahead(&r.Status, engine.Horizon{})).To(HaveKey(p.Step(program.CachesStep).Shape.Key))
	advanceOnce(g, r)
	advanceOnce(g, r)
	g.Expect(r.Status.Message).To(Equal("running $caches"))
	g.Expect(r.Engine.Ahead(&r.Status, engine.Horizon{})).To(BeEmpty())
	g.Expect(r.Go(engine.Stopped{Cause: v1.Cause{Reason: v1.ReasonCancelled}})).To(Succeed())
	g.Expect(r.Status.Phase).To(Equal(v1.PhaseSucceeded))
	g.Expect(r.Output("")).To(Equal("A"))
}

func TestCachesAreSavedAfterFinallyUnlessTheRunIsHeldOrCancelled(t *testing.T) {
	for name, tc := range map[string]struct {
		duringFinally engine.Event
		steps         []string
	}{
		"nothing":   {engine.Held{}, []string{"a", "z", program.CachesStep}},
		"a quota":   {engine.Held{Cause: &v1.Cause{Reason: v1.ReasonQuota}}, []string{"a", "z"}},
		"cancelled": {engine.Stopped{Cause: v1.Cause{Reason: v1.ReasonCancelled}}, []string{"a", "z"}},
	} {
		g := NewWithT(t)
		var steps []string
		r := enginetest.New(withCache(t, `{steps: [{name: a, run: a}], finally: [{name: z, run: z}]}`), func(c enginetest.Call) enginetest.Reply {
			steps = append(steps, c.Step)
			return enginetest.Says(c.Step)
		})
		g.Expect(r.Apply(engine.Started{})).To(Succeed())
		for range 3 {
			advanceOnce(g, r)
		}
		g.Expect(r.Go(tc.duringFinally)).To(Succeed())
		g.Expect(steps).To(Equal(tc.steps), name)
		g.Expect(r.Status.Phase).To(Equal(v1.PhaseSucceeded), name)
		g.Expect(r.Output("")).To(Equal("a"), name)
	}
}

func advanceOnce(g *WithT, r *enginetest.Run) {
	event, err := r.Next()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.Apply(event)).To(Succeed())
}
