package metrics

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestARunIsCountedUnderWhatItWaitsFor(t *testing.T) {
	for reason, want := range map[v1.Reason]string{
		v1.ReasonClaimInUse: "ClaimInUse", v1.ReasonEarlierRun: "EarlierRun", v1.ReasonRestored: "Restored", "MadeUpByAnAgent": "Other",
	} {
		registry := prometheus.NewRegistry()
		registry.MustRegister(&runCollector{list: func() ([]v1.WorkflowRun, error) {
			return []v1.WorkflowRun{{Status: v1.WorkflowRunStatus{Reason: reason}}}, nil
		}})
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, family := range families {
			for _, label := range family.GetMetric()[0].GetLabel() {
				if label.GetName() == "reason" {
					got = label.GetValue()
				}
			}
		}
		if got != want {
			t.Errorf("%s is counted as %q, want %q", reason, got, want)
		}
	}
}
