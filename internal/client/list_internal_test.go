package client

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"

	. "github.com/onsi/gomega"
)

func TestRunsOfOneSecondAreInTheOrderOfTheirStarts(t *testing.T) {
	run := func(second, startedMilli int64) *v1.WorkflowRun {
		made := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(second, 0)}}
		if startedMilli > 0 {
			made.Status.StartedAt = new(metav1.NewMicroTime(time.UnixMilli(startedMilli)))
		}
		return made
	}
	want := []*v1.WorkflowRun{run(1, 9000), run(2, 2100), run(2, 2200), run(2, 0), run(3, 3100)}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortStableFunc(got, compareAge)
	NewWithT(t).Expect(got).To(Equal(want))
}
