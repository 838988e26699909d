//go:build e2e

// Package e2e runs workflows as real Pods on the cluster in KUBECONFIG, which has Baton installed.
// Its models are scripted, so it needs no key. It needs kubectl, go, jq and openssl, and reads these variables:
//
//	BATON               the baton command
//	OPERATOR_NAMESPACE  where Baton is installed, by default baton-system
//	BUSYBOX_IMAGE       is used as a user's own image, by default busybox:stable
//	TOOLCHAIN_IMAGE     is used as one that has bash and git, by default buildpack-deps:scm
//	GO_IMAGE            by default golang:1.26
//	POSTGRES_IMAGE      by default postgres:17
//	CORPUS              other tools' workflow files, for the specs labelled corpus
//	CALLBACK_HOST       this machine's address as the cluster sees it, for those labelled callback
//	PREVIOUS            the source of the previous release, for the one labelled upgrade
//
// The specs that disturb the whole cluster are skipped without DISPOSABLE_RELEASE, SECOND_NODE and
// SWITCH_SECOND_NODE.
package e2e

import (
	"cmp"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "baton.dev/baton/api/v1alpha1"
)

// waitTimeout bounds each wait. It is there to end a hang, and says nothing of speed.
const waitTimeout = 4 * time.Minute

var (
	batonPath         = os.Getenv("BATON")
	operatorNamespace = cmp.Or(os.Getenv("OPERATOR_NAMESPACE"), "baton-system")
	busyboxImage      = cmp.Or(os.Getenv("BUSYBOX_IMAGE"), "busybox:stable")
	toolchainImage    = cmp.Or(os.Getenv("TOOLCHAIN_IMAGE"), "buildpack-deps:scm")
	goImage           = cmp.Or(os.Getenv("GO_IMAGE"), "golang:1.26")
	postgresImage     = cmp.Or(os.Getenv("POSTGRES_IMAGE"), "postgres:17")
	corpus            = os.Getenv("CORPUS")
	callbackHost      = os.Getenv("CALLBACK_HOST")
	previous          = os.Getenv("PREVIOUS")

	k8s client.WithWatch
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(waitTimeout)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()

	suite, reporter := GinkgoConfiguration()
	for label, setting := range map[string]string{"corpus": corpus, "callback": callbackHost, "upgrade": previous} {
		if setting != "" {
			continue
		}
		if suite.LabelFilter != "" {
			suite.LabelFilter = "(" + suite.LabelFilter + ") && "
		}
		suite.LabelFilter += "!" + label
	}
	RunSpecs(t, "Baton on a cluster", suite, reporter)
}

var _ = BeforeSuite(func() {
	Expect(batonPath).To(BeARegularFile(), "BATON must name the baton command; make e2e sets it")
	log.SetLogger(GinkgoLogr)
	Expect(v1.AddToScheme(scheme.Scheme)).To(Succeed())
	k8s = must(client.NewWithWatch(must(config.GetConfig()), client.Options{}))
})

// must fails the spec on an error.
func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
