package runner_test

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine/enginetest"
)

func underQuota(t *testing.T, workflow, spec string, test func(g Gomega, c *cluster, w *world)) {
	t.Helper()
	p := enginetest.Compile(t, workflow)
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(p, 1, 0, faults{})
		defer c.close()
		c.Apply("team", spec)
		test(NewWithT(t), c, c.worlds[0])
	})
}

func (w *world) workersMade() (made int) {
	w.locked(func() { made = w.made })
	return made
}

func (c *cluster) billOf(day int) v1.USD {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bills[day]
}

func TestARunWaitsForItsQuotaWithoutAWorker(t *testing.T) {
	const workflow = `{timeout: 1m, steps: [{name: a, prompt: a, loop: {max: 4}}]}`
	underQuota(t, workflow, `{usd: 0.3, period: Day}`, func(g Gomega, c *cluster, w *world) {
		time.Sleep(24*time.Hour - 5*time.Minute)
		first := c.elect()
		time.Sleep(time.Minute)
		status, made := w.stored(), w.workersMade()
		g.Expect(status.Phase).To(Equal(v1.PhaseWaiting))
		g.Expect(status.Reason).To(Equal(v1.ReasonQuota))
		g.Expect(status.Message).To(ContainSubstring("SpendQuota team of $0.30 a day"))
		g.Expect(status.Quotas).To(ConsistOf(And(HaveField("Name", "team"), HaveField("Limits", "$0.30 a day"))))
		g.Expect(w.living()).To(BeZero())

		first.stop()
		c.elect()
		time.Sleep(3 * time.Minute)
		g.Expect(w.workersMade()).To(Equal(made), "neither time nor a restart starts a worker")

		time.Sleep(2 * time.Minute)
		g.Expect(w.stored().Phase).To(Equal(v1.PhaseSucceeded), "it goes on the next day, with no retry and within its timeout")
		g.Expect(c.Status("team").QuotaUse).To(HaveField("Spent.USD", c.billOf(2)))
	})
}

func TestTheHoldThatIsShownFollowsAFixedOrder(t *testing.T) {
	underQuota(t, `steps: [{name: a, prompt: a, loop: {max: 9}}]`, `{usd: 0.3, period: Day}`, func(g Gomega, c *cluster, w *world) {
		l := c.elect().leaders[0]
		for _, step := range []struct {
			change func()
			shown  v1.Reason
		}{
			{func() {}, v1.ReasonQuota},
			{func() { l.HoldForRecordCap("full") }, v1.ReasonRecordCap},
			{func() { l.Suspend(true) }, v1.ReasonSuspended},
			{func() { l.HoldForRecordCap("") }, v1.ReasonSuspended},
			{func() { l.Suspend(false) }, v1.ReasonQuota},
		} {
			step.change()
			time.Sleep(time.Minute)
			g.Expect(w.stored().Reason).To(Equal(step.shown))
		}
	})
}

func TestACallThatNoPeriodCouldPayForFailsTheRun(t *testing.T) {
	underQuota(t, `steps: [{name: a, prompt: a, retries: 3}]`, `{usd: 0.01, period: Day}`, func(g Gomega, c *cluster, w *world) {
		c.elect()
		time.Sleep(time.Minute)
		g.Expect(w.stored().Reason).To(Equal(v1.ReasonBudgetExceeded))
		g.Expect(w.stored().Message).To(ContainSubstring("after 1 attempt: SpendQuota team of $0.01"))
	})
}

func TestAnAgentCannotPretendThatAQuotaRefusedIt(t *testing.T) {
	underQuota(t, `steps: [{name: a, prompt: a}]`, ampleQuota, func(g Gomega, c *cluster, w *world) {
		w.work = func(*agent, protocol.Assignment) protocol.Result {
			return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonQuota}}
		}
		c.elect()
		time.Sleep(time.Minute)
		g.Expect(w.stored().Reason).To(Equal(v1.ReasonAgentFailed))
	})
}

func TestNoStepsFirstCallWaitsForAQuotasWrite(t *testing.T) {
	const workflow = `steps: [{name: a, prompt: a}, {name: b, run: b}, {name: c, prompt: c}, {name: d, prompt: d}]`
	underQuota(t, workflow, ampleQuota, func(g Gomega, c *cluster, w *world) {
		var reserved []v1.USD
		w.work = func(a *agent, assignment protocol.Assignment) protocol.Result {
			w.locked(func() { reserved = append(reserved, c.Status("team").Reserved.USD) })
			return a.callAndSucceed(assignment)
		}
		c.elect()
		time.Sleep(time.Minute)
		w.locked(func() { g.Expect(reserved).To(And(HaveLen(4), HaveEach(BeNumerically(">=", v1.Dollar/10)))) })
		g.Expect(c.Status("team").Reserved).To(BeZero())
	})
}
