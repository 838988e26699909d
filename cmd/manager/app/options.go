package app

import (
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/cluster/server"
	"baton.dev/baton/internal/cluster/webhook"
)

// Options are the installation's settings.
type Options struct {
	// Namespace is the operator's own, and the only one whose Secrets it reads.
	Namespace string
	// LeaderElect has the process act only once it holds the lease.
	LeaderElect bool
	// Listener accepts agents, who reach it at Pods.BrokerURL.
	Listener net.Listener
	// HookListener accepts forges, and does so for HookLinger longer when the process stops.
	HookListener net.Listener
	HookLinger   time.Duration
	// Endpoint is where the broker's Service is pointed. Without a Service, nothing is.
	Endpoint server.Endpoint
	Pods     pods.Builder
	// CABundle holds PEM certificates that steps trust beside their image's own.
	CABundle string

	DefaultBudget v1.Amount
	// RequireQuota holds the runs of a namespace whose spend no SpendQuota limits.
	RequireQuota bool
	MaxSpares    int
	SpareIdle    time.Duration
	StartGrace   time.Duration
	// ShutdownGrace is how long runners keep trying to store what they know when the operator stops.
	ShutdownGrace time.Duration

	// DefaultTTL is the ttlAfterFinished of generated runs that set none. Zero keeps them.
	DefaultTTL  time.Duration
	RecordCaps  retention.Caps
	Archive     ArchiveOptions
	NotifyHosts webhook.Hosts
	// RunLink is the address of a run's page, with {namespace} and {name} in it, or empty.
	RunLink string

	// CostNoteInterval is how often the spend of unfinished runs is noted. Zero is a minute.
	CostNoteInterval time.Duration

	Metrics prometheus.Registerer
	// Clock times TTLs, schedules, triggers and webhooks.
	Clock clock.PassiveClock
}
