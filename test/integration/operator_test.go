package integration

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/cmd/manager/app"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/pods"
)

// brokerPort stays open between operators, as their Service does.
var brokerPort *net.TCPListener

func openBrokerPort() {
	brokerPort = must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	DeferCleanup(brokerPort.Close)
}

// operator is Baton's process. A change of its fields takes effect at its next start.
type operator struct {
	app.Options
	// ahead is how far its clock is from the real one.
	ahead time.Duration
	// crashes, if set, prepares a crash that may come at once.
	crashes func(*network)

	// hookURL lacks only the name of a Forge.
	hookURL  string
	registry *prometheus.Registry
	network  *network
	stop     func()
}

func newOperator() *operator {
	o := &operator{stop: func() {}, Options: app.Options{
		Namespace: home, MaxSpares: 50, ShutdownGrace: waitTimeout,
		DefaultBudget: v1.Amount{USD: 20 * v1.Dollar, Tokens: 1_000_000},
		Pods:          pods.Builder{AgentImage: "agent", BrokerURL: "https://" + brokerPort.Addr().String(), WorkspaceSize: resource.MustParse("1Gi")},
	}}
	DeferCleanup(func() { o.stop() })
	return o
}

func (o *operator) start() {
	GinkgoHelper()
	o.network, o.registry = &network{cut: make(chan struct{})}, prometheus.NewRegistry()
	if o.crashes != nil {
		o.crashes(o.network)
	}
	cluster := rest.CopyConfig(adminConfig)
	cluster.Impersonate.UserName = "system:serviceaccount:" + home + ":baton"
	cluster.Wrap(transport.WrapperFunc(o.network.wrap))
	mgr := must(ctrl.NewManager(cluster, ctrl.Options{
		Cache: cached.Options(home), Metrics: metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	}))
	port := must(brokerPort.File())
	defer port.Close()
	options := o.Options
	options.Listener = networkListener{must(net.FileListener(port)), o.network}
	if options.Archive.Bucket != nil {
		options.Archive.Listener = serveArchive()
	}
	options.HookListener, o.hookURL = listenForHooks()
	options.Metrics, options.Clock = o.registry, shiftedClock(o.ahead)
	baton := must(app.Setup(ctx, mgr, options))

	leading, release := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(leading) }()
	o.stop = sync.OnceFunc(func() {
		shutdown := baton.Shutdown(leading)
		release()
		Expect(errors.Join(shutdown, <-stopped)).To(Succeed())
		// The servers have closed these, if they ever began to serve.
		_ = errors.Join(options.Listener.Close(), options.HookListener.Close())
	})
	Eventually(mgr.Elected()).Should(BeClosed())
}

// restartAfter lets time pass while the operator is down.
func (o *operator) restartAfter(outage time.Duration) {
	GinkgoHelper()
	o.stop()
	o.ahead += outage
	o.start()
}

type shiftedClock time.Duration

func (c shiftedClock) Now() time.Time                   { return time.Now().Add(time.Duration(c)) }
func (c shiftedClock) Since(at time.Time) time.Duration { return c.Now().Sub(at) }
