package engine_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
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
			for _, need := range run.Engine.Ahead(&run.Status, engine.Horizon{}) {
				got[need.Shape.Pod.Image] = need.Count
			}
			NewWithT(t).Expect(got).To(Equal(tc.want))
		})
	}
}

func TestLookAheadGoesPastShortSteps(t *testing.T) {
	const a, long = `{name: a, prompt: a}`, `{name: z, prompt: z}`
	const short = `{name: b, run: b}, {name: c, run: c}`
	// Three commands fit, and no prompt does.
	horizon := engine.Horizon{Within: time.Second, Expect: func(step *program.Step) time.Duration {
		return map[program.Kind]time.Duration{program.KindRun: 300 * time.Millisecond, program.KindPrompt: time.Minute}[step.Kind]
	}}
	for name, tc := range map[string]struct {
		steps string
		want  int
	}{
		"up to a long one":             {a + `, ` + short + `, ` + long + `, {name: y, run: y}`, 3},
		"until the horizon is used up": {a + `, ` + short + `, {name: d, run: d}, {name: e, run: e}, {name: f, run: f}`, 4},
		"into the next pass":           {`{name: g, loop: {max: 2}, steps: [` + a + `, ` + short + `]}`, 3},
		"through the passes left":      {`{name: b, run: b, loop: {max: 3}}, ` + long, 3},
		"not past an approval":         {a + `, ` + short + `, {name: y, run: y, approval: {}}`, 2},
		"not past a jump":              {a + `, {name: b, run: b, next: [{when: "prev == ''", goto: a}]}, ` + long, 1},
		"past a parallel group":        {a + `, {name: g, parallel: {}, steps: [` + short + `]}, ` + long, 3},
		"along needs":                  {`{name: g, parallel: {}, steps: [` + a + `, {name: b, run: b, needs: [a]}, {name: c, run: c, needs: [a]}, {name: z, prompt: z, needs: [b, c]}]}`, 3},
		"into a fan's backlog":         {`{name: b, run: b, forEach: {items: "lists.range(100)", concurrency: 2}}, ` + long, 8},
		"past a fan's last copies":     {`{name: b, run: b, forEach: {items: "lists.range(5)", concurrency: 2}}, ` + long, 4},
		"one round of long copies":     {`{name: a, prompt: a, forEach: {items: "lists.range(100)", concurrency: 2}}`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			run, _ := running(t, "steps: ["+tc.steps+"]")
			NewWithT(t).Expect(run.Engine.Ahead(&run.Status, horizon)).To(ConsistOf(HaveField("Count", tc.want)))
		})
	}
}

func TestWhatFollowsAJoinStartsWithTheFirstOfTheLastWave(t *testing.T) {
	g := NewWithT(t)
	spec := `steps: [{name: a, run: a, forEach: {items: "[1, 2, 3]"}}, {name: b, run: b, pod: {image: big}}]`
	run := enginetest.New(enginetest.Compile(t, spec), script{}.answerer())
	g.Expect(run.Apply(engine.Started{})).To(Succeed())
	g.Expect(run.Engine.Ahead(&run.Status, engine.Horizon{})).To(BeEmpty())
	g.Expect(run.Apply(engine.Bound{Path: "a[0]", Worker: "w", Key: "k"})).To(Succeed())
	oneBig := ConsistOf(And(HaveField("Shape.Pod.Image", "big"), HaveField("Count", 1)))
	g.Expect(run.Engine.Ahead(&run.Status, engine.Horizon{})).To(oneBig)
	g.Expect(run.Apply(engine.Finished{Attempt: &records.Attempt{ID: 1}})).To(Succeed())
	g.Expect(run.Engine.Ahead(&run.Status, engine.Horizon{})).To(oneBig)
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
