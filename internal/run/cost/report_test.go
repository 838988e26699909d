package cost

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestAReportKeepsItsTotalAndItsSizeHoweverManyWorkflowsRun(t *testing.T) {
	g := NewWithT(t)
	const runs = maxRows + 50
	var report v1.CostReportSpec
	for i := range 2 * runs {
		run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("run", i%runs), UID: "uid"}}
		run.Status.StartedAt = new(metav1.NewMicroTime(time.Date(2027, 1, 5, 1, 0, 0, 0, time.FixedZone("east", 2*60*60))))
		Add(&report, run, Parts{{Step: "a", Model: "m"}: {Calls: 1}, {Step: "b", Model: "m"}: {Calls: 2}})
	}
	var total v1.Usage
	for _, row := range report.Rows {
		total = total.Plus(row.Usage)
	}
	g.Expect(total.Calls).To(BeEquivalentTo(3 * runs))
	g.Expect(report.Rows).To(And(HaveLen(maxRows+1), ContainElement(And(HaveField("Workflow", Other), HaveField("Calls", int64(150))))))
	g.Expect(report.Day).To(Equal("2027-01-04"))
}

func TestANoteOnlyGrowsAndGivesWayToTheCount(t *testing.T) {
	g := NewWithT(t)
	spent := func(name string, tokens int64) *v1.WorkflowRun {
		run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid"}}
		run.Status.Spend.Tokens = tokens
		return run
	}
	var report v1.CostReportSpec
	g.Expect(Note(&report, spent("a", 0))).To(BeFalse())
	g.Expect(Note(&report, spent("a", 1))).To(BeTrue())
	g.Expect(Note(&report, spent("a", 3))).To(BeTrue())
	g.Expect(Note(&report, spent("a", 3))).To(BeFalse())
	g.Expect(Note(&report, spent("a", 2))).To(BeFalse())
	g.Expect(report.UnderWay).To(ConsistOf(HaveField("Tokens", int64(3))))

	ended := spent("a", 4)
	Add(&report, ended, Unsplit(&ended.Status))
	g.Expect(Note(&report, spent("a", 3))).To(BeFalse())
	g.Expect(report.UnderWay).To(BeEmpty())

	for i := range maxUnderWay + 1 {
		Note(&report, spent(fmt.Sprint("run", i), 1))
	}
	g.Expect(report.UnderWay).To(HaveLen(maxUnderWay))
}
