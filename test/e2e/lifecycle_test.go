//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/spend/scripted"
)

const shortAnswer = `default: {text: Done., usage: {input: 100, output: 10}}`

// slowModel stops halfway through each reply until rest is closed.
type slowModel struct {
	rest        chan struct{}
	calls, open atomic.Int32
}

func (t *team) slowModel() *slowModel {
	GinkgoHelper()
	script, problems := scripted.Parse([]byte(shortAnswer))
	Expect(problems).To(BeEmpty())
	model := &slowModel{rest: make(chan struct{})}
	t.serveModel(func(w http.ResponseWriter, r *http.Request) {
		model.calls.Add(1)
		reply := httptest.NewRecorder()
		script.ServeHTTP(reply, r)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
		_ = http.NewResponseController(w).Flush()
		model.open.Add(1)
		defer model.open.Add(-1)
		select {
		case <-model.rest:
			_, _ = reply.Body.WriteTo(w)
		case <-r.Context().Done():
		}
	})
	return model
}

// serveModel gives the team a provider that is served from this machine.
func (t *team) serveModel(handler http.HandlerFunc) {
	GinkgoHelper()
	server := t.newCallbackServer(handler)
	server.Start()
	DeferCleanup(server.CloseClientConnections)
	provider := t.provider("")
	provider.Spec.Protocol, provider.Spec.BaseURL = v1.ProtocolOpenAI, server.URL+"/v1"
	t.install(provider)
}

// leftovers lists what the namespace's runs have made.
func (t *team) leftovers() (string, error) {
	return t.kubectl("", "get", "pods,persistentvolumeclaims,runrecords", "-o", "name")
}

func (t *team) named(name string) *run {
	return &run{t, &v1.WorkflowRun{ObjectMeta: t.meta(name)}}
}

var _ = Describe("A run's life", func() {
	var t *team
	BeforeEach(func() { t = newTeam() })

	DescribeTable("ends with one step streaming, one pending and one backing off", Label("callback"),
		func(end func(*run)) {
			model := t.slowModel()
			r := t.start(`
steps:
- name: all
  parallel: {}
  steps:
  - {name: streaming, prompt: Talk.}
  - {name: pending, run: "true", pod: {image: localhost/no-such-image}}
  - {name: backing-off, run: sleep 100, timeout: 100ms, retries: 100, retryOn: Transient}`)
			Eventually(model.open.Load).Should(BeEquivalentTo(1))
			r.awaits(haveStep("backing-off", HaveField("Reason", v1.ReasonBackOff)))

			end(r)
			Eventually(model.open.Load).Should(BeZero())
			Eventually(t.livePods).Should(BeEmpty())
			Expect(model.calls.Load()).To(BeEquivalentTo(1))
		},
		Entry("by cancel, which counts the stream", func(r *run) {
			must(t.baton("cancel", r.Name))
			r.awaits(HaveField("Phase", v1.PhaseCancelled))
			Expect(r.Status.Spend.Usage).To(And(HaveField("Calls", int64(1)), HaveField("USD", BeNumerically(">", 0))))
		}),
		Entry("by deletion", func(r *run) {
			Expect(k8s.Delete(t.ctx, r.WorkflowRun)).To(Succeed())
			Eventually(t.leftovers).Should(BeEmpty())
		}),
		Entry("with its namespace", func(*run) {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.name}}
			Expect(k8s.Delete(t.ctx, namespace)).To(Succeed())
			Eventually(func() error { return k8s.Get(t.ctx, client.ObjectKeyFromObject(namespace), namespace) }).
				Should(MatchError(ContainSubstring("not found")))
		}),
	)

	It("is paid for once, however often it is applied past its TTL", func() {
		const manifest = `
apiVersion: baton.dev/v1alpha1
kind: WorkflowRun
metadata: {name: once}
spec:
  ttlAfterFinished: 5s
  workflow: {steps: [{name: ask, prompt: Hello.}]}`
		t.script(shortAnswer)
		r := t.named("once")
		Eventually(func() (v1.WorkflowRunStatus, error) {
			must(t.kubectl(manifest, "apply", "-f", "-"))
			return r.status()
		}).WithPolling(time.Second).Should(HaveField("Records.Removed", v1.ReasonExpired))
		Eventually(t.leftovers).Should(BeEmpty())

		Expect(t.kubectl(manifest, "apply", "-f", "-")).To(ContainSubstring("unchanged"))
		Expect(t.runs.all()).To(HaveEach(HaveField("UID", r.UID)))
		Expect(r.status()).To(And(HaveField("Phase", v1.PhaseSucceeded), HaveField("Spend.Calls", int64(1))))
		Expect(t.baton("output", r.Name)).Error().To(MatchError(ContainSubstring("removed")))
	})

	It("goes on from a failure with a corrected Workflow, in the same workspace, and pays only for the rest", func() {
		const flow = `
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: flow}
spec:
  steps:
  - {name: ask, prompt: Hello.}
  - {name: keep, run: "printf %s {{ask}} >>kept"}
  - {name: show, run: cat misspelt}`
		t.script(shortAnswer)
		must(t.kubectl(flow, "apply", "-f", "-"))
		failed := t.named(strings.TrimSpace(must(t.baton("submit", "-d", "flow", "go"))))
		failed.failsWith(v1.ReasonCommandFailed)

		must(t.kubectl(strings.Replace(flow, "misspelt", "kept", 1), "apply", "-f", "-"))
		successor := t.named("successor")
		successor.Spec = v1.WorkflowRunSpec{WorkflowRef: &corev1.LocalObjectReference{Name: "flow"}, ResumeFrom: &v1.ResumeFrom{Run: failed.Name}}
		successor.Spec.Suspend = true
		t.create(successor.WorkflowRun)
		must(t.kubectl("", "patch", "workflowrun", failed.Name, "--type=merge", "-p", `{"spec": {"ttlAfterFinished": "1s"}}`))
		Eventually(t.leftovers).ShouldNot(ContainSubstring("runrecord.baton.dev/" + failed.Name))
		must(t.kubectl("", "patch", "workflowrun", successor.Name, "--type=merge", "-p", `{"spec": {"suspend": false}}`))

		successor.succeeds()
		Expect(successor.output()).To(Equal("Done."))
		Expect(successor.Status.Spend).To(And(HaveField("Amount", failed.Status.Spend.Amount), HaveField("Inherited", failed.Status.Spend.Amount)))
		Expect(t.kubectl("", "get", "workflowruns", "-o", "name")).NotTo(ContainSubstring(failed.Name))
	})
})

var _ = Describe("A user with only the run role", func() {
	It("does all of a team's work, and nothing of another's", func() {
		t, other := newTeam(), newTeam()
		t.script(shortAnswer)
		other.script(shortAnswer)
		t.grant("baton-run", "member")
		dir := GinkgoT().TempDir()
		kubeconfig, file := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "flow.yaml")
		config := must(clientcmd.NewDefaultClientConfigLoadingRules().Load())
		config.Contexts[config.CurrentContext].Namespace = t.name
		config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Impersonate = "member"
		Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
		as := func(program, stdin string, args ...string) (string, error) {
			return command{program: program, stdin: stdin, env: append(os.Environ(), "KUBECONFIG="+kubeconfig)}.run(t.ctx, args...)
		}
		baton := func(args ...string) (string, error) { return as(batonPath, "", args...) }
		workflow := func(steps string) string {
			Expect(os.WriteFile(file, []byte("{apiVersion: baton.dev/v1alpha1, kind: Workflow, metadata: {name: flow}, spec: {steps: "+steps+"}}"), 0o600)).To(Succeed())
			return file
		}
		submit := func(what string) *run {
			return t.named(strings.TrimSpace(must(baton("submit", "-d", "-l", "ticket=42", what, "go"))))
		}

		must(as("kubectl", "", "apply", "-f", workflow(`[{name: ask, prompt: Hello.}, {name: publish, approval: {}, run: "true"}]`)))
		r := submit("flow")
		r.question(0)
		Expect(baton("get", r.Name)).To(And(ContainSubstring("publish"), ContainSubstring("started by member\n")))
		Expect(baton("output", r.Name, "ask")).To(ContainSubstring("Done."))
		Expect(baton("logs", r.Name)).To(ContainSubstring("ask"))
		Expect(baton("cost")).To(ContainSubstring("110"))

		refused := MatchError(MatchRegexp(`(?i)forbidden|not allowed|may not`))
		Expect(baton("approve", r.Name)).Error().To(refused)
		Expect(baton("get", "-n", other.name)).Error().To(refused)
		Expect(as("kubectl", "", "get", "runrecord", "any", "-n", other.name)).Error().To(refused)
		Expect(as("kubectl", "{apiVersion: baton.dev/v1alpha1, kind: RunRecord, metadata: {name: forged}, spec: {data: eA==}}", "create", "-f", "-")).Error().To(refused)
		submit(workflow(`[{name: ask, model: "` + other.name + `:model", prompt: Hello.}]`)).awaits(HaveField("Reason", v1.ReasonInvalid))

		must(baton("cancel", r.Name))
		r.awaits(HaveField("Phase", v1.PhaseCancelled))
		must(baton("resume", r.Name, "--file", workflow(`[{name: ask, prompt: Hello.}, {name: publish, run: "true"}]`)))
		Expect(t.kubectl("", "get", "workflowruns", "-l", "ticket=42", "-o", "jsonpath={.items[?(@.spec.resumeFrom)].spec.startedBy}")).To(Equal("member"))
		must(as("kubectl", "", "delete", "workflowruns", "--all"))
	})
})
