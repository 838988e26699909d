//go:build e2e

package e2e

import (
	"crypto/sha256"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/test/s3"
)

// installArchive gives the release a bucket on this machine, until the spec ends.
func (t *team) installArchive() {
	GinkgoHelper()
	atHome := func(program, stdin string, args ...string) string {
		GinkgoHelper()
		return must(command{program: program, stdin: stdin}.run(t.ctx, append(args, "-n", operatorNamespace)...))
	}
	server := must(s3.Start(t.ctx, GinkgoT().TempDir()))
	DeferCleanup(server.Stop)
	proxy := t.newCallbackServer(httputil.NewSingleHostReverseProxy(must(url.Parse(server.Endpoint))))
	proxy.Start()
	t.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: operatorNamespace, Name: t.name}, StringData: s3.Env})

	values := atHome("helm", "", "get", "values", release, "-o", "json")
	DeferCleanup(func() {
		atHome("helm", values, "upgrade", release, chart, "--values", "-", "--force-conflicts")
		atHome("kubectl", "", "rollout", "status", "deployment/baton")
	})
	atHome("helm", "archive: {url: '"+s3.URL(proxy.URL, "e2e")+"', credentialsSecret: "+t.name+"}",
		"upgrade", release, chart, "--reuse-values", "--values", "-", "--force-conflicts")
	atHome("kubectl", "", "rollout", "status", "deployment/baton")
	atHome("kubectl", "", "wait", "apiservice/v1alpha1.archive.baton.dev", "--for=condition=Available", "--timeout=2m")
	Expect(atHome("kubectl", "", "get", "deployment/baton", "poddisruptionbudget/baton", "-o", "jsonpath={..spec.replicas} {..spec.maxUnavailable}")).To(Equal("2 1"))
}

// kubeconfigOf is that of a new ServiceAccount, which has one of the chart's roles in the team's namespace.
func (t *team) kubeconfigOf(role string) string {
	GinkgoHelper()
	t.create(&corev1.ServiceAccount{ObjectMeta: t.meta(role)})
	t.grant(role, "system:serviceaccount:"+t.name+":"+role)
	config := must(clientcmd.Load([]byte(must(t.kubectl("", "config", "view", "--minify", "--flatten")))))
	for _, user := range config.AuthInfos {
		user.ClientCertificateData, user.ClientKeyData, user.Exec = nil, nil, nil
		user.Token = strings.TrimSpace(must(t.kubectl("", "create", "token", role)))
	}
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(path, must(clientcmd.Write(*config)), 0o600)).To(Succeed())
	return "--kubeconfig=" + path
}

// cachingWorkflow prints what it finds in its caches, and then fills them.
const cachingWorkflow = `
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: build}
spec:
  workspace:
    caches: [{path: ~/mod, keyFiles: [go.sum]}, {path: ~/login, key: login}]
  steps:
  - {name: lock, run: echo v1 >go.sum}
  - name: fill
    secrets: {TOKEN: {secretRef: {name: token, key: value}}}
    run: cat ~/mod/* ~/login/* 2>/dev/null || true; echo module >~/mod/a; echo "$TOKEN" >~/login/rc`

var _ = Describe("The archive", Serial, Label("callback"), func() {
	It("gives a deleted run to the members of its namespace, and to nobody else", func() {
		if release == "" || s3.Program == "" {
			Skip("set DISPOSABLE_RELEASE to a Helm release that may be upgraded, and WEED to SeaweedFS's program")
		}
		t := newTeam()
		if must(t.kubectl("", "get", "-n", "kube-system", "configmap/extension-apiserver-authentication", "--ignore-not-found",
			"-o", "jsonpath={.data.requestheader-client-ca-file}")) == "" {
			Skip("the API server has no aggregation layer through which to read the archive")
		}
		t.installArchive()
		t.script(`default: {text: A plan., usage: {input: 100000, output: 0}}`)
		member, viewer, stranger := t.kubeconfigOf("baton-approve"), t.kubeconfigOf("baton-view"), newTeam().kubeconfigOf("baton-run")
		r := t.start(`
steps:
- {name: plan, prompt: Plan.}
- {name: edit, run: echo new >added; echo app >.gitignore; seq 200000 >&2}
- {name: build, isolation: Scratch, run: "head -c 9000000 /dev/urandom >app; sha256sum <app", artifacts: [app]}
- {name: finish, approval: {}, run: echo finished}`)
		r.awaits(HaveField("Reason", v1.ReasonApproval))
		must(t.baton("approve", r.Name, member))
		Eventually(r.status).Should(HaveField("Records.Archived", BeTrue()))
		readsAll := func() {
			GinkgoHelper()
			for command, shown := range map[string]string{"get": "finish", "logs": "A plan.", "output": "finished", "diff": "+++ b/added", "cost": "plan", "artifacts": "build/app"} {
				Expect(t.baton(command, r.Name, member)).To(ContainSubstring(shown))
				Expect(t.baton(command, r.Name, stranger)).Error().To(MatchError(ContainSubstring("you may not")))
			}
			to := GinkgoT().TempDir()
			must(t.baton("artifacts", r.Name, "--to", to, member))
			Expect(t.baton("output", r.Name, "build", member)).To(HavePrefix("%x", sha256.Sum256(must(os.ReadFile(filepath.Join(to, "build", "app"))))))
			Expect(t.baton("artifacts", r.Name, viewer)).Error().To(MatchError(ContainSubstring("you may not read the records")))
			Expect(t.baton("logs", r.Name, "--transcript", member)).To(And(ContainSubstring("A plan."), ContainSubstring("\n    123456\n")))
			Expect(t.baton("logs", r.Name, "--transcript", stranger)).Error().To(MatchError(ContainSubstring("you may not")))
			Expect(t.baton("logs", r.Name, "--transcript", viewer)).Error().To(MatchError(ContainSubstring("you may not read the records")))
			Expect(t.baton("get", viewer)).To(ContainSubstring(r.Name))
			Expect(t.baton("output", r.Name, viewer)).Error().To(MatchError(ContainSubstring("you may not read the records")))
		}
		readsAll()
		Expect(k8s.Delete(t.ctx, r.WorkflowRun, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		Eventually(t.kubectl).WithArguments("", "get", "workflowruns,runrecords,decisions,persistentvolumeclaims", "-o", "name").Should(BeEmpty())

		Expect(t.baton("cost", "--by", "month,model", "-o", "csv", viewer)).To(ContainSubstring(t.name + ":model,1,100000,0.1,"))
		Expect(t.baton("cost", stranger)).Error().To(MatchError(ContainSubstring("you may not")))

		approver := []string{"get", "archivedrun", r.Name, "-o", "jsonpath={.decisions[*].spec.user}"}
		Expect(t.kubectl("", append(approver, member)...)).To(Equal("system:serviceaccount:" + t.name + ":baton-approve"))
		Expect(t.kubectl("", append(approver, stranger)...)).Error().To(MatchError(ContainSubstring("Forbidden")))
		readsAll()

		By("keeping a run that is deleted under way and in the foreground, as Argo CD prunes")
		pruned := t.start(`
steps:
- {name: first, approval: {}, run: echo first result}
- {name: second, run: sleep 600}`)
		pruned.awaits(HaveField("Reason", v1.ReasonApproval))
		must(t.baton("approve", pruned.Name, member))
		pruned.awaits(HaveField("Message", ContainSubstring("second")))
		Expect(k8s.Delete(t.ctx, pruned.WorkflowRun, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
		Eventually(t.kubectl).WithArguments("", "get", "workflowruns,runrecords,decisions", "-o", "name").Should(BeEmpty())
		Expect(t.baton("output", pruned.Name, "first", member)).To(ContainSubstring("first result"))
		Expect(t.kubectl("", "get", "archivedrun", pruned.Name, "-o", "jsonpath={.decisions[*].spec.user}")).To(HaveSuffix(":baton-approve"))

		By("passing a cache to the workflow's next run, unless it holds a Secret")
		t.create(&corev1.Secret{ObjectMeta: t.meta("token"), StringData: map[string]string{"value": "made-up-value-4f9a1c77e2"}})
		must(t.kubectl(cachingWorkflow, "create", "-f", "-"))
		build := func() *run {
			next := &run{team: t, WorkflowRun: &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: t.name, GenerateName: "build-"}}}
			next.Spec.WorkflowRef = &corev1.LocalObjectReference{Name: "build"}
			t.create(next.WorkflowRun)
			next.succeeds()
			return next
		}
		Expect(t.baton("logs", build().Name)).To(And(ContainSubstring("/mod was saved"), ContainSubstring("/login/rc: it holds a secret")))
		Expect(build().output()).To(Equal("module\n"))
	})
})
