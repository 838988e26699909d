package runner_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/semaphore"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/spend/gateway"
	"baton.dev/baton/internal/workflow/program"
)

const chain = `steps: [{name: a, prompt: a}, {name: b, prompt: "{{a}}"}, {name: c, prompt: "{{b}}"}]`

// inWorld runs a test in a world without faults, on a fake clock.
func inWorld(t *testing.T, spec string, test func(g Gomega, w *world)) {
	t.Helper()
	p := enginetest.Compile(t, spec)
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(p, 1)
		defer w.close()
		test(NewWithT(t), w)
	})
}

func (w *world) finish() v1.WorkflowRunStatus {
	<-w.elect().done
	return w.stored()
}

func (w *world) paths() (paths []string) {
	w.locked(func() {
		for _, e := range w.executions {
			if !program.IsInternal(v1.Path(e.path).Step()) {
				paths = append(paths, e.path)
			}
		}
	})
	return paths
}

func (w *world) living() (count int) {
	w.locked(func() { count = len(w.agents) })
	return count
}

func TestNoStepWaitsForAWorker(t *testing.T) {
	inWorld(t, chain, func(g Gomega, w *world) {
		status := w.finish()
		g.Expect(status.Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(w.executions[1].began).To(Equal(w.executions[0].done))
		g.Expect(w.executions[2].began).To(Equal(w.executions[1].done))
		g.Expect(w.made).To(Equal(3), "one worker an attempt")
		g.Expect(status.State.Revision).To(BeEquivalentTo(5), "a write to start, one for each step, and one to end")
		g.Expect(status.Spend.Amount).To(Equal(w.bill))
		time.Sleep(podStop * 2)
		g.Expect(w.living()).To(BeZero())
	})
}

// takeTime makes prompts take a minute, and commands the given time.
func (w *world) takeTime(command time.Duration) {
	w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
		if assignment.Command != nil {
			sleep(a.alive, command)
		} else {
			sleep(a.alive, time.Minute)
		}
		return protocol.Result{Output: "done"}
	}
}

const promptAndCommands = `steps: [{name: g, loop: {max: 3}, steps: [{name: a, prompt: a}, {name: b, run: b}, {name: c, run: c}, {name: d, run: d}]}]`

func TestNoShortStepWaitsForAWorker(t *testing.T) {
	inWorld(t, promptAndCommands, func(g Gomega, w *world) {
		w.takeTime(time.Millisecond)
		g.Expect(w.finish().Phase).To(Equal(v1.PhaseSucceeded))
		for i := 1; i < 12; i++ {
			g.Expect(w.executions[i].began).To(Equal(w.executions[i-1].done), "attempt %d", i)
		}
		g.Expect(w.made).To(Equal(12), "one worker an attempt")
	})
}

func TestALongStepBeginsBeforeTheNextSpareIsStarted(t *testing.T) {
	inWorld(t, chain, func(g Gomega, w *world) {
		var madeAtStart, madeSoonAfter []int
		w.work = func(a *agent, _ protocol.Assignment) protocol.Result {
			sleep(a.alive, time.Millisecond)
			w.locked(func() { madeAtStart = append(madeAtStart, w.made) })
			sleep(a.alive, podStart/4)
			w.locked(func() { madeSoonAfter = append(madeSoonAfter, w.made) })
			sleep(a.alive, time.Minute)
			return protocol.Result{Output: "done"}
		}
		g.Expect(w.finish().Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect([]int{madeAtStart[1], madeSoonAfter[1]}).To(Equal([]int{2, 3}))
	})
}

func TestARunStartsFewerSparesForCommandsThatWereLongInAnEarlierOne(t *testing.T) {
	durations := runner.NewDurations()
	for _, spares := range []int{4, 1} {
		inWorld(t, promptAndCommands, func(g Gomega, w *world) {
			w.takeTime(time.Minute)
			l := w.electWith(w.ctx, w.end, func(config *runner.Config) { config.Durations = durations })
			time.Sleep(10 * podStart)
			g.Expect(w.living()).To(Equal(1 + spares))
			<-l.done
			g.Expect(w.made).To(Equal(12), "no spare is thrown away")
		})
	}
}

func TestAReserveHidesTheStartOfWorkersFromShortSteps(t *testing.T) {
	inWorld(t, `steps: [{name: a, run: a, loop: {max: 12}}]`, func(g Gomega, w *world) {
		w.work = func(a *agent, _ protocol.Assignment) protocol.Result {
			sleep(a.alive, podStart/3+time.Millisecond)
			return protocol.Result{}
		}
		<-w.electWith(w.ctx, w.end, func(config *runner.Config) { config.Reserve = 2 }).done
		for i := 2; i < 12; i++ {
			g.Expect(w.executions[i].began).To(Equal(w.executions[i-1].done))
		}
		g.Expect(w.made).To(BeNumerically("<=", 12+2))
	})
}

func TestSparesAreBounded(t *testing.T) {
	const wide = `steps: [{name: a, run: a}, {name: g, parallel: {}, steps: [{name: b, run: b}, {name: c, run: c}, {name: d, run: d}]}]`
	spares := pool.NewSpares(4)
	run := func(g Gomega, w *world) {
		w.spares = spares
		w.work = func(a *agent, _ protocol.Assignment) protocol.Result {
			sleep(a.alive, time.Hour)
			return protocol.Result{}
		}
		l := w.elect()
		time.Sleep(time.Minute)
		g.Expect(w.living()).To(Equal(1+2), "the other half is kept for runs that have no spare")
		time.Sleep(runner.DefaultSpareIdle)
		g.Expect(w.living()).To(Equal(1))
		<-l.done
		g.Expect(w.stored().Phase).To(Equal(v1.PhaseSucceeded))
	}
	inWorld(t, wide, run)
	inWorld(t, wide, run) // It gets as many only if the first has given all of them back.
}

func TestAWaitingRunHoldsNoWorker(t *testing.T) {
	inWorld(t, `steps: [{name: a, prompt: a}, {name: b, prompt: b, approval: {}}, {name: c, prompt: c}]`, func(g Gomega, w *world) {
		l := w.elect()
		time.Sleep(time.Minute)
		g.Expect(w.stored()).To(And(HaveField("Phase", v1.PhaseWaiting), HaveField("Spend.Granted", BeZero())))
		g.Expect(w.living()).To(BeZero())

		l.Suspend(true)
		g.Expect(l.Decide(w.ctx, v1.DecisionSpec{Wait: 1, Action: v1.ActionApprove})).To(Succeed())
		time.Sleep(time.Minute)
		g.Expect(w.stored().Reason).To(Equal(v1.ReasonSuspended))
		g.Expect(w.living()).To(BeZero())

		l.Suspend(false)
		<-l.done
		g.Expect(w.paths()).To(Equal([]string{"a", "b", "c"}))
	})
}

func TestAQuotaOfOneWorkerUsesNoRetry(t *testing.T) {
	inWorld(t, `steps: [{name: a, run: a, forEach: {items: "lists.range(10)"}}]`, func(g Gomega, w *world) {
		turn := semaphore.NewWeighted(1)
		w.refuse = func(program.Shape, bool) error {
			if w.living() == 0 && turn.TryAcquire(1) {
				time.AfterFunc(podStart, func() { turn.Release(1) })
				return nil
			}
			return fmt.Errorf("%w: quota pods", pool.ErrNoRoom)
		}
		w.work = func(a *agent, _ protocol.Assignment) protocol.Result {
			sleep(a.alive, 2*runner.DefaultStartGrace)
			return protocol.Result{}
		}
		l := w.elect()
		time.Sleep(time.Minute)
		g.Expect(w.stored().Message).To(ContainSubstring("quota pods"))
		<-l.done
		g.Expect(w.stored()).To(And(HaveField("Phase", v1.PhaseSucceeded), HaveField("State.Attempts", int32(10))))
	})
}

func TestEachCopyOfAWideFanBeginsAsItsWorkerStarts(t *testing.T) {
	inWorld(t, `steps: [{name: a, run: a, forEach: {items: "lists.range(40)", concurrency: 16}}]`, func(g Gomega, w *world) {
		w.queueTime, w.writeTime = 200*time.Millisecond, 60*time.Millisecond
		w.work = func(*agent, protocol.Assignment) protocol.Result { return protocol.Result{} }
		began := time.Now()
		w.finish()
		for i, e := range w.executions[:20] {
			g.Expect(e.began.Sub(began)).To(Equal(podStart + time.Duration(i+1)*w.queueTime + 2*w.writeTime))
		}
	})
}

func TestUnderAQuotaTheStepAfterAJoinGetsOneWorker(t *testing.T) {
	inWorld(t, `steps: [{name: a, run: a, forEach: {items: "lists.range(16)"}}, {name: b, run: b, pod: {image: small}}]`, func(g Gomega, w *world) {
		var small atomic.Int32
		turns := semaphore.NewWeighted(2)
		w.refuse = func(shape program.Shape, _ bool) error {
			if shape.Pod.Image == "small" {
				small.Add(1)
			} else if !turns.TryAcquire(1) {
				return pool.ErrNoRoom
			}
			return nil
		}
		w.work = func(a *agent, work protocol.Assignment) protocol.Result {
			sleep(a.alive, 3*time.Second)
			if work.Path != "b" {
				turns.Release(1)
			}
			return protocol.Result{}
		}
		g.Expect(w.finish().Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(small.Load()).To(BeEquivalentTo(1))
	})
}

func TestAWorkerThatCannotStart(t *testing.T) {
	for name, obstruct := range map[string]func(w *world, cause func() string){
		"stuck": func(w *world, cause func() string) { w.stuck = cause },
		"refused": func(w *world, cause func() string) {
			w.refuse = func(program.Shape, bool) error {
				if why := cause(); why != "" {
					return errors.New(why)
				}
				return nil
			}
		},
	} {
		for lasts, phase := range map[time.Duration]v1.Phase{time.Minute: v1.PhaseSucceeded, time.Hour: v1.PhaseFailed} {
			t.Run(fmt.Sprint(name, " for ", lasts), func(t *testing.T) {
				inWorld(t, chain, func(g Gomega, w *world) {
					began := time.Now()
					obstruct(w, func() string {
						if time.Since(began) < lasts {
							return "no such image"
						}
						return ""
					})
					l := w.elect()
					time.Sleep(time.Second)
					g.Expect(w.stored().Message).To(Equal("a: no such image"))
					<-l.done
					g.Expect(w.stored().Phase).To(Equal(phase))
					g.Expect(time.Since(began)).To(BeNumerically("~", min(lasts, runner.DefaultStartGrace), 15*time.Second))
				})
			})
		}
	}
}

func TestAHungAgentIsReplacedOnlyOnceItHasEnded(t *testing.T) {
	inWorld(t, `steps: [{name: a, prompt: a, timeout: 5s, retries: 1}, {name: b, prompt: b}]`, func(g Gomega, w *world) {
		var hung atomic.Bool
		var late error
		w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
			if hung.CompareAndSwap(false, true) {
				<-a.alive.Done()
				_, late = w.anyLeader().Authorize(w.ctx, a.key)
			}
			return a.callAndSucceed(assignment)
		}
		g.Expect(w.finish().Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(w.paths()).To(Equal([]string{"a", "a", "b"}))
		g.Expect(late).To(MatchError(gateway.ErrUnknownToken))
		g.Expect(w.violations).To(BeEmpty())
	})
}

func TestOnlyAWorkersFirstKeyIsServed(t *testing.T) {
	inWorld(t, chain, func(g Gomega, w *world) {
		l := w.elect()
		time.Sleep(podStart * 3)
		for worker, key := range map[string]string{"pod-1": "a tool's", "pod-2": "key-1", "a stranger": "key-9"} {
			g.Expect(l.RequestWork(w.ctx, worker, key)).Error().To(MatchError(runner.ErrNoWork), worker)
		}
		g.Expect(l.Finish(w.ctx, "key-2", protocol.Result{})).To(MatchError(runner.ErrNoWork), "a spare has no result")
		<-l.done
		g.Expect(w.stored().Phase).To(Equal(v1.PhaseSucceeded))
	})
}

func TestAnAgentsFailureIsNotTakenOnTrust(t *testing.T) {
	for reported, want := range map[v1.Cause]v1.Reason{
		{Reason: v1.ReasonTimeout, Fatal: true}: v1.ReasonTimeout,
		{Reason: v1.ReasonQuota}:                v1.ReasonAgentFailed,
		{Reason: "not one word"}:                v1.ReasonAgentFailed,
	} {
		inWorld(t, chain, func(g Gomega, w *world) {
			w.work = func(*agent, protocol.Assignment) protocol.Result { return protocol.Result{Failure: &reported} }
			w.finish()
			record, _, err := records.Load(w.ctx, w, "1")
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(record.Attempt.Failure).To(And(HaveField("Reason", want), HaveField("Fatal", false)))
		})
	}
}

func TestAHandOverLosesNothing(t *testing.T) {
	inWorld(t, chain, func(g Gomega, w *world) {
		w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
			defer sleep(a.alive, time.Minute)
			return a.callAndSucceed(assignment)
		}
		first := w.elect()
		time.Sleep(90 * time.Second)
		first.stop()
		<-first.done
		status := w.finish()
		g.Expect(w.paths()).To(Equal([]string{"a", "b", "c"}))
		g.Expect(status.Spend).To(And(HaveField("Amount", w.bill), HaveField("Unconfirmed", BeZero())))
	})
}

func TestACommandThatEndsWithoutALeaderIsFoundOnTheVolume(t *testing.T) {
	for name, tc := range map[string]struct {
		podLasts time.Duration
		reason   v1.Reason
	}{
		"it had ended":       {time.Minute, v1.ReasonSucceeded},
		"it was still going": {0, v1.ReasonOutcomeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			p := enginetest.Compile(t, `steps: [{name: a, run: a}]`)
			synctest.Test(t, func(t *testing.T) {
				g, w, ran := NewWithT(t), newWorld(p, 0), 0
				defer w.close()
				w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
					ran++
					return a.callAndSucceed(assignment)
				}
				first := w.elect()
				time.Sleep(podStart + callTime)
				first.crash()
				time.Sleep(tc.podLasts)
				w.locked(func() { w.agents["pod-1"].kill() })
				synctest.Wait()

				<-w.elect().done
				g.Expect(w.stored()).To(And(HaveField("Reason", tc.reason), HaveField("Steps", HaveExactElements(HaveField("Attempts", int32(1))))))
				g.Expect(ran).To(Equal(1))
			})
		})
	}
}

func TestALostRecordFailsTheRun(t *testing.T) {
	inWorld(t, `steps: [{name: a, prompt: a}, {name: b, prompt: "{{a}}", approval: {}}]`, func(g Gomega, w *world) {
		first := w.elect()
		time.Sleep(time.Minute)
		first.crash()
		w.locked(func() { delete(w.records, "1") })
		second := w.elect()
		g.Expect(second.Decide(w.ctx, v1.DecisionSpec{Wait: 1, Action: v1.ActionApprove})).To(Succeed())
		<-second.done
		g.Expect(w.stored().Reason).To(Equal(v1.ReasonRecordLost))
	})
}

func TestAResultThatCannotBeStoredFailsItsStep(t *testing.T) {
	inWorld(t, chain, func(g Gomega, w *world) {
		w.work = func(*agent, protocol.Assignment) protocol.Result {
			return protocol.Result{Output: "x", JSON: []byte("{")}
		}
		g.Expect(w.finish().Reason).To(Equal(v1.ReasonAgentFailed))
	})
}

func TestAStatusThatIsRefusedFailsTheRun(t *testing.T) {
	inWorld(t, `steps: [{name: a, run: a}, {name: b, run: b, forEach: {items: "lists.range(200)", concurrency: 200}}]`, func(g Gomega, w *world) {
		w.largestStatus = 4 << 10
		g.Expect(w.finish()).To(And(HaveField("Phase", v1.PhaseFailed), HaveField("Reason", v1.ReasonLimitExceeded)))
	})
}

func TestManyValuesAreStoredAFewAtATime(t *testing.T) {
	const spec = `steps: [{name: a, run: a}, {name: e, forEach: {items: "lists.range(40)"}, steps: [
      {name: g, output: "{{index}}{{a}}", steps: [{name: x, when: "false", run: x}]}]}]`
	inWorld(t, spec, func(g Gomega, w *world) {
		w.work = func(*agent, protocol.Assignment) protocol.Result {
			return protocol.Result{Output: strings.Repeat("x", 1<<20)}
		}
		g.Expect(w.finish()).To(And(HaveField("Phase", v1.PhaseSucceeded), HaveField("State.Revision", BeNumerically(">=", 10))))
	})
}
