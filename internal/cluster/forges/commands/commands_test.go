package commands

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/subject"
)

func TestParse(t *testing.T) {
	for body, want := range map[string]command{
		"/baton approve": {word: Approve},
		"\ufeff\r\n /baton Reject\r\nNo.\r\n\r\nНет.\r\n": {word: Reject, text: "No.\n\nНет."},
		"/baton answer 42":                       {word: Answer, text: "42"},
		"/baton answer wait=2 run=AB12 wait=3 s": {word: Answer, run: "ab12", wait: "2", text: "wait=3 s"},
		"/baton":                                 {},
	} {
		got, found := parse(body)
		NewWithT(t).Expect([]any{got, found}).To(HaveExactElements(want, true), body)
	}
	for _, body := range []string{"> /baton approve", "`/baton approve`", "```\n/baton approve\n```", "    /baton approve", "\t/baton approve", "/batons", "Do not /baton approve"} {
		NewWithT(t).Expect(Is(&v1.Event{Type: v1.EventComment, Body: body})).To(BeFalse(), body)
	}
}

func at(seconds float64) time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
}

func written(body string, second float64) request {
	r := request{host: &v1.Forge{}, event: &v1.Event{Author: "ann", Time: new(metav1.NewTime(at(second)))}}
	r.command, _ = parse(body)
	return r
}

// runWith makes a run whose waits, by their ids, began at some seconds.
func runWith(uid types.UID, waits map[int32]float64, changes ...func(*v1.WorkflowRun)) *v1.WorkflowRun {
	run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{UID: uid, CreationTimestamp: metav1.NewTime(at(0))}}
	for id, since := range waits {
		run.Status.Waits = append(run.Status.Waits, v1.Wait{ID: id, Since: new(metav1.NewMicroTime(at(since)))})
	}
	for _, change := range changes {
		change(run)
	}
	return run
}

func showing(since float64, waits ...int32) func(*v1.WorkflowRun) {
	return func(run *v1.WorkflowRun) {
		subject.SetShown(run, subject.Shown{Waits: waits, Since: metav1.NewTime(at(since))})
	}
}

func endedAt(second float64) func(*v1.WorkflowRun) {
	return func(run *v1.WorkflowRun) {
		run.Status.Phase, run.Status.FinishedAt = v1.PhaseSucceeded, new(metav1.NewMicroTime(at(second)))
	}
}

func TestWhichWaitACommandIsFor(t *testing.T) {
	type runs = []*v1.WorkflowRun
	second, bare := map[int32]float64{2: 10.5}, "/baton approve"
	timeless := written(bare, 0)
	timeless.event.Time = nil
	for name, c := range map[string]struct {
		request request
		runs    runs
		refusal string
	}{
		"the only one":                    {written(bare, 12), runs{runWith("a", second, showing(11, 2)), runWith("b", nil)}, ""},
		"as soon as it is shown":          {written(bare, 11), runs{runWith("a", second, showing(11.5, 2))}, ""},
		"one that it names":               {written(bare+" run=a wait=2", 10), runs{runWith("a", second, showing(0, 1)), runWith("b", second)}, ""},
		"none open":                       {written(bare, 12), runs{runWith("a", nil)}, "nothing is waiting"},
		"one that is over":                {written(bare+" wait=1", 12), runs{runWith("a", second)}, "no open wait"},
		"that of a run that is gone":      {written(bare+" run=b wait=2", 12), runs{runWith("a", second)}, "no open wait"},
		"two runs":                        {written(bare+" wait=2", 12), runs{runWith("a", second), runWith("b", second)}, "run=a wait=2"},
		"before it began":                 {written(bare, 9), runs{runWith("a", second)}, "before the wait began"},
		"named before it began":           {written(bare+" run=a wait=2", 9), runs{runWith("a", second)}, "before the wait began"},
		"in its first second":             {written(bare, 10), runs{runWith("a", second, showing(10.9, 2))}, string(errUnclear)},
		"before any was shown":            {written(bare, 12), runs{runWith("a", second)}, string(errBehind)},
		"before it was shown":             {written(bare, 12), runs{runWith("a", second, showing(13, 2))}, string(errUnclear)},
		"while another run's was shown":   {written(bare, 12), runs{runWith("a", second, showing(11, 2)), runWith("b", nil, endedAt(9), showing(13))}, string(errUnclear)},
		"while the comment is not edited": {written(bare, 12), runs{runWith("a", second, showing(0, 1))}, string(errBehind)},
		"without a time":                  {timeless, runs{runWith("a", second)}, string(errUnclear)},
	} {
		t.Run(name, func(t *testing.T) {
			chosen, err := c.request.chooseWait(c.runs)
			if g := NewWithT(t); c.refusal == "" {
				g.Expect(chosen.run, err).To(BeIdenticalTo(c.runs[0]))
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(c.refusal)))
			}
		})
	}
}

func TestALateCancelReachesNoLaterRun(t *testing.T) {
	g := NewWithT(t)
	choose := func(body string, second float64) (*v1.WorkflowRun, error) {
		later := runWith("b", nil)
		later.CreationTimestamp.Time = at(5)
		return written(body, second).chooseRun([]*v1.WorkflowRun{runWith("a", nil, endedAt(10)), later})
	}
	g.Expect(choose("/baton cancel", 4)).Error().To(MatchError(ContainSubstring("has ended")))
	g.Expect(choose("/baton cancel", 6)).Error().To(MatchError(ContainSubstring("which run")))
	g.Expect(choose("/baton cancel run=b", 6)).To(HaveField("UID", BeEquivalentTo("b")))
	g.Expect(choose("/baton cancel", 11)).To(HaveField("UID", BeEquivalentTo("b")))
}
