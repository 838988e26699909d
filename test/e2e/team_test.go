//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
)

// team is one spec's namespace, which enforces the restricted Pod Security profile.
type team struct {
	ctx  context.Context
	name string
	// pods and runs hold every state that an object of the namespace has been in.
	pods *history[*corev1.Pod]
	runs *history[*v1.WorkflowRun]
}

func newTeam() *team {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	DeferCleanup(cancel)
	t := &team{ctx: ctx, name: "e2e-" + rand.String(6)}
	t.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: t.name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}})
	t.pods = record[*corev1.Pod](t, &corev1.PodList{})
	t.runs = record[*v1.WorkflowRun](t, &v1.WorkflowRunList{})
	DeferCleanup(t.explainFailure)
	return t
}

func (t *team) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.name, Name: name}
}

// create makes an object. What does not go with the namespace is deleted when the spec ends.
func (t *team) create(object client.Object) {
	GinkgoHelper()
	Expect(k8s.Create(t.ctx, object)).To(Succeed())
	if object.GetNamespace() != t.name {
		DeferCleanup(func() error { return client.IgnoreNotFound(k8s.Delete(t.ctx, object)) })
	}
}

// latest is for Eventually: it fetches the object anew at each call.
func latest[T client.Object](t *team, object T) func() (T, error) {
	return func() (T, error) { return object, k8s.Get(t.ctx, client.ObjectKeyFromObject(object), object) }
}

func (t *team) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: t.name}}
}

// Every model costs $1 a million tokens read and $2 a million written.
var price = v1.Price{Input: v1.Dollar, Output: 2 * v1.Dollar}

// provider is open to this team alone, and outranks any real provider on the cluster.
func (t *team) provider(script string) *v1.ModelProvider {
	return &v1.ModelProvider{ObjectMeta: metav1.ObjectMeta{Name: t.name}, Spec: v1.ModelProviderSpec{
		Script:            script,
		Models:            []v1.Model{{ID: "model", ContextWindow: 200_000, MaxOutputTokens: 1000, Price: &price}},
		Aliases:           map[string]string{"default": "model", "smart": "model", "general": "model", "fast": "model"},
		Priority:          1_000_000,
		NamespaceSelector: t.selector(),
	}}
}

func (t *team) install(provider *v1.ModelProvider) {
	GinkgoHelper()
	provider = provider.DeepCopy()
	t.create(provider)
	Eventually(func(g Gomega) {
		conditions := must(latest(t, provider)()).Status.Conditions
		g.Expect(meta.IsStatusConditionTrue(conditions, v1.ConditionReady)).To(BeTrue(), "%+v", conditions)
	}).Should(Succeed())
}

// script gives the team a model that answers from a script.
func (t *team) script(script string) {
	GinkgoHelper()
	t.install(t.provider(script))
}

// start runs a workflow, given as the YAML of its spec.
func (t *team) start(workflow string) *run {
	GinkgoHelper()
	object := &v1.WorkflowRun{ObjectMeta: t.meta("run-" + rand.String(5))}
	Expect(yaml.UnmarshalStrict([]byte(workflow), &object.Spec.Workflow)).To(Succeed())
	t.create(object)
	return &run{t, object}
}

// livePods lists the Pods that exist now.
func (t *team) livePods() ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := k8s.List(t.ctx, &pods, client.InNamespace(t.name))
	return pods.Items, err
}

// newCallbackServer returns a server, not yet started, that the cluster can reach.
func (t *team) newCallbackServer(handler http.Handler) *httptest.Server {
	GinkgoHelper()
	listener := must(new(net.ListenConfig).Listen(t.ctx, "tcp", net.JoinHostPort(callbackHost, "0")))
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	DeferCleanup(server.Close)
	return server
}

// startTLSServer starts such a server, and returns the certificate by which to trust it.
func (t *team) startTLSServer(handler http.Handler) (*httptest.Server, []byte) {
	GinkgoHelper()
	certificate, key, err := cert.GenerateSelfSignedCertKey(callbackHost, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	server := t.newCallbackServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))}}
	server.StartTLS()
	return server, certificate
}

func (t *team) explainFailure() {
	if CurrentSpecReport().Failed() {
		for _, args := range [][]string{
			{"get", "workflowruns,decisions,pods,persistentvolumeclaims", "-o", "wide"},
			{"get", "workflowruns", "-o", "jsonpath={.items[*].status}"},
			{"events"},
			{"logs", "-l", v1.LabelRunUID, "--all-containers", "--prefix", "--ignore-errors"},
		} {
			out, err := t.kubectl("", args...)
			fmt.Fprintln(GinkgoWriter, out, err)
		}
	}
}
