// Command manager is Baton's operator.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/cmd/manager/app"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/crds"
	"baton.dev/baton/internal/cluster/uninstall"
)

const (
	// drainTime is how long model calls may take to finish when the operator stops. With the
	// shutdown grace, it fits in the chart's terminationGracePeriodSeconds.
	drainTime = 15 * time.Minute
	// shutdownGrace outlasts a restart of the API server, which may be why the lease was lost.
	shutdownGrace = time.Minute
	// hookLinger lets a Service and an ingress drop this Pod before its hook port closes.
	hookLinger = 3 * time.Second
	// gcPercent trades a little CPU time for a quarter less memory, unless GOGC is set.
	gcPercent = 50
)

func main() {
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	settings := bindFlags(flag.CommandLine)
	flag.Parse()
	log := zap.New(zap.UseFlagOptions(&logging))
	ctrl.SetLogger(log)
	klog.SetLogger(log)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

	if err := run(ctrl.SetupSignalHandler(), settings); err != nil {
		log.Error(err, "The operator failed")
		os.Exit(1)
	}
}

func run(signalled context.Context, settings *settings) error {
	if settings.releaseRuns {
		return releaseRuns(signalled, settings.Namespace)
	}
	options, err := settings.options(signalled)
	if err != nil {
		return err
	}
	mgr, err := newManager(signalled, settings)
	if err != nil {
		return fmt.Errorf("connecting to the cluster: %w", err)
	}
	operator, err := app.Setup(signalled, mgr, options)
	if err != nil {
		return err
	}

	// The manager is kept until the operator has handed its runs over.
	managing, release := context.WithCancel(context.WithoutCancel(signalled))
	defer release()
	stopping, stop := context.WithCancel(signalled)
	stopped := make(chan error, 1)
	go func() {
		stopped <- mgr.Start(managing)
		stop()
	}()
	<-stopping.Done()

	draining, cancel := context.WithTimeout(managing, drainTime)
	defer cancel()
	err = operator.Shutdown(draining)
	release()
	return errors.Join(err, <-stopped)
}

func releaseRuns(ctx context.Context, namespace string) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	live, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	return uninstall.ReleaseRuns(ctx, live, namespace)
}

func newManager(ctx context.Context, settings *settings) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	config, err := ctrl.GetConfig()
	if err := errors.Join(err, clientgoscheme.AddToScheme(scheme), v1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                 scheme,
		Cache:                  cached.Options(settings.Namespace),
		Metrics:                metricsserver.Options{BindAddress: settings.metricsAddress},
		HealthProbeBindAddress: settings.probeAddress,
		PprofBindAddress:       settings.pprofAddress,
		MapperProvider: func(config *rest.Config, httpClient *http.Client) (meta.RESTMapper, error) {
			mapper, err := apiutil.NewDynamicRESTMapper(config, httpClient)
			if err != nil {
				return nil, err
			}
			return mapper, crds.Await(ctx, mapper, scheme)
		},
	})
	if err != nil {
		return nil, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}
