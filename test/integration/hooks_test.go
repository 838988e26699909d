package integration

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/test/forgetest"
)

// hookedForge is a mock of GitHub with a Forge that grants one repository to the team. Its
// deliveries are kept, and reach an operator only when a spec posts them.
type hookedForge struct {
	forgetest.Host
	object     *v1.Forge
	secret     *corev1.Secret
	repository string
	relay      *forgetest.Relay
	// calls are the paths of Baton's requests about repositories, and held is locked to hold those up.
	calls list[string]
	held  sync.RWMutex
	// limited turns them away for an hour.
	limited atomic.Bool
}

func (t *team) hookedForge() *hookedForge {
	f := &hookedForge{Host: forgetest.GitHub(GinkgoT(), "127.0.0.1")}
	f.repository = f.NewRepository(map[string]string{"README.md": "An app."})
	f.relay = forgetest.NewRelay(GinkgoT(), func(forgetest.Delivery) forgetest.Answer { return forgetest.Answer{} })

	api := httputil.NewSingleHostReverseProxy(must(url.Parse(f.URL())))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/repos/") {
			f.calls.add(r.URL.Path)
			f.held.RLock()
			defer f.held.RUnlock()
		}
		if f.limited.Load() {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		api.ServeHTTP(w, r)
	}))
	DeferCleanup(front.Close)

	f.object, f.secret = forgetest.Objects(f, f.repository, f.relay, metav1.ObjectMeta{Namespace: home, Name: t.name}, t.name)
	f.object.Spec.URL = front.URL
	return f
}

// workflow has one trigger on the repository, with some further fields.
func (f *hookedForge) workflow(owner *team, name, trigger string) *v1.Workflow {
	GinkgoHelper()
	return owner.workflow(name, fmt.Sprintf(`{triggers: [{forge: %s, repository: "acme/*", %s}], steps: [{name: a, run: x}]}`, f.object.Name, trigger))
}

// comment returns the delivery of a comment on a new issue. Each must have a text of its own.
func (f *hookedForge) comment(as, text string) forgetest.Delivery {
	GinkgoHelper()
	f.Comment(as, f.OpenIssue(forgetest.Stranger, f.repository, "A fault", "It is slow."), text)
	Eventually(f.relay.With).WithArguments(text).Should(HaveLen(1))
	return f.relay.With(text)[0]
}

func (f *hookedForge) post(to *operator, delivery forgetest.Delivery) forgetest.Answer {
	return delivery.Post(ctx, http.DefaultClient, to.hookURL+f.object.Name)
}

// listenForHooks returns the port of an operator's hooks, and the start of their addresses.
func listenForHooks() (net.Listener, string) {
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	return listener, "http://" + listener.Addr().String() + "/hooks/"
}

func haveCondition(kind string, status metav1.ConditionStatus, reason v1.Reason, message string) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(
		HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", string(reason)), saying(message))))
}

func haveIgnored(reasons ...string) types.GomegaMatcher {
	var events []any
	for _, reason := range reasons {
		events = append(events, HaveField("Reason", reason))
	}
	return HaveField("Status.IgnoredEvents", HaveExactElements(events...))
}

func haveOutcome(outcome string) types.GomegaMatcher {
	return And(HaveField("Status", http.StatusOK), HaveField("Outcome", outcome))
}

var _ = Describe("A Forge's status", func() {
	It("follows its spec and its Secret, and so does that of a Workflow with a trigger", func() {
		f := t.hookedForge()
		workflow := f.workflow(t, "fix", "event: Comment")
		triggersAre := func(status metav1.ConditionStatus, reason v1.Reason, message string) {
			GinkgoHelper()
			Eventually(latest(workflow)).Should(haveCondition(v1.ConditionTriggersReady, status, reason, message))
			Expect(workflow).To(haveCondition(v1.ConditionReady, metav1.ConditionTrue, v1.ReasonValid, message))
		}
		triggersAre(metav1.ConditionFalse, v1.ReasonForgeNotFound, "there is no Forge")

		t.create(f.object)
		Eventually(latest(f.object)).Should(haveCondition(v1.ConditionStalled, metav1.ConditionTrue, v1.ReasonKeyNotFound, "create Secret "+t.name))
		triggersAre(metav1.ConditionTrue, v1.ReasonValid, "")
		t.create(f.secret)
		Eventually(latest(f.object)).Should(haveCondition(v1.ConditionReady, metav1.ConditionTrue, v1.ReasonValid, ""))
		Expect(f.object.Status.Login).To(Equal(forgetest.Bot))
		Expect(patch(f.secret, `stringData: {token: revoked}`)).To(Succeed())
		Eventually(latest(f.object)).Should(haveCondition(v1.ConditionReady, metav1.ConditionFalse, v1.ReasonSignInFailed, "401"))

		Expect(patch(f.object, `spec: {grants: [{repositories: [acme], namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}}]}`)).To(Succeed())
		Eventually(latest(f.object)).Should(And(
			haveCondition(v1.ConditionStalled, metav1.ConditionTrue, v1.ReasonInvalid, "grants[0].repositories[0]"),
			haveCondition(v1.ConditionStalled, metav1.ConditionTrue, v1.ReasonInvalid, "grants[0].namespaceSelector")))
		triggersAre(metav1.ConditionFalse, v1.ReasonNotGranted, "does not grant acme/*")

		Expect(patch(f.object, `spec: {webhookSecret: null, grants: [{repositories: ["*/app"], namespaceSelector: {matchLabels: {team: acme}}}]}`)).To(Succeed())
		Expect(patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.name}}, `metadata: {labels: {team: acme}}`)).To(Succeed())
		triggersAre(metav1.ConditionFalse, v1.ReasonNoHooks, "has no webhookSecret")
	})
})

var _ = Describe("A hook", func() {
	var (
		f        *hookedForge
		workflow *v1.Workflow
	)
	runs := func(of *team) []v1.WorkflowRun {
		var all v1.WorkflowRunList
		Expect(k8s.List(ctx, &all, client.InNamespace(of.name))).To(Succeed())
		return all.Items
	}
	// Once the status is there, the operator's cache has the Workflow.
	install := func(workflow *v1.Workflow) *v1.Workflow {
		GinkgoHelper()
		Eventually(latest(workflow)).Should(HaveField("Status.Conditions", Not(BeEmpty())))
		return workflow
	}

	BeforeEach(func() {
		f = t.hookedForge()
		t.create(f.secret)
		t.create(f.object)
		workflow = f.workflow(t, "fix", `event: Comment, command: /fix, when: '!event.body.contains("later")', runsPerHour: 3`)
	})
	JustBeforeEach(func() {
		Eventually(latest(f.object)).Should(HaveField("Status.Login", forgetest.Bot))
		install(workflow)
	})

	It("is answered with its run, which is made once, and only where there is a grant", func() {
		other := newTeam()
		ungranted := install(f.workflow(other, "listen", "event: Comment"))
		delivery := f.comment(forgetest.Maintainer, "/fix the cache")

		answer := f.post(op, delivery)

		Expect(answer).To(haveOutcome("started"))
		Expect(runs(t)).To(HaveLen(1))
		r := run{&runs(t)[0]}
		Expect(answer.Runs).To(HaveExactElements(t.name + "/" + r.Name))
		Expect(r.Labels).To(And(HaveKeyWithValue(v1.LabelGenerated, v1.GeneratedByTrigger), HaveKeyWithValue(v1.LabelSubject, r.Spec.Event.Subject().Label(t.name))))
		Expect(r.Spec).To(And(
			HaveField("WorkflowRef.Name", "fix"), HaveField("Input", "the cache"), HaveField("StartedBy", "forge:"+t.name+":maintainer"),
			HaveField("Event.Repository", f.repository), HaveField("Event.Payload", MatchJSON(delivery.Body))))
		r.succeeds()

		Expect(f.post(op, delivery)).To(And(haveOutcome("repeated"), HaveField("Runs", answer.Runs)))
		Expect(runs(t)).To(HaveLen(1))
		Expect(scrape()).To(And(
			HaveKeyWithValue(`baton_hook_deliveries_total{outcome="started"}`, 1.0), HaveKeyWithValue(`baton_hook_deliveries_total{outcome="repeated"}`, 1.0)))
		op.stop()
		Expect(runs(other)).To(BeEmpty())
		Expect(latest(ungranted)()).To(haveIgnored())
	})

	It("says in the Workflow's status why it started nothing", func() {
		Expect(f.post(op, f.comment(forgetest.Maintainer, "Looks wrong."))).To(haveOutcome("ignored"))
		Expect(f.post(op, f.comment(forgetest.Bot, "A status comment."))).To(haveOutcome("ignored"))
		Expect(f.post(op, f.relay.With(`"opened"`)[0])).To(haveOutcome("ignored"))
		Expect(f.calls.all()).To(BeEmpty())

		for _, comment := range [][2]string{{forgetest.Bot, "/fix myself"}, {forgetest.Stranger, "/fix for me"}, {forgetest.Maintainer, "/fix later"}} {
			Expect(f.post(op, f.comment(comment[0], comment[1]))).To(haveOutcome("ignored"))
		}
		Eventually(latest(workflow)).Should(haveIgnored("ConditionFalse", "NotAllowed", "OwnEvent", "NoCommand"))
		Expect(workflow.Status.IgnoredEvents[1].Event).To(Equal("Comment on " + f.repository + "#4 by stranger"))

		Expect(patch(workflow, `spec: {steps: [{name: a, prompt: "{{nothing}}"}]}`)).To(Succeed())
		Eventually(latest(workflow)).Should(haveCondition(v1.ConditionReady, metav1.ConditionFalse, v1.ReasonInvalid, "nothing"))
		op.restartAfter(0)
		Expect(f.post(op, f.comment(forgetest.Maintainer, "/fix it anyway"))).To(haveOutcome("ignored"))
		Eventually(latest(workflow)).Should(haveIgnored("Invalid", "ConditionFalse", "NotAllowed", "OwnEvent", "NoCommand"))
		Expect(runs(t)).To(BeEmpty())
	})

	It("starts no run with a /baton command, and gives a stranger no reply", func() {
		install(f.workflow(t, "every-comment", "event: Comment"))
		Expect(f.post(op, f.comment(forgetest.Stranger, "/baton cancel"))).To(haveOutcome("ignored"))
		Expect(f.Comments(v1.Subject{Repository: f.repository, Number: 1})).To(HaveLen(1))
		Expect(f.post(op, f.comment(forgetest.Maintainer, "/baton approve"))).To(haveOutcome("command"))
		Expect(runs(t)).To(BeEmpty())
	})

	It("finds a /baton command in a review whose text only the forge can tell", func() {
		f.Push(forgetest.Maintainer, f.repository, "fix", map[string]string{"a.go": "one\n"})
		pull := f.OpenPullRequest(forgetest.Maintainer, f.repository, "fix", "Fix", "")
		f.Review(forgetest.Maintainer, pull, "", []v1.LineComment{{Path: "a.go", Line: 1, Body: "/baton cancel"}})
		Eventually(f.relay.With).WithArguments(`"submitted"`).Should(HaveLen(1))
		Expect(f.post(op, f.relay.With(`"submitted"`)[0])).To(haveOutcome("command"))
	})

	It("makes few writes for a flood of comments, and keeps the last ten", func() {
		const flood = 200
		delivery := f.comment(forgetest.Stranger, "Me too.")
		for range flood {
			Expect(f.post(op, delivery)).To(haveOutcome("ignored"))
		}
		op.stop()
		Expect(latest(workflow)()).To(HaveField("Status.IgnoredEvents", HaveLen(10)))
		Expect(op.network.count(http.MethodPatch, "/workflows/fix/status")).To(BeNumerically("<", flood/2))
	})

	It("fails while its run cannot be made, and can then be delivered again", func() {
		full := corev1.ResourceList{"count/workflowruns.baton.dev": resource.MustParse("0")}
		quota := &corev1.ResourceQuota{ObjectMeta: t.meta("full"), Spec: corev1.ResourceQuotaSpec{Hard: full}}
		t.create(quota)
		quota.Status = corev1.ResourceQuotaStatus{Hard: full, Used: full}
		Expect(k8s.Status().Update(ctx, quota)).To(Succeed())
		tryCreate := func() error { return k8s.Create(ctx, t.newRun(oneStep).WorkflowRun, client.DryRunAll) }
		Eventually(tryCreate).ShouldNot(Succeed())
		delivery := f.comment(forgetest.Maintainer, "/fix the cache")

		Expect(f.post(op, delivery)).To(HaveField("Status", http.StatusInternalServerError))
		Eventually(latest(workflow)).Should(And(haveIgnored("FailedCreate"), HaveField("Status.IgnoredEvents", HaveEach(saying("exceeded quota")))))

		Expect(k8s.Delete(ctx, quota)).To(Succeed())
		Eventually(tryCreate).Should(Succeed())
		Expect(f.post(op, delivery)).To(haveOutcome("started"))
		Expect(latest(workflow)()).To(HaveField("Status.TriggeredRuns", HaveLen(1)))
	})

	It("starts its run although the sender hangs up and the operator is told to stop", func() {
		delivery := f.comment(forgetest.Maintainer, "/fix the cache")
		f.held.Lock()
		release := sync.OnceFunc(f.held.Unlock)
		DeferCleanup(release)
		waiting, hangUp := context.WithCancel(ctx)
		var background sync.WaitGroup
		background.Go(func() { delivery.Post(waiting, http.DefaultClient, op.hookURL+f.object.Name) })
		Eventually(f.calls.all).ShouldNot(BeEmpty())
		hangUp()
		background.Go(func() {
			defer GinkgoRecover()
			op.stop()
		})
		Eventually(f.post).WithArguments(op, forgetest.Delivery{Header: http.Header{}}).Should(saying("refused"))

		release()
		background.Wait()
		Expect(runs(t)).To(HaveLen(1))
	})

	Context("with a standby", func() {
		BeforeEach(func() {
			op.LeaderElect = true
			DeferCleanup(func() error { return k8s.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(home)) })
		})

		It("keeps to runsPerHour across replicas, restarts and deleted runs", func() {
			standby := newOperator()
			standby.LeaderElect = true
			standby.start()
			var answers list[forgetest.Answer]
			var deliveries []forgetest.Delivery
			for i := range 6 {
				deliveries = append(deliveries, f.comment(forgetest.Maintainer, fmt.Sprint("/fix part ", i)))
			}
			var posts sync.WaitGroup
			for i, delivery := range deliveries {
				posts.Go(func() { answers.add(f.post([]*operator{op, standby}[i%2], delivery)) })
				posts.Go(func() { answers.add(f.post([]*operator{standby, op}[i%2], delivery)) })
			}
			posts.Wait()

			outcomes := map[string]int{}
			for _, answer := range answers.all() {
				outcomes[answer.Outcome]++
			}
			Expect(outcomes).To(Equal(map[string]int{"started": 3, "repeated": 3, "ignored": 6}))
			Expect(runs(t)).To(HaveLen(3))
			Eventually(latest(workflow)).Should(HaveField("Status.IgnoredEvents", And(HaveLen(6), HaveEach(HaveField("Reason", "RateLimited")))))

			standby.stop()
			op.LeaderElect = false
			Expect(k8s.DeleteAllOf(ctx, &v1.WorkflowRun{}, client.InNamespace(t.name))).To(Succeed())
			another := f.comment(forgetest.Maintainer, "/fix the rest")
			op.restartAfter(30 * time.Minute)
			Expect(f.post(op, another)).To(haveOutcome("ignored"))
			op.restartAfter(31 * time.Minute)
			Expect(f.post(op, another)).To(haveOutcome("started"))
		})
	})
})
