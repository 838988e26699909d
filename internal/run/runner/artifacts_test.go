package runner_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

func TestOnlyAStepWithArtifactsIsAwaitedOnceItIsStopped(t *testing.T) {
	files := []protocol.Artifact{{Path: "log"}}
	for name, test := range map[string]struct {
		patterns      string
		reports, took time.Duration
		kept          []protocol.Artifact
	}{
		"without artifacts":       {"[]", podStop / 2, 0, nil},
		"an agent that reports":   {"[log]", podStop / 2, podStop / 2, files},
		"an agent that is killed": {"[log]", time.Hour, podStop, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, `steps: [{name: a, prompt: a, artifacts: `+test.patterns+`}]`, func(g Gomega, w *world) {
				cancelled := time.Now().Add(time.Minute)
				w.work = func(a *agent, _ protocol.Assignment) protocol.Result {
					if sleep(a.alive, time.Until(cancelled)+test.reports) && w.anyLeader() != nil {
						g.Expect(a.callModel(w.ctx, w.anyLeader())).NotTo(Succeed())
					}
					return protocol.Result{Output: "late", Artifacts: protocol.Artifacts{Files: files}}
				}
				l := w.elect()
				time.Sleep(time.Until(cancelled))
				l.Cancel()
				<-l.done
				g.Expect(time.Since(cancelled)).To(Equal(test.took))
				g.Expect(w.stored().Phase).To(Equal(v1.PhaseCancelled))
				record, _, err := records.Load(w.ctx, w, records.AttemptRef(1))
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(record.Attempt).To(And(HaveField("Failure.Reason", v1.ReasonCancelled), HaveField("Output", "")))
				g.Expect(record.Attempt.Artifacts.Files).To(Equal(test.kept))
			})
		})
	}
}

func TestAStepIsNotOverdueWhileItAnnouncesArtifacts(t *testing.T) {
	inWorld(t, `steps: [{name: a, run: a, timeout: 5s, artifacts: [log]}]`, func(g Gomega, w *world) {
		w.work = func(a *agent, _ protocol.Assignment) protocol.Result {
			for range 100 {
				sleep(a.alive, 5*time.Second)
				g.Expect(w.anyLeader().StorePart(w.ctx, a.key, nil)).To(Succeed())
			}
			return protocol.Result{}
		}
		g.Expect(w.finish().Phase).To(Equal(v1.PhaseSucceeded))
	})
}
