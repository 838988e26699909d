package integration

import (
	"fmt"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	baton "baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/cluster/costreports"
	"baton.dev/baton/internal/run/cost"
)

// member gives a new user one of the chart's roles in the team's namespace.
func (t *team) member(role string) string {
	GinkgoHelper()
	for _, object := range manifests("../../config/rbac/user-roles.yaml") {
		Expect(client.IgnoreAlreadyExists(k8s.Create(ctx, object))).To(Succeed())
	}
	user := t.name + "-" + role
	t.create(&rbacv1.RoleBinding{
		ObjectMeta: t.meta(user), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	})
	Eventually(func() error { _, err := t.clientOf(user).Costs(ctx, baton.CostQuery{}); return err }).Should(Succeed())
	return user
}

// clientOf is the command line's client in the team's namespace, for a user who has only a kubeconfig.
func (t *team) clientOf(user string) *baton.Client {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: adminConfig.Host, CertificateAuthorityData: adminConfig.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: adminConfig.CertData, ClientKeyData: adminConfig.KeyData, Impersonate: user}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: user}},
		CurrentContext: "test",
	}, path)).To(Succeed())
	return baton.New(baton.Config{Cluster: cluster.Options{Kubeconfig: path, Namespace: t.name}})
}

func (r run) isCounted() {
	GinkgoHelper()
	Eventually(r.status).Should(HaveField("Counted", r.UID))
}

func costOfCalls(calls int64) OmegaMatcher {
	return Equal(v1.Amount{USD: v1.USD(calls) * callCost.USD, Tokens: calls * callCost.Tokens})
}

var _ = Describe("A namespace's cost", func() {
	var viewer *baton.Client
	byModel := baton.CostQuery{By: []baton.Dimension{baton.ByWorkflow, baton.ByModel}}
	total := func() (v1.Amount, error) {
		costs, err := viewer.Costs(ctx, byModel)
		return costs.Total.Amount, err
	}
	BeforeEach(func() {
		t.create(t.provider())
		viewer = t.clientOf(t.member("baton-view"))
	})

	It("outlives its runs, counts a successor's own spend alone, and is closed to other namespaces", func() {
		t.workflow("flow", `steps: [{name: a, prompt: a}, {name: b, prompt: b, model: "`+t.name+`:large"}]`)
		first := t.start(`workflowRef: {name: flow}`)
		first.succeeds()
		Expect(total()).To(costOfCalls(2))
		second := t.start(`{resumeFrom: {run: ` + first.Name + `, step: b}}`)
		second.succeeds()
		second.isCounted()
		first.change(`{ttlAfterFinished: 0s}`)
		Eventually(first.status).Should(expired)
		Expect(total()).To(costOfCalls(3))

		Expect(k8s.DeleteAllOf(ctx, &v1.WorkflowRun{}, client.InNamespace(t.name))).To(Succeed())
		Expect(must(viewer.Costs(ctx, byModel)).Rows).To(HaveExactElements(
			And(HaveField("Workflow", "flow"), HaveField("Model", t.name+":large"), HaveField("Amount", costOfCalls(2))),
			And(HaveField("Workflow", "flow"), HaveField("Model", t.name+":small"), HaveField("Amount", costOfCalls(1))),
		))
		now := time.Now()
		Expect(viewer.Costs(ctx, baton.CostQuery{From: now.Add(-time.Hour), Until: now})).To(HaveField("Total.Amount", costOfCalls(3)))
		Expect(viewer.Costs(ctx, baton.CostQuery{From: now})).To(HaveField("Rows", BeEmpty()))

		stranger := newTeam().member("baton-run")
		connection := must(cluster.New(impersonating(stranger), t.name))
		Expect(connection.CostReports(ctx, time.Time{}, time.Time{})).Error().To(MatchError(cluster.ErrForbidden))
	})

	Context("with a run that is deleted under way", func() {
		reports := func() ([]v1.CostReport, error) {
			var list v1.CostReportList
			err := k8s.List(ctx, &list, client.InNamespace(t.name))
			return list.Items, err
		}
		waiting := func() run {
			r := t.start(`workflow: {steps: [{name: a, prompt: a}, {name: b, approval: {}, run: one}, {name: c, prompt: c}]}`)
			r.awaits(inPhase(v1.PhaseWaiting))
			return r
		}

		It("counts what it has spent", func() {
			r := waiting()
			Expect(total()).To(costOfCalls(1))
			Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed())
			Eventually(total).Should(costOfCalls(1))
		})

		It("counts a call in flight as a cancellation does", func() {
			DeferCleanup(func() { close(t.gate) })
			const spec = `workflow: {steps: [{name: a, prompt: a}, {name: b, prompt: hold}]}`
			cancelled, deleted := t.start(spec), t.start(spec)
			Eventually(t.calls.all).Should(HaveLen(4))
			cancelled.change(`{cancel: true}`)
			cancelled.isCounted()
			each := must(total()).Minus(callCost)
			Expect(each.Tokens).To(BeNumerically(">", callCost.Tokens))

			Expect(k8s.Delete(ctx, deleted.WorkflowRun)).To(Succeed())
			Eventually(total).Should(Equal(each.Plus(each)))
		})

		It("counts it once if the operator had stopped", func() {
			deleted, kept := waiting(), waiting()
			op.stop()
			Expect(total()).To(costOfCalls(2))
			Expect(k8s.Delete(ctx, deleted.WorkflowRun)).To(Succeed())
			Expect(total()).To(costOfCalls(2))

			op.start()
			kept.change(`{cancel: true}`)
			kept.isCounted()
			Expect(k8s.Delete(ctx, kept.WorkflowRun)).To(Succeed())
			Expect(total()).To(costOfCalls(2))
		})

		It("counts it if the operator had crashed", func() {
			op.CostNoteInterval, op.ShutdownGrace = 50*time.Millisecond, 100*time.Millisecond
			op.restartAfter(0)
			r := waiting()
			Eventually(reports).Should(ConsistOf(HaveField("Spec.UnderWay", HaveLen(1))))
			close(op.network.cut)
			op.stop()
			Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed())
			Expect(total()).To(costOfCalls(1))
		})
	})

	It("divides a day between its runs, or says that it cannot", func() {
		const spec = `workflow: {steps: [{name: a, prompt: a}]}`
		first := t.start(spec)
		first.isCounted()
		second := t.start(spec)
		second.isCounted()
		from := must(second.status()).StartedAt.UTC()
		day := from.Truncate(24 * time.Hour)
		if must(first.status()).StartedAt.Time.Before(day) {
			Skip("the day has changed")
		}
		Expect(viewer.Costs(ctx, baton.CostQuery{From: from})).
			To(And(HaveField("Total.Amount", costOfCalls(1)), HaveField("From", from), HaveField("Warnings", BeEmpty())))

		Expect(k8s.Delete(ctx, first.WorkflowRun)).To(Succeed())
		Expect(viewer.Costs(ctx, baton.CostQuery{From: from})).To(And(HaveField("Total.Amount", costOfCalls(2)), HaveField("From", day),
			HaveField("Warnings", ConsistOf(MatchError(ContainSubstring("counting from "+day.Format(time.DateOnly)+" 00:00 UTC"))))))
	})

	It("counts a run once after a crash before its status said so, and after a restore, on a busy day", func() {
		r := t.start(`workflow: {steps: [{name: a, prompt: a}]}`)
		r.isCounted()
		op.stop()
		Expect(k8s.Status().Patch(ctx, r.WorkflowRun, client.RawPatch(types.MergePatchType, []byte(`{"status":{"counted":null}}`)))).To(Succeed())
		Expect(total()).To(costOfCalls(1))

		const others = 200
		for i := range others {
			other := r.DeepCopy()
			other.Name = fmt.Sprint("other", i)
			Expect(costreports.Count(ctx, k8s, other, cost.Parts{{Model: "m"}: {Amount: callCost}})).To(Succeed())
		}
		report := must(latest(&v1.CostReport{ObjectMeta: t.meta(cost.DayOf(r.WorkflowRun))})())
		Expect(report.Spec.Runs).NotTo(ContainElement(cost.ID(r.WorkflowRun)))
		op.start()
		r.isCounted()
		Expect(total()).To(costOfCalls(1 + others))

		Eventually(latest(r.WorkflowRun)).Should(HaveField("Annotations", HaveKey(v1.AnnotationEnded)))
		Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed())
		r.UID, r.ResourceVersion = "", ""
		t.create(r.WorkflowRun)
		r.isCounted()
		Expect(total()).To(costOfCalls(1 + others))
	})
})

func impersonating(user string) *rest.Config {
	config := rest.CopyConfig(adminConfig)
	config.Impersonate.UserName = user
	return config
}
