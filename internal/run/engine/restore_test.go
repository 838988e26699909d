package engine_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/run/records"
)

// resumeAfterApprovals runs steps with plain approvals up to a last one that fails, and resumes that run.
func resumeAfterApprovals(t *testing.T, steps string, replies script) *enginetest.Run {
	t.Helper()
	g, ended := NewWithT(t), startEditing(t, "steps: ["+steps+", {name: z, prompt: z}]", script{"z": {boom}})
	for len(ended.Status.Waits) > 0 {
		g.Expect(ended.Decide(v1.ActionApprove, "")).To(Succeed())
	}
	run, err := ended.Resume(ended.Engine.Program, "", (&editor{replies: replies.answerer(), seq: 100, edits: 100}).answer)
	g.Expect(err).NotTo(HaveOccurred())
	return run
}

// takenOut lists the paths of the attempts whose changes the run's latest restore was to take out.
func takenOut(run *enginetest.Run) (paths []string) {
	for _, c := range run.Calls {
		if c.Restore == nil {
			continue
		}
		paths = nil
		for _, id := range c.Restore.Attempts {
			record, _ := run.Engine.Records.Read(records.AttemptRef(id))
			paths = append(paths, string(record.Attempt.Path))
		}
	}
	return paths
}

func TestADecisionThatLeadsPastEarlierWorkTakesItsChangesOut(t *testing.T) {
	const before, after = `{name: a, prompt: edit a}, `, `, {name: b, prompt: edit b}`
	for name, tc := range map[string]struct {
		steps         string
		decisions     []string
		again, undone []string
	}{
		"not an approval": {
			steps: before + `{name: gate, approval: {}}` + after, decisions: []string{"yes"}, again: []string{"z"}, undone: []string{"z"},
		},
		"not a rejection that fails the run": {
			steps: before + `{name: gate, approval: {}}` + after, decisions: []string{"no"}, undone: []string{"z"},
		},
		"a rejection that sends the work back": {
			steps: before + `{name: gate, approval: {onReject: {goto: a}}}` + after, decisions: []string{"no", "yes"},
			again: []string{"a", "b", "z"}, undone: []string{"b", "z"},
		},
		"one that ends the run": {
			steps: before + `{name: gate, approval: {onReject: {goto: $end}}}` + after, decisions: []string{"no"}, undone: []string{"b", "z"},
		},
		"one that is tolerated": {
			steps: before + `{name: gate, prompt: edit, approval: {}, continueOnError: true}` + after, decisions: []string{"no"},
			again: []string{"b", "z"}, undone: []string{"gate", "b", "z"},
		},
		"a comment that a later step reads": {
			steps:     before + `{name: gate, prompt: edit, approval: {}}, {name: b, prompt: "edit ${{ steps.gate.decision.comment }}"}`,
			decisions: []string{"yes"}, again: []string{"b", "z"}, undone: []string{"b", "z"},
		},
		"only in its own branch": {
			steps: `{name: p, parallel: {}, steps: [{name: a, prompt: edit a, approval: {}, continueOnError: true},
				{name: c, prompt: edit c, approval: {}}]}` + after,
			decisions: []string{"no", "yes"}, again: []string{"b", "z"}, undone: []string{"p/a", "b", "z"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, run := NewWithT(t), resumeAfterApprovals(t, tc.steps, nil)
			decideAll(t, run, tc.decisions...)
			g.Expect(run.Status.Phase).To(Satisfy(v1.Phase.Final))
			g.Expect(paths(run)).To(Equal(tc.again))
			g.Expect(takenOut(run)).To(Equal(tc.undone))
		})
	}
}

func TestApprovalsThatTimeOutTogetherTakeTheirChangesOut(t *testing.T) {
	g, run := NewWithT(t), resumeAfterApprovals(t, `{name: p, forEach: {items: "[1, 2]"}, steps: [
		{name: a, prompt: edit, approval: {timeout: 1h}, continueOnError: true}]}, {name: b, prompt: edit b}`, nil)
	run.Now = run.Now.Add(2 * time.Hour)
	g.Expect(run.Go(engine.Held{})).To(Succeed())
	g.Expect(takenOut(run)).To(Equal([]string{"p[0]/a", "p[1]/a", "b", "z"}))
	g.Expect(paths(run)).To(Equal([]string{"b", "z"}))
	g.Expect(run.Step("a").Reason).To(Equal(v1.ReasonTimeout))
}

func TestWorkBehindAnApprovalThatLosesARaceIsTakenOut(t *testing.T) {
	g, run := NewWithT(t), resumeAfterApprovals(t, `{name: p, parallel: {minSuccess: 1, stopEarly: true}, steps: [
		{name: a, prompt: edit a, approval: {}}, {name: c, prompt: edit c, approval: {}}]}, {name: b, prompt: edit b}`, nil)
	g.Expect(run.Status.Waits[1].Path).To(BeEquivalentTo("p/c"))
	g.Expect(run.Go(engine.Decided{DecisionSpec: v1.DecisionSpec{Wait: run.Status.Waits[1].ID, Action: v1.ActionApprove}})).To(Succeed())
	g.Expect(paths(run)).To(Equal([]string{"p/c", "b", "z"}))
	g.Expect(takenOut(run)).To(Equal([]string{"p/a", "b", "z"}))
}

func TestNothingRunsBesideARestore(t *testing.T) {
	g, run := NewWithT(t), resumeAfterApprovals(t, `{name: p, parallel: {}, steps: [
		{name: s, steps: [{name: a, prompt: "${{ steps.a.decision.comment }}.", approval: {}}, {name: b, prompt: b}]},
		{name: c, prompt: edit, approval: {}, continueOnError: true}]}`, nil)
	decide := func(path v1.Path, action v1.DecisionAction) {
		i := slices.IndexFunc(run.Status.Waits, func(wait v1.Wait) bool { return wait.Path == path })
		g.Expect(run.Apply(engine.Decided{DecisionSpec: v1.DecisionSpec{Wait: run.Status.Waits[i].ID, Action: action, Message: "new"}})).To(Succeed())
	}
	step := func() engine.Desired {
		event, err := run.Next()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(run.Apply(event)).To(Succeed())
		return run.Engine.Desired(&run.Status)
	}
	only := func(path v1.Path) OmegaMatcher { return ConsistOf(HaveField("Path", path)) }

	decide("p/s/a", v1.ActionApprove)
	g.Expect(step().Running).To(only("p/s/a"))
	decide("p/c", v1.ActionReject)
	g.Expect(run.Engine.Desired(&run.Status).Ready).To(BeEmpty())
	g.Expect(step().Ready).To(only("p/c/$restore"))
	g.Expect(step().Ready).To(BeEmpty())
	g.Expect(step().Ready).To(only("p/s/b"))
}

func TestAPushIsShownAgainOnceChangesWereTakenOut(t *testing.T) {
	g, run := NewWithT(t), resumeAfterApprovals(t, `{name: p, approval: {}, push: {branch: b, message: m}},
		{name: b, prompt: "edit ${{ steps.p.decision.comment }}"}`, nil)
	decideAll(t, run, "yes", "yes")
	g.Expect(transcript(run)).To(Equal([]string{"$restore", "p/$review", "p/$restore", "p/$review", "b: edit yes", "z: z"}))
}

func TestARestoreThatFailsEndsTheRun(t *testing.T) {
	g, run := NewWithT(t), resumeAfterApprovals(t, `{name: a, prompt: edit, approval: {}, continueOnError: true}`,
		script{"$restore": {says(""), enginetest.Fails(v1.ReasonWorkspaceError, "a conflict")}})
	decideAll(t, run, "no")
	g.Expect(run.Status.Message).To(ContainSubstring("restoring the files failed"))
	g.Expect(paths(run)).To(BeEmpty())
}
