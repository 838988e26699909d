//go:build chaos

// Package chaos breaks the cluster in KUBECONFIG while runs go on, and then compares Baton's account
// of them with the model's own. It kills the operator, so use a cluster that nobody else needs.
// It needs two nodes, kubectl and helm, and reads these variables:
//
//	CALLBACK_HOST       this machine's address as the cluster sees it
//	PAUSE_API_SERVER    a command that freezes the API server for the seconds that are appended to it
//	SECOND_NODE         the node to disturb
//	SWITCH_SECOND_NODE  a command that does to it what is appended: off, on, unplug or plug
//	DISPOSABLE_RELEASE  Baton's Helm release
//	INSTALL_BATON       a command that builds this checkout and installs it
//	OPERATOR_NAMESPACE  where Baton is installed, by default baton-system
package chaos

import (
	"cmp"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "baton.dev/baton/api/v1alpha1"
)

// waitTimeout bounds each wait. It is there to end a hang, and says nothing of speed.
const waitTimeout = 4 * time.Minute

var (
	callbackHost      = os.Getenv("CALLBACK_HOST")
	pauseCommand      = os.Getenv("PAUSE_API_SERVER")
	secondNode        = os.Getenv("SECOND_NODE")
	switchCommand     = os.Getenv("SWITCH_SECOND_NODE")
	helmRelease       = os.Getenv("DISPOSABLE_RELEASE")
	installCommand    = os.Getenv("INSTALL_BATON")
	operatorNamespace = cmp.Or(os.Getenv("OPERATOR_NAMESPACE"), "baton-system")

	k8s       client.Client
	clientset kubernetes.Interface
)

func TestChaos(t *testing.T) {
	if slices.Contains([]string{callbackHost, pauseCommand, secondNode, switchCommand, helmRelease, installCommand}, "") {
		t.Fatal("set the variables that docs/verification.md lists for make chaos")
	}
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(waitTimeout)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Baton under faults")
}

var _ = BeforeSuite(func() {
	log.SetLogger(GinkgoLogr)
	Expect(v1.AddToScheme(scheme.Scheme)).To(Succeed())
	cluster := must(config.GetConfig())
	k8s, clientset = must(client.New(cluster, client.Options{})), must(kubernetes.NewForConfig(cluster))
})

// must fails the spec on an error.
func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
