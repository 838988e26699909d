package runner_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

const (
	joinOfTwo = `{parallel: {}, steps: [{name: a, run: a}, {name: b, run: b}, {name: c, run: c, needs: [a, b]}]}`
	slowWrite = 30 * time.Millisecond
)

// endAt has each step end so long after the time that it returns.
func endAt(w *world, ends map[v1.Path]time.Duration) time.Time {
	base := time.Now().Add(time.Minute)
	w.writeTime = slowWrite
	w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
		sleep(a.alive, time.Until(base.Add(ends[assignment.Path])))
		return protocol.Result{}
	}
	return base
}

func TestStepsThatEndTogetherShareAWrite(t *testing.T) {
	inWorld(t, joinOfTwo, func(g Gomega, w *world) {
		base := endAt(w, map[v1.Path]time.Duration{"b": time.Millisecond})
		g.Expect(w.finish().Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(w.executions[2].began.Sub(base)).To(Equal(time.Millisecond + slowWrite))
	})
}

func TestAResultDoesNotWaitLongForItsSiblings(t *testing.T) {
	inWorld(t, joinOfTwo, func(g Gomega, w *world) {
		base := endAt(w, map[v1.Path]time.Duration{"b": time.Minute})
		w.elect()
		time.Sleep(time.Until(base) + 4*slowWrite)
		g.Expect(w.stored().Steps).To(ContainElement(And(HaveField("Name", "a"), HaveField("Phase", v1.PhaseSucceeded))))
	})
}

func TestPromptsThatBeginTogetherWaitForNoFurtherWrite(t *testing.T) {
	const workflow = `steps: [{name: a, prompt: a}, {name: b, run: b},
		{name: c, prompt: c, forEach: {items: "lists.range(16)"}}]`
	inWorld(t, workflow, func(g Gomega, w *world) {
		w.writeTime = slowWrite
		w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
			if assignment.Prompt == nil {
				sleep(a.alive, time.Minute)
			} else {
				g.Expect(a.ask(a.callModel)).To(Succeed())
			}
			return protocol.Result{Output: "done"}
		}
		g.Expect(w.finish().Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(w.executions).To(HaveLen(18))
		for _, prompt := range w.executions[2:] {
			g.Expect(prompt.done.Sub(prompt.began)).To(Equal(callTime))
		}
	})
}
