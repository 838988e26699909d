package v1alpha1_test

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
)

// statusOf has steps s0, s1 and so on, which have succeeded but for s3 and s7.
func statusOf(phase v1.Phase, steps int) v1.WorkflowRunStatus {
	status := v1.WorkflowRunStatus{Phase: phase}
	for i := range steps {
		status.Steps = append(status.Steps, v1.StepStatus{Name: fmt.Sprint("s", i), Phase: v1.PhaseSucceeded, Preview: "完了 <b>", Cost: v1.Amount{USD: v1.USD(i)}})
	}
	status.Steps[3].Phase, status.Steps[7].Phase = v1.PhaseFailed, v1.PhaseWaiting
	return status
}

func throughJSON(g Gomega, status v1.WorkflowRunStatus) (decoded v1.WorkflowRunStatus) {
	data, err := json.Marshal(status)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal(data, &decoded)).To(Succeed())
	return decoded
}

func TestAPackedStatusDecodesToAllItsSteps(t *testing.T) {
	for name, c := range map[string]struct {
		phase         v1.Phase
		steps, listed int
	}{
		"a short run":          {v1.PhaseRunning, 50, 50},
		"a long run":           {v1.PhaseRunning, 51, 12},
		"the longest run":      {v1.PhaseWaiting, 500, 12},
		"a run that has ended": {v1.PhaseFailed, 500, 500},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			status := statusOf(c.phase, c.steps)
			packed := status.Packed()
			g.Expect(packed.Steps).To(And(HaveLen(c.listed), ContainElements(status.Steps[3], status.Steps[7], status.Steps[c.steps-1])))
			g.Expect(status).To(Equal(statusOf(c.phase, c.steps)), "packing must not change the original")
			g.Expect(throughJSON(g, packed)).To(Equal(status))
		})
	}
}

func TestDamagedPackedStepsLeaveTheListedOnes(t *testing.T) {
	g := NewWithT(t)
	packed := statusOf(v1.PhaseRunning, 100).Packed()
	packed.State.PackedSteps[len(packed.State.PackedSteps)/2] ^= 1
	g.Expect(throughJSON(g, packed)).To(Equal(v1.WorkflowRunStatus{Phase: v1.PhaseRunning, Steps: packed.Steps}))
}
