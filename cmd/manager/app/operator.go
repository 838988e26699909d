// Package app wires the operator's reconcilers and the parts that they act through into a manager.
package app

import (
	"context"
	"errors"
	"net/url"
	"os"

	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"baton.dev/baton/controllers"
	"baton.dev/baton/internal/cluster/admission"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/archiveserver"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/catalog"
	"baton.dev/baton/internal/cluster/certs"
	"baton.dev/baton/internal/cluster/costreports"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/proxy"
	"baton.dev/baton/internal/cluster/forges/report"
	"baton.dev/baton/internal/cluster/leader"
	"baton.dev/baton/internal/cluster/metrics"
	"baton.dev/baton/internal/cluster/notify"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/cluster/quotas"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/cluster/runners"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/cluster/server"
	"baton.dev/baton/internal/cluster/throttle"
	"baton.dev/baton/internal/cluster/workers"
	"baton.dev/baton/internal/run/broker"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/run/tracing"
	"baton.dev/baton/internal/spend/gateway"
	"baton.dev/baton/internal/spend/quota"
)

// Operator is the part of Baton that outlives its manager: a leader that stops or loses its lease
// still has model calls to finish and to account for.
type Operator struct {
	options Options
	// live does not read from the cache.
	live  client.Client
	cache client.Reader

	election     *leader.Election
	catalog      catalog.Catalog
	forges       *forges.Registry
	archive      *archive.Archive
	access       *archiveserver.Access
	certificates *certs.Holder
	workers      *workers.Tracker
	events       events.Recorder
	metrics      *metrics.Metrics
	status       runstatus.Writer
	quotas       *quota.Manager
	traces       *tracing.Exporter
	transcripts  *retention.TranscriptRoom
	runners      *runners.Registry
	server       *server.Server
}

// Setup adds Baton to a manager whose cache has cached.Options.
func Setup(ctx context.Context, mgr ctrl.Manager, options Options) (*Operator, error) {
	o, err := newOperator(ctx, mgr, options)
	if err != nil {
		return nil, err
	}
	return o, errors.Join(cached.AddIndexes(ctx, mgr.GetFieldIndexer()), o.addRunnables(mgr), o.addReconcilers(mgr))
}

func newOperator(ctx context.Context, mgr ctrl.Manager, options Options) (*Operator, error) {
	brokerURL, err := url.Parse(options.Pods.BrokerURL)
	if err != nil {
		return nil, err
	}
	live, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return nil, err
	}
	options.Pods.Protection, err = pods.ProtectionFor(ctx, live)
	if err != nil {
		return nil, err
	}
	writer, err := runstatus.NewClient(live, mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	cache, throttled, log := mgr.GetClient(), throttle.NewClient(writer), mgr.GetLogger()
	hosts := &forges.Registry{Cache: cache, Namespace: options.Namespace}
	o := &Operator{
		options:      options,
		live:         live,
		cache:        cache,
		catalog:      catalog.Catalog{Cache: cache, Namespace: options.Namespace, Forges: hosts},
		forges:       hosts,
		archive:      options.Archive.open(mgr),
		access:       archiveserver.NewAccess(live),
		certificates: certs.NewHolder(brokerURL.Hostname()),
		workers:      workers.NewTracker(),
		transcripts:  &retention.TranscriptRoom{Caps: options.RecordCaps},
		events:       events.Recorder{Sink: mgr.GetEventRecorder("baton")},
		metrics:      metrics.New(options.Metrics, clock.RealClock{}),
		traces:       tracing.FromEnv(ctx, os.Getenv, func(err error) { log.Error(err, "Failed to send traces") }),
	}
	o.election = leader.NewElection(leader.Config{
		Enabled: options.LeaderElect, Cluster: mgr.GetConfig(), Client: live, Namespace: options.Namespace, Log: log.WithName("election"),
	})
	o.status = runstatus.Writer{Client: throttled, Events: o.events, Metrics: o.metrics}
	o.quotas = quota.NewManager(quota.Config{
		Store:   quotas.Store{Cache: cache, Live: throttled, Clock: clock.RealClock{}},
		Require: options.RequireQuota, Log: log.WithName("quotas"),
	})
	agents := broker.New(broker.Config{
		Identify: server.Authenticator{Client: live}.PodUID,
		Expects:  func(ctx context.Context, uid string) bool { return cached.MayBeUnfinished(ctx, cache, uid) },
		CABundle: options.CABundle, Log: log.WithName("broker"),
	})
	models := gateway.New(gateway.Config{Authorizer: agents, Providers: o.catalog.Providers, Log: log.WithName("gateway")})
	o.runners = runners.NewRegistry(runners.Config{
		Runner: runner.Config{
			DefaultBudget: options.DefaultBudget, Spares: pool.NewSpares(options.MaxSpares),
			SpareIdle: options.SpareIdle, StartGrace: options.StartGrace, ShutdownGrace: options.ShutdownGrace,
			Cache: runner.NewCache(runner.DefaultCacheSize), Durations: runner.NewDurations(), Owner: o.election.ID,
		},
		Workers: workers.Config{Client: throttled, Cache: cache, Builder: options.Pods, BrokerCA: o.certificates.Root, Tracker: o.workers},
		Status:  o.status, Broker: agents, Gateway: models, Quotas: o.quotas, Traces: o.traces, Log: log,
		Archive: o.archive, ArchiveReadable: o.access.Check, TranscriptRoom: o.transcripts,
	})
	toForges := proxy.New(proxy.Config{Caller: agents.ForgeCaller, Open: hosts.OpenFor, Cache: cache, Live: live, Log: log.WithName("proxy")})
	o.server = server.New(server.Config{
		Listener: options.Listener, Handler: agents.Handler(models, toForges), Certificates: o.certificates,
		Client: live, Endpoint: options.Endpoint, Namespace: options.Namespace, Log: log.WithName("server"),
	})
	return o, nil
}

// addRunnables adds what runs beside the reconcilers.
func (o *Operator) addRunnables(mgr ctrl.Manager) error {
	caps, elected, leading := o.options.RecordCaps, o.election.OnceElected(mgr), o.election.WhileLeading(mgr)
	return errors.Join(
		mgr.Add(o.election),
		o.addHooks(mgr),
		leading.Add(o.server),
		leading.Add(costreports.Notes{Cache: o.cache, Live: o.live, Interval: o.options.CostNoteInterval, Log: mgr.GetLogger().WithName("cost")}),
		leading.Add(&report.Reporter{Cache: mgr.GetCache(), Live: o.live, Forges: o.forges, Events: o.events, Link: o.options.RunLink, Clock: o.options.Clock}),
		elected.Add(manager.RunnableFunc(func(ctx context.Context) error {
			o.quotas.Run(ctx)
			return nil
		})),
		elected.Add(manager.RunnableFunc(func(ctx context.Context) error { return o.metrics.ForgetDeletedNamespaces(ctx, mgr.GetCache()) })),
		leading.Add(metrics.RunGauges{Cache: mgr.GetCache(), Registry: o.options.Metrics, NamespaceCap: caps.Namespace, TotalCap: caps.Total}),
		o.options.Metrics.Register(metrics.QuotaGauges(o.quotas)),
	)
}

func (o *Operator) addReconcilers(mgr ctrl.Manager) error {
	cache, live, options := mgr.GetClient(), o.live, o.options
	notifier := notify.Sender{Cache: cache, Namespace: options.Namespace, Hosts: options.NotifyHosts, Link: options.RunLink}
	room := &retention.Room{Cache: cache, Caps: options.RecordCaps}
	admitter := admission.Admitter{Cache: cache, Live: live, Catalog: o.catalog, Notifier: notifier, Room: room, Events: o.events, Archive: o.archive}
	remover := retention.Remover{Cache: cache, Live: live, Events: o.events, Archives: o.archive != nil}
	// These serve the runs of this process, which it may still have while another leads.
	ofRuns := setUp(o.election.OnceElected(mgr),
		&controllers.DecisionReconciler{Client: cache, Live: live, Runners: o.runners, Events: o.events},
		&controllers.PodReconciler{Client: cache, Live: live, Workers: o.workers, Events: workers.NewEvents(live, clock.RealClock{}), Clock: clock.RealClock{}},
		&controllers.WorkflowRunReconciler{
			Client: cache, Live: live, Catalog: o.catalog, Admitter: admitter, Runners: o.runners, Election: o.election, Writer: o.status,
			Holds: options.Archive.deletionWait() > 0,
		},
	)
	return errors.Join(ofRuns, o.addArchive(mgr, remover), setUp(o.election.WhileLeading(mgr),
		&controllers.AuthorityReconciler{Live: live, Namespace: options.Namespace, Certificates: o.certificates, Clock: clock.RealClock{}},
		&controllers.BackupReconciler{Cache: cache, Live: live, Writer: o.status, Events: o.events, Clock: clock.RealClock{}},
		&controllers.CostReconciler{Cache: cache, Live: live, Events: o.events, Runners: o.runners, Election: o.election},
		&controllers.ForgeReconciler{Client: live, Cache: cache, Forges: o.forges, Events: o.events},
		&controllers.ModelProviderReconciler{Client: cache, Catalog: o.catalog, Events: o.events},
		&controllers.NotificationReconciler{Cache: cache, Live: live, Sender: notifier, Events: o.events, Metrics: o.metrics, Clock: options.Clock},
		&controllers.OrphanReconciler{Remover: remover},
		&controllers.RecordCapReconciler{
			Room: room, Runners: o.runners, Transcripts: o.transcripts, Remover: &retention.TranscriptRemover{Cache: cache, Live: live, Caps: options.RecordCaps},
		},
		&controllers.ReleaseReconciler{Cache: cache, Live: live, Remover: remover, Events: o.events, Clock: clock.RealClock{}, MaxWait: options.Archive.deletionWait()},
		&controllers.ScheduleReconciler{Client: cache, Live: live, Remover: remover, Events: o.events, Clock: options.Clock},
		&controllers.SpendQuotaReconciler{Client: cache, Quotas: o.quotas, Events: o.events},
		&controllers.TTLReconciler{Cache: cache, Live: live, Remover: remover, DefaultTTL: options.DefaultTTL, Clock: options.Clock},
		&controllers.WorkflowReconciler{Client: cache, Catalog: o.catalog, Notifier: notifier, Forges: o.forges, Events: o.events},
	))
}

func setUp(mgr ctrl.Manager, reconcilers ...interface{ SetupWithManager(ctrl.Manager) error }) (err error) {
	for _, reconciler := range reconcilers {
		err = errors.Join(err, reconciler.SetupWithManager(mgr))
	}
	return err
}
