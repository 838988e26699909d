package engine_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/test/proptest"
)

func TestMain(m *testing.M) { proptest.MainWithChecks(m, 800) }

// longestRun is the most attempts that a generated run may make.
const longestRun = 300

// simulate compiles a workflow, and runs it to its end.
func simulate(t *testing.T, rt *rapid.T, workflow *shape, env environment) *simulation {
	spec, err := yaml.Marshal(workflow.workflow())
	NewWithT(rt).Expect(err).NotTo(HaveOccurred())
	rt.Logf("%s", spec)
	s := newSimulation(env)
	NewWithT(rt).Expect(s.finish(enginetest.New(enginetest.Compile(t, string(spec)), s.answer), nil)).To(Succeed())
	return s
}

// The engine's status is stored and read back after every event.
func TestEngineAgreesWithTheReference(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		g := NewWithT(rt)
		timed := rapid.IntRange(0, 3).Draw(rt, "timed") > 0
		workflow, env := (&generator{T: rt, timed: timed}).workflow(), newEnvironment(rapid.Uint64().Draw(rt, "seed"))
		want, end := interpret(workflow, env)
		if len(want.attempts) > longestRun || want.undecided {
			rt.Skip("the run is too long, or the reference cannot decide it")
		}

		got := simulate(t, rt, workflow, env)

		if want.fatalAt != nil {
			g.Expect(got.Status.Phase).To(Equal(v1.PhaseFailed))
			// The manual leaves open what other branches do before the run fails.
			if timed {
				g.Expect(endedBefore(got.attempts, *want.fatalAt)).To(BeComparableTo(endedBefore(want.attempts, *want.fatalAt)))
			} else { // So it also leaves open what finally steps then see.
				g.Expect(requests(want.attempts)).To(ContainElements(requests(slices.DeleteFunc(got.attempts, got.isInFinally))))
			}
			return
		}
		g.Expect(requests(got.attempts)).To(BeComparableTo(requests(want.attempts)))
		g.Expect(got.Status.Phase).To(Equal(map[state]v1.Phase{succeeded: v1.PhaseSucceeded, failed: v1.PhaseFailed}[end.state]))
		g.Expect(got.Output("")).To(Equal(end.output))
		g.Expect(got.Status.Waits).To(BeEmpty())
		if !timed {
			return
		}
		g.Expect(sorted(got.attempts)).To(BeComparableTo(sorted(want.attempts)))
		g.Expect(elapsed(got.Run)).To(Equal(want.now))
		if end.state == failed {
			g.Expect(got.Status.Reason).To(Equal(end.cause.reason))
			g.Expect(got.Status.Message).To(ContainSubstring(end.cause.step))
		}
	})
}

// sorted leaves out the attempts that were stopped as they began, which need not have begun.
func sorted(attempts []attempt) []attempt {
	attempts = slices.DeleteFunc(append([]attempt{}, attempts...), func(a attempt) bool { return a.Ended == a.Began })
	slices.SortStableFunc(attempts, func(a, b attempt) int { return cmp.Compare(a.Request.Path, b.Request.Path) })
	return attempts
}

func endedBefore(attempts []attempt, limit time.Duration) []attempt {
	return slices.DeleteFunc(sorted(attempts), func(a attempt) bool { return a.Ended >= limit })
}

func requests(attempts []attempt) []request {
	asked := []request{}
	for _, a := range sorted(attempts) {
		asked = append(asked, a.Request)
	}
	return asked
}
