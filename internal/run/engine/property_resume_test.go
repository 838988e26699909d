package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestAResumeRepeatsNoAttemptThatSucceededBeforeTheFirstFailure(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		g := NewWithT(rt)
		workflow, env := (&generator{T: rt, timed: true}).workflow(), withDistinctOutputs(newEnvironment(rapid.Uint64().Draw(rt, "seed")))
		if want, _ := interpret(workflow, env); len(want.attempts) > longestRun {
			rt.Skip("the run is too long")
		}
		predecessor := simulate(t, rt, workflow, env)

		successor := simulateSuccessor(g, predecessor)

		repeated := requests(successor.attempts)
		for _, a := range predecessor.attempts {
			if !a.Succeeded {
				break
			}
			// A jump can rightly ask the same again, unless the prompt quotes an output.
			ambiguous := workflow.jumpsAnywhere() && strings.HasPrefix(strings.TrimPrefix(a.Request.Prompt, "again "), "|")
			// After a failure there is new work for finally steps to follow.
			anew := predecessor.Status.Phase != v1.PhaseSucceeded && predecessor.isInFinally(a)
			if !ambiguous && !anew {
				g.Expect(repeated).NotTo(ContainElement(a.Request))
			}
		}
	})
}

// Tolerated failures and timeouts are reused too, and stopEarly stops what it stopped before.
func TestAResumeOfASuccessfulRunMakesNoAttempt(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		g := NewWithT(rt)
		made := &generator{T: rt, timed: rapid.IntRange(0, 3).Draw(rt, "timed") > 0}
		workflow, env := made.workflow(), newEnvironment(rapid.Uint64().Draw(rt, "seed"))
		workflow.dropRacingApprovals(false, false)
		workflow.dropReadsOfDecisions(made.byName)
		want, end := interpret(workflow, env)
		if len(want.attempts) > longestRun || end.state != succeeded || want.fatalAt != nil || want.undecided {
			rt.Skip("the run is too long, fails, or cannot be decided")
		}

		successor := simulateSuccessor(g, simulate(t, rt, workflow, env))

		g.Expect(successor.attempts).To(BeEmpty())
		g.Expect(successor.Output("")).To(Equal(end.output))
	})
}

// simulateSuccessor runs a successor to its end, in the same environment.
func simulateSuccessor(g Gomega, predecessor *simulation) *simulation {
	successor := newSimulation(predecessor.environment)
	run, inheritance, err := predecessor.Successor(predecessor.Engine.Program, "", successor.answer)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(successor.finish(run, inheritance)).To(Succeed())
	g.Expect(successor.Status.Phase).To(Satisfy(v1.Phase.Final))
	return successor
}

// withDistinctOutputs numbers the model's answers, so that a prompt shows which attempt it follows.
func withDistinctOutputs(env environment) environment {
	model, answers := env.model, 0
	env.model = func(asked request) answer {
		answer := model(asked)
		answers++
		answer.output = fmt.Sprintf("%s-%04d", answer.output, answers)
		return answer
	}
	return env
}

func (s *shape) jumpsAnywhere() bool {
	return s.hasJumps() || slices.ContainsFunc(slices.Concat(s.members, s.finally), (*shape).jumpsAnywhere)
}

// dropRacingApprovals removes the approvals that are beside other work which can be stopped. A
// successor asks for them again, and uses the results of that work without waiting for the answer.
func (s *shape) dropRacingApprovals(inFan, stoppable bool) {
	if inFan && stoppable {
		s.approval, s.onlyAsks, s.onReject = false, false, ""
	}
	for _, member := range s.members {
		member.dropRacingApprovals(inFan || s.parallel || s.items >= 0, stoppable || s.stopEarly || s.visitTimeout > 0)
	}
}

// dropReadsOfDecisions leaves no step reading the decision of an approval that has been dropped.
func (s *shape) dropReadsOfDecisions(all map[string]*shape) {
	if gate := all[s.readsDecision]; gate != nil && !gate.approval {
		s.readsDecision = ""
	}
	for _, member := range slices.Concat(s.members, s.finally) {
		member.dropReadsOfDecisions(all)
	}
}
