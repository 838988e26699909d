package cost

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

type collected struct{ records.Store }

func (collected) Get(context.Context, v1.Ref) ([]byte, error) { return nil, records.ErrNotFound }

func TestAScriptedRunStaysOffTheBillWhenItsRecordsAreGone(t *testing.T) {
	g := NewWithT(t)
	for _, scripted := range []bool{true, false} {
		status := &v1.WorkflowRunStatus{State: v1.State{Program: "program"}, Spend: v1.Spend{Scripted: scripted}}
		status.Spend.Tokens = 10
		parts, err := Split(t.Context(), collected{}, status)
		g.Expect(err).To(Satisfy(records.IsLost))
		g.Expect(parts).To(Equal(Parts{{Unattributed, Unattributed, scripted}: status.Spend.Usage}))
	}
}
