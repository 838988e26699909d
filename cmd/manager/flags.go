package main

import (
	"context"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/cmd/manager/app"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
)

type settings struct {
	app.Options
	podIP                        netip.Addr
	port                         uint
	metricsAddress, probeAddress string
	archiveURL, archiveAddress   string
	pprofAddress, caBundleFile   string
	hookAddress                  string
	releaseRuns                  bool
}

func bindFlags(flags *flag.FlagSet) *settings {
	s := &settings{}
	flags.StringVar(&s.Namespace, "namespace", "baton-system", "The operator's own namespace.")
	flags.TextVar(&s.podIP, "pod-ip", netip.Addr{}, "The address at which the Service reaches this process.")
	flags.StringVar(&s.Endpoint.Service, "service", "baton", "The Service through which agents reach the leader. If it is empty, they use --pod-ip.")
	flags.UintVar(&s.port, "broker-port", 8443, "The port of the broker and the gateway.")
	flags.BoolVar(&s.LeaderElect, "leader-elect", false, "Act only once elected, so that several replicas can run.")
	flags.StringVar(&s.metricsAddress, "metrics-bind-address", ":8080", "Where metrics are served.")
	flags.StringVar(&s.hookAddress, "hook-bind-address", ":8082", "Where the hooks of forges are taken.")
	flags.StringVar(&s.probeAddress, "health-probe-bind-address", ":8081", "Where probes are served.")
	flags.StringVar(&s.pprofAddress, "pprof-bind-address", "", "Where profiles are served, without authentication. If it is empty, nowhere.")
	flags.StringVar(&s.caBundleFile, "ca-bundle", "", "A PEM file, alone in its directory, that the operator and the steps also trust.")

	parsed(flags, "default-budget-usd", "20", "The dollar limit of a run that sets none.", v1.ParseUSD, func(usd v1.USD) { s.DefaultBudget.USD = usd })
	flags.Int64Var(&s.DefaultBudget.Tokens, "default-budget-tokens", 50_000_000, "The token limit of a run that sets none.")
	flags.BoolVar(&s.RequireQuota, "require-quota", false, "Hold the runs of a namespace whose spend no SpendQuota limits.")
	s.bindPodFlags(flags)
	s.bindLifecycleFlags(flags)
	s.bindArchiveFlags(flags)
	return s
}

func (s *settings) bindLifecycleFlags(flags *flag.FlagSet) {
	flags.DurationVar(&s.DefaultTTL, "default-ttl", 7*24*time.Hour, "How long an ended run is kept that the command line, a schedule or a trigger made. 0 is for ever.")
	parsed(flags, "record-cap-namespace", "256Mi", "The most that one namespace's records may take up. 0 is no cap.", resource.ParseQuantity,
		func(size resource.Quantity) { s.RecordCaps.Namespace = size.Value() })
	parsed(flags, "record-cap-total", "1Gi", "The most that all records may take up. 0 is no cap.", resource.ParseQuantity,
		func(size resource.Quantity) { s.RecordCaps.Total = size.Value() })
	flags.StringVar(&s.RunLink, "run-link", "", "The address of a run's page, with {namespace} and {name} in it.")
	flags.Func("notify-host", "A [http://]HOST[:PORT] that webhooks may be on. It may be repeated.", s.NotifyHosts.Allow)
}

func (s *settings) bindPodFlags(flags *flag.FlagSet) {
	pods := &s.Pods
	pods.Linger = protocol.PodLinger
	pods.SpareLimits = corev1.ResourceList{}
	flags.StringVar(&pods.AgentImage, "agent-image", "", "The image of the agent.")
	flags.StringVar((*string)(&pods.PullPolicy), "agent-image-pull-policy", "", "The pull policy of that image.")
	flags.StringVar(&pods.StorageClass, "workspace-storage-class", "", "The StorageClass of workspaces that name none.")
	parsed(flags, "workspace-size", "1Gi", "The size of workspaces that state none.", resource.ParseQuantity,
		func(size resource.Quantity) { pods.WorkspaceSize = size })
	for name, largest := range map[corev1.ResourceName]string{corev1.ResourceCPU: "2", corev1.ResourceMemory: "4Gi"} {
		parsed(flags, "spare-max-"+string(name), largest, "No Pod that requests more is started ahead.", resource.ParseQuantity,
			func(limit resource.Quantity) { pods.SpareLimits[name] = limit })
	}
	flags.IntVar(&s.MaxSpares, "max-spares", 50, "The most Pods that are started ahead, in the whole cluster.")
	flags.DurationVar(&s.SpareIdle, "spare-idle", runner.DefaultSpareIdle, "How long such a Pod is kept unused.")
	flags.DurationVar(&s.StartGrace, "pod-start-grace", runner.DefaultStartGrace, "How long a step waits for a Pod that cannot start.")
	flags.Func("pod-defaults", "Pod settings, as JSON, that apply where a workflow sets none.", func(value string) error {
		return yaml.UnmarshalStrict([]byte(value), &pods.Defaults)
	})
	flags.Func("step-requests", "The requests, as JSON, of a container that sets none.", func(value string) error {
		return yaml.UnmarshalStrict([]byte(value), &pods.Requests)
	})
	flags.Func("step-env", "NAME=VALUE for every step's environment. It may be repeated.", func(value string) error {
		name, value, found := strings.Cut(value, "=")
		if !found {
			return errors.New("want NAME=VALUE")
		}
		// The kubelet would take $(NAME) for a reference.
		pods.Env = append(pods.Env, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(value, "$", "$$")})
		return nil
	})
}

// parsed defines a flag of a type that has a parser of its own.
func parsed[T any](flags *flag.FlagSet, name, initial, usage string, parse func(string) (T, error), set func(T)) {
	flags.Func(name, usage, func(text string) error {
		value, err := parse(text)
		set(value)
		return err
	})
	defined := flags.Lookup(name)
	defined.DefValue = initial
	_ = defined.Value.Set(initial) // Every initial value is a valid constant.
}

// options completes the flags, and opens the archive and the ports of the hooks and the broker.
func (s *settings) options(ctx context.Context) (options app.Options, err error) {
	if s.Pods.AgentImage == "" || !s.podIP.IsValid() {
		return options, errors.New("--agent-image and --pod-ip are required")
	}
	options = s.Options
	options.ShutdownGrace, options.Metrics, options.Clock = shutdownGrace, metrics.Registry, clock.RealClock{}
	options.Endpoint.Address = netip.AddrPortFrom(s.podIP, uint16(s.port))
	options.Pods.BrokerURL = fmt.Sprintf("https://%s.%s.svc:%d", s.Endpoint.Service, s.Namespace, s.port)
	if s.Endpoint.Service == "" {
		options.Pods.BrokerURL = "https://" + options.Endpoint.Address.String()
	}
	if s.caBundleFile != "" {
		if options.CABundle, err = trustBundle(s.caBundleFile); err != nil {
			return options, fmt.Errorf("--ca-bundle: %w", err)
		}
	}
	if options.Archive, err = s.openArchive(ctx); err != nil {
		return options, err
	}
	options.HookLinger = hookLinger
	if options.HookListener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.hookAddress); err != nil {
		return options, err
	}
	options.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(":", s.port))
	return options, err
}

// trustBundle adds a file's certificates to the system's, for every client of this process.
func trustBundle(file string) (string, error) {
	bundle, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	if !x509.NewCertPool().AppendCertsFromPEM(bundle) {
		return "", fmt.Errorf("%s holds no certificate", file)
	}
	return string(bundle), os.Setenv("SSL_CERT_DIR", filepath.Dir(file))
}
