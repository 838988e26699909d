package engine_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/workflow/program"
)

// The predecessor gets every approval, and its successor meets a person who decides otherwise.
func TestASuccessorEndsWithTheChangesOfNoMoreWorkThanItUsed(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		g, made := NewWithT(rt), &generator{T: rt}
		workflow, strict := made.workflow(), newEnvironment(rapid.Uint64().Draw(rt, "seed"))
		workflow.dropRacingApprovals(false, false)
		workflow.dropReadsOfDecisions(made.byName)
		lenient := environment{strict.model, func(string, string) decision { return decision{approves: true} }}
		spec, err := yaml.Marshal(workflow.workflow())
		g.Expect(err).NotTo(HaveOccurred())
		if !strings.Contains(string(spec), "approval") || isTooLong(workflow, strict) || isTooLong(workflow, lenient) {
			return
		}
		rt.Logf("%s", spec)
		p := enginetest.Compile(t, strings.ReplaceAll(string(spec), string(v1.IsolationReadOnly), string(v1.IsolationShared)))
		predecessor, successor := newSimulation(lenient), newSimulation(strict)
		g.Expect(predecessor.finish(enginetest.New(p, predecessor.edit), nil)).To(Succeed())
		run, inheritance, err := predecessor.Successor(p, "", successor.edit)
		g.Expect(err).NotTo(HaveOccurred())

		g.Expect(successor.finish(run, inheritance)).To(Succeed())

		g.Expect(run.Status.Phase).To(Satisfy(v1.Phase.Final))
		if run.Status.Phase != v1.PhaseSucceeded {
			return
		}
		inFiles := slices.Concat(predecessor.Calls, run.Calls)
		for _, c := range run.Calls {
			if c.Restore != nil {
				inFiles = slices.DeleteFunc(inFiles, func(made call) bool { return slices.Contains(c.Restore.Attempts, made.Attempt) })
			}
		}
		leaves := map[string]int32{}
		for _, c := range inFiles {
			if c.Try == 1 && !program.IsInternal(c.Step) {
				leaves[c.Step]++
				g.Expect(leaves[c.Step]).To(BeNumerically("<=", run.Step(c.Step).Runs), c.Step)
			}
		}
	})
}

func isTooLong(workflow *shape, env environment) bool {
	want, _ := interpret(workflow, env)
	return len(want.attempts) > longestRun/3
}

// edit is answer for steps that all change files.
func (s *simulation) edit(c call) reply {
	if program.IsInternal(c.Step) {
		return says("")
	}
	r := s.answer(c)
	r.Change = &protocol.Change{Changed: true}
	return r
}
