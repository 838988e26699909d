package runner_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

const (
	rushWidth = 40
	wideFan   = `steps: [{name: a, run: a, forEach: {items: "lists.range(40)", concurrency: 40}}, {name: b, run: b}]`
)

// inRush runs a story of instant steps, whose workers come one by one from a busy node.
func inRush(t *testing.T, story func(g Gomega, w *world)) {
	t.Helper()
	inWorld(t, wideFan, func(g Gomega, w *world) {
		w.queueTime, w.writeTime = 50*time.Millisecond, 30*time.Millisecond
		w.work = func(*agent, protocol.Assignment) protocol.Result { return protocol.Result{} }
		story(g, w)
	})
}

func TestARushIsWrittenInBatchesAndEndsAtOnce(t *testing.T) {
	inRush(t, func(g Gomega, w *world) {
		began := time.Now()
		status := w.finish()
		g.Expect(status.Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(status.State.Revision).To(BeNumerically("<", rushWidth*3/4))
		lastStart := began.Add(podStart + (rushWidth+1)*w.queueTime)
		g.Expect(w.made).To(Equal(rushWidth + 1))
		g.Expect(w.executions[rushWidth].began).To(BeTemporally("<", lastStart.Add(5*w.writeTime)))
		time.Sleep(2 * podStop)
		g.Expect(w.living()).To(BeZero())
	})
}

func TestWorkersThatAreDoneStayOnlyWhileThatHelps(t *testing.T) {
	const halfway = podStart + rushWidth/2*50*time.Millisecond
	for name, tc := range map[string]struct {
		arrange func(*world)
		then    func(*leader)
		stay    bool
	}{
		"others are starting":      {stay: true},
		"others have no node":      {arrange: func(w *world) { w.unplaced = true }},
		"another run has no room":  {then: (*leader).DropSpares},
		"the run has been stopped": {then: (*leader).Cancel},
	} {
		t.Run(name, func(t *testing.T) {
			inRush(t, func(g Gomega, w *world) {
				if tc.arrange != nil {
					tc.arrange(w)
				}
				l := w.elect()
				if time.Sleep(halfway); tc.then != nil {
					tc.then(l)
				}
				time.Sleep(podStop)
				var first *agent
				w.locked(func() { first = w.agents["pod-1"] })
				g.Expect(first != nil).To(Equal(tc.stay))
			})
		})
	}
}

func TestNoWorkerStaysLongForSlowOnes(t *testing.T) {
	inRush(t, func(g Gomega, w *world) {
		w.queueTime = time.Minute
		w.elect()
		time.Sleep(time.Minute + 5*time.Second)
		before := w.living()
		time.Sleep(10 * time.Second)
		g.Expect(w.living()).To(Equal(before - 1))
	})
}
