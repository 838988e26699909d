package runner_test

import (
	"context"
	"flag"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

var seeds = flag.Uint64("seeds", 2000, "how many runs the simulation makes")

// No path comes twice in these, so a path that runs again after a success is a result redone.
var simulated = []string{
	`steps: [{name: a, prompt: a}, {name: b, run: "echo {{a}}", retries: 2}, {name: c, prompt: "{{b}}", session: s}]`,
	`{budget: {usd: 0.5}, steps: [{name: a, prompt: "{{item}}", forEach: {items: "lists.range(6)", concurrency: 4}}, {name: b, prompt: "{{a}}"}]}`,
	`steps: [{name: l, loop: {max: 2}, budget: {usd: 0.4}, continueOnError: true, parallel: {}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]}, {name: c, run: c}]`,
	`{timeout: 6s, steps: [{name: r, parallel: {minSuccess: 1, stopEarly: true}, steps: [{name: a, prompt: a}, {name: b, run: b}]}, {name: c, prompt: "{{r}}", timeout: 1s, totalTimeout: 1500ms, retries: 1}]}`,
	`steps: [{name: a, prompt: "{{item}}", isolation: Merge, join: Plain, forEach: {items: "lists.range(3)", minSuccess: 1, stopEarly: true}}]`,
	`steps: [{name: r, join: Plain, parallel: {minSuccess: 1, stopEarly: true}, steps: [
		{name: a, prompt: a, isolation: Merge, failWhen: "steps.a.output == '<r/a>'"}, {name: b, prompt: b, isolation: Merge}]}]`,
	`steps: [{name: a, run: a, retries: 2, forEach: {items: "lists.range(16)"}}, {name: b, prompt: "{{a}}"}]`,
	`{parallel: {}, steps: [{name: d, needs: [b, c], prompt: "{{a}} {{c}}", session: s}, {name: a, prompt: a, session: s}, {name: b, needs: [a], run: "echo {{a}}"}, {name: c, prompt: c}]}`,
	`{workflows: {w: {budget: {usd: 0.4}, steps: [{name: a, prompt: "{{input}}"}, {name: b, run: "echo {{a}}", retries: 2}]}},
	  steps: [{name: u, uses: w, with: {input: "n{{item}}"}, forEach: {items: "lists.range(3)"}}, {name: b, prompt: "{{u}}"}]}`,
	`{budget: {usd: 0.3}, steps: [{name: g, timeout: 4s, steps: [{name: a, prompt: a}, {name: b, prompt: b}], finally: [{name: c, run: c}]}], finally: [{name: d, prompt: "${{ run.phase }}"}, {name: e, run: e}]}`,
}

var frequentFaults = faults{fail: 0.05, crash: 0.01, kill: 0.1}

func TestSimulation(t *testing.T) {
	programs := compileAll(t)
	phases := map[v1.Phase]int{}
	var repeated, found int
	for seed := range *seeds {
		run := simulate(t, programs[seed%uint64(len(programs))], seed, frequentFaults)
		phases[run.phase]++
		repeated, found = repeated+run.repeatedTurns, found+run.resultsFound
		if len(run.violations) > 0 {
			t.Fatalf("seed %d: %q", seed, run.violations)
		}
	}
	t.Logf("%v; interruptions cost %d turns, and %d results were found on the volume", phases, repeated, found)
	NewWithT(t).Expect(phases).To(HaveLen(3), "the runs should end in every way")
}

func TestSimulationCatchesDefects(t *testing.T) {
	programs := compileAll(t)
	for name, addDefect := range map[string]func(*faults){
		"an attempt handed out before the status is stored": func(f *faults) { f.lateStatus = true },
		"a status stored before the result":                 func(f *faults) { f.lateRecords = true },
		"no fence between leaders":                          func(f *faults) { f.noFence = true },
		"an interrupted step that starts over":              func(f *faults) { f.noCheckpoints = true },
	} {
		t.Run(name, func(t *testing.T) {
			defective := frequentFaults
			addDefect(&defective)
			for seed := range uint64(2000) {
				if violations := simulate(t, programs[seed%uint64(len(programs))], seed, defective).violations; len(violations) > 0 {
					t.Logf("seed %d: %q", seed, violations)
					return
				}
			}
			t.Fatal("no invariant was broken")
		})
	}
}

func compileAll(t *testing.T) (programs []*program.Program) {
	t.Helper()
	for _, spec := range simulated {
		programs = append(programs, enginetest.Compile(t, spec))
	}
	return programs
}

// simulatedRun is how a run went.
type simulatedRun struct {
	phase                       v1.Phase
	repeatedTurns, resultsFound int
	output                      string
	violations                  []string
}

// simulate makes one run, whose leaders crash, stop and overlap. The bubble itself fails the test
// if a goroutine is left behind.
func simulate(t *testing.T, p *program.Program, seed uint64, f faults) (run simulatedRun) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		w := newWorld(p, seed)
		w.faults, w.queueTime = f, time.Duration(w.upTo(2))*50*time.Millisecond
		w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
			if w.chance(0.05) {
				sleep(a.alive, time.Minute)
			}
			return a.callAndSucceed(assignment)
		}
		if seed%7 == 0 {
			// For a while, no record can be stored.
			from := time.Duration(w.upTo(int(8 * time.Second)))
			time.AfterFunc(from, func() { w.failWrites(anyRecord) })
			time.AfterFunc(from+time.Duration(1+w.upTo(60))*time.Second, func() { w.failWrites(nil) })
		}
		cancelAt := time.Now().Add(time.Duration(w.upTo(int(time.Minute))))
		last := w.elect()
		for deadline := time.Now().Add(time.Hour); !w.stored().Phase.Final() && time.Now().Before(deadline); {
			last = w.disturb(last)
			w.decide(last)
			if time.Now().After(cancelAt) && seed%5 == 0 {
				last.Cancel()
			}
		}
		time.Sleep(5 * time.Minute)
		w.audit(last)
		repeated := w.auditTurns(new(w.stored()))
		output, _ := records.ReaderOf(context.Background(), w).Output(w.stored().Output) // The audit reports a failure.
		w.close()
		run = simulatedRun{w.stored().Phase, repeated, w.resultsFound, output, w.violations}
	})
	return run
}

// disturb lets some time pass, and then sees to it that there is a leader, or now and then two.
func (w *world) disturb(current *leader) *leader {
	select {
	case <-current.done:
	case <-current.crashed.Done():
	case <-time.After(time.Duration(w.upTo(int(4 * time.Second)))):
		switch w.upTo(8) {
		case 0:
			current.stop()
			<-current.done
		case 1:
		default:
			return current
		}
	}
	if w.stored().Phase.Final() {
		return current
	}
	return w.elect()
}

// audit checks what must hold once a run is over.
func (w *world) audit(last *leader) {
	status, read := w.stored(), records.ReaderOf(context.Background(), w)
	var missing []error
	for id := range status.State.Attempts {
		if _, err := records.LoadAttempt(context.Background(), w, &status, id+1); err != nil {
			missing = append(missing, err)
		}
	}
	output, err := read.Output(status.Output)
	if err != nil {
		missing = append(missing, err)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	switch spend := status.Spend; {
	case !status.Phase.Final():
		w.violate("the run did not end: %s", status.Message)
	case len(missing) > 0:
		w.violate("results were lost: %v", missing)
	case len(status.State.Abandoned) > 0 && (status.Phase != v1.PhaseCancelled || w.refused == 0):
		w.violate("attempts were abandoned without need: %s", status.Message)
	case status.Phase == v1.PhaseSucceeded && w.merged != "" && output != "<"+w.merged+">":
		w.violate("the patch is that of %s, and the output is %s", w.merged, output)
	case w.bill.USD > *spend.Limit.USD:
		w.violate("the bill of %s is over the budget", w.bill.USD)
	case w.bill.Minus(spend.Amount) != v1.Amount{}:
		w.violate("the bill is %v, and the status shows only %v", w.bill, spend.Amount)
	case spend.Granted != v1.Amount{}:
		w.violate("a grant of %v is left open", spend.Granted)
	case len(w.leaders) == 1 && !spend.Estimated && spend.Amount != w.bill:
		w.violate("with nothing lost, the bill is %v and the status shows %v", w.bill, spend.Amount)
	}
	if final := w.program.Root.Finally; final != nil && w.refused == 0 {
		name := final[len(final)-1].Name
		if !slices.ContainsFunc(status.Steps, func(step v1.StepStatus) bool { return step.Name == name && step.Runs == 1 && step.Attempts > 0 }) {
			w.violate("the finally step %s did not start once: %+v", name, status.Steps)
		}
	}
	for _, a := range w.agents {
		if a.ended == nil {
			w.violate("%s still runs", a.id)
		}
	}
	select {
	case <-last.done:
	default:
		if status.Phase.Final() && status.State.Writer != "" && last.version == w.version {
			w.violate("the runner has not returned")
		}
	}
}
