package engine_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/run/records"
)

// running returns a run whose first tasks have their workers, and the event that comes next.
func running(t *testing.T, spec string) (*enginetest.Run, engine.Event) {
	t.Helper()
	run := enginetest.New(enginetest.Compile(t, spec), script{}.answerer())
	for event := engine.Event(engine.Started{}); ; {
		NewWithT(t).Expect(run.Apply(event)).To(Succeed())
		next, err := run.Next()
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		if _, binds := next.(engine.Bound); !binds {
			return run, next
		}
		event = next
	}
}

func TestLookAhead(t *testing.T) {
	const a, big = `{name: a, run: a}`, `pod: {image: big}`
	graph := func(members string) string { return `{name: g, parallel: {}, steps: [` + members + `]}` }
	for name, tc := range map[string]struct {
		steps string
		// want counts the workers by image.
		want map[string]int
	}{
		"the next step":               {a + `, {name: b, run: b}, {name: c, run: c}`, map[string]int{"": 1}},
		"nothing after the last":      {a, map[string]int{}},
		"never past an approval":      {a + `, {name: b, run: b, approval: {}}`, map[string]int{}},
		"both sides of a when":        {a + `, {name: b, run: b, when: "prev == ''", ` + big + `}, {name: c, run: c}`, map[string]int{"big": 1, "": 1}},
		"alternatives share":          {a + `, {name: b, run: b, when: "prev == ''"}, {name: c, run: c}`, map[string]int{"": 1}},
		"all parallel members":        {a + `, {name: g, parallel: {}, steps: [{name: b, run: b}, {name: c, run: c}]}`, map[string]int{"": 2}},
		"one for after a join":        {`{name: g, parallel: {}, steps: [{name: b, run: b}, {name: c, run: c}]}, ` + a, map[string]int{"": 1}},
		"the next pass, and exit":     {`{name: b, run: b, loop: {max: 2, until: "prev == ''"}, ` + big + `}, ` + a, map[string]int{"big": 1, "": 1}},
		"a jump's target":             {`{name: b, run: b, next: [{goto: c}]}, ` + a + `, {name: c, run: c, next: [{when: "prev == ''", goto: a}], ` + big + `}`, map[string]int{"big": 1}},
		"what needs a running one":    {graph(a + `, {name: b, run: b, needs: [a]}, {name: c, run: c, needs: [a]}, {name: d, run: d, needs: [a, b], ` + big + `}`), map[string]int{"": 2}},
		"as many as have room":        {`{name: g, parallel: {concurrency: 1}, steps: [` + a + `, {name: b, run: b, needs: [a]}, {name: c, run: c, needs: [a]}]}`, map[string]int{"": 1}},
		"past a need's when":          {graph(a + `, {name: b, run: b, needs: [a], when: "prev == ''"}, {name: c, run: c, needs: [b]}, {name: d, run: d, needs: [b], ` + big + `}`), map[string]int{"": 1, "big": 1}},
		"not past a need's approval":  {graph(a + `, {name: b, run: b, approval: {}}, {name: c, run: c, needs: [a, b]}`), map[string]int{}},
		"the first of a graph":        {a + `, ` + graph(`{name: b, run: b}, {name: c, run: c, needs: [b], `+big+`}`), map[string]int{"": 1}},
		"what follows a graph":        {graph(`{name: b, run: b, when: "false"}, {name: c, run: c, needs: [b]}`) + `, ` + a, map[string]int{"": 1}},
		"a finally step":              {`{name: g, steps: [` + a + `], finally: [{name: b, run: b, ` + big + `}]}, {name: c, run: c}`, map[string]int{"big": 1}},
		"what follows a finally step": {`{name: g, steps: [{name: b, run: b, when: "false"}], finally: [` + a + `]}, {name: c, run: c, ` + big + `}`, map[string]int{"big": 1}},
		"the copies still to run":     {`{name: b, run: b, forEach: {items: "[1, 2, 3, 4, 5]", concurrency: 3}}, ` + a, map[string]int{"": 2}},
	} {
		t.Run(name, func(t *testing.T) {
			run, _ := running(t, "steps: ["+tc.steps+"]")
			got := map[string]int{}
			for _, need := range run.Engine.Desired(&run.Status).Ahead {
				got[need.Shape.Pod.Image] = need.Count
			}
			NewWithT(t).Expect(got).To(Equal(tc.want))
		})
	}
}

func TestWhatFollowsAJoinStartsWithTheFirstOfTheLastWave(t *testing.T) {
	g := NewWithT(t)
	spec := `steps: [{name: a, run: a, forEach: {items: "[1, 2, 3]"}}, {name: b, run: b, pod: {image: big}}]`
	run := enginetest.New(enginetest.Compile(t, spec), script{}.answerer())
	g.Expect(run.Apply(engine.Started{})).To(Succeed())
	g.Expect(run.Engine.Desired(&run.Status).Ahead).To(BeEmpty())
	g.Expect(run.Apply(engine.Bound{Path: "a[0]", Worker: "w", Key: "k"})).To(Succeed())
	oneBig := ConsistOf(And(HaveField("Shape.Pod.Image", "big"), HaveField("Count", 1)))
	g.Expect(run.Engine.Desired(&run.Status).Ahead).To(oneBig)
	g.Expect(run.Apply(engine.Finished{Attempt: &records.Attempt{ID: 1}})).To(Succeed())
	g.Expect(run.Engine.Desired(&run.Status).Ahead).To(oneBig)
}

func TestWorkInFlightIsBounded(t *testing.T) {
	run, _ := running(t, `steps: [{name: e, forEach: {items: "lists.range(30)", concurrency: 30}, steps: [{name: a, run: a, forEach: {items: "lists.range(30)"}}]}]`)
	NewWithT(t).Expect(engine.Running(&run.Status)).To(HaveLen(256))
}

type unreadable struct{ engine.Records }

var errUnreadable = errors.New("the API server is away")

func (unreadable) Read(v1.Ref) (*records.Record, error) { return nil, errUnreadable }

func TestAFailedReadFailsNoStep(t *testing.T) {
	g := NewWithT(t)
	// CEL would let "|| true" hide the error.
	run, finished := running(t, `steps: [{name: a, prompt: a}, {name: b, prompt: b, when: "steps.a.output == 'x' || true"}]`)
	blind := engine.Engine{Program: run.Engine.Program, Records: unreadable{run.Engine.Records}}
	g.Expect(blind.Apply(run.Status.DeepCopy(), run.Now, finished)).To(MatchError(errUnreadable))
	g.Expect(run.Go(finished)).To(Succeed())
	g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
}

func TestRecoveryForfeitsTheGrant(t *testing.T) {
	g := NewWithT(t)
	run, _ := running(t, `steps: [{name: a, prompt: a, budget: {usd: 5}}]`)
	g.Expect(run.Apply(engine.Metered{Attempt: 1, Usage: v1.Usage{Amount: v1.Amount{USD: v1.Dollar}}})).To(Succeed())
	run.Status.Spend.Granted.USD = 3 * v1.Dollar
	g.Expect(run.Apply(engine.Recovered{Serial: run.Status.State.Serial})).To(Succeed())
	g.Expect(run.Status.Spend).To(And(HaveField("USD", 3*v1.Dollar), HaveField("Unconfirmed.USD", 2*v1.Dollar)))
	g.Expect(run.Status.Cost).To(HavePrefix("≤$3.00/"))
	g.Expect(run.Engine.Desired(&run.Status).Running[0].Budgets).To(ConsistOf(HaveField("Spent.USD", 3*v1.Dollar)))
}

func TestCancellationWaitsForEachRecord(t *testing.T) {
	g := NewWithT(t)
	run, _ := running(t, `steps: [{name: g, parallel: {}, steps: [{name: a, prompt: a}, {name: b, prompt: b, approval: {}}]}, {name: c, prompt: c}]`)
	g.Expect(run.Apply(engine.Stopped{Cause: v1.Cause{Reason: v1.ReasonCancelled}})).To(Succeed())
	g.Expect(run.Status).To(And(HaveField("Phase", v1.PhaseRunning), HaveField("Waits", BeEmpty())))
	g.Expect(run.Go(engine.Held{})).To(Succeed())
	g.Expect(run.Status.Phase).To(Equal(v1.PhaseCancelled))
	g.Expect(run.Calls).To(HaveLen(1))
}
