// Package metrics tells Prometheus about runs. No label holds a name that a tenant chooses, so
// the number of series follows the number of namespaces.
package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const labelNamespace = "namespace"

// Metrics counts what this process has seen runs do.
type Metrics struct {
	clock clock.PassiveClock

	finished, usd, tokens, calls, notifications *prometheus.CounterVec
	deliveries                                  *prometheus.CounterVec
	queue, step, gap                            prometheus.Histogram
}

// New registers the counters and histograms.
func New(registry prometheus.Registerer, clock clock.PassiveClock) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{labelNamespace}, labels...))
	}
	histogram := func(name, help string, buckets ...float64) prometheus.Histogram {
		return promauto.With(registry).NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	return &Metrics{
		clock:         clock,
		finished:      counter("baton_runs_finished_total", "Runs that have ended.", "phase"),
		usd:           counter("baton_spend_usd_total", "Dollars charged to runs."),
		tokens:        counter("baton_tokens_total", "Tokens of every kind charged to runs."),
		calls:         counter("baton_model_calls_total", "Model calls charged to runs."),
		notifications: counter("baton_notifications_total", "Webhook calls.", "outcome"),
		deliveries: promauto.With(registry).NewCounterVec(
			prometheus.CounterOpts{Name: "baton_hook_deliveries_total", Help: "Requests to the hooks of Forges."}, []string{"outcome"}),
		queue: histogram("baton_run_queue_seconds", "Time from the creation of a run to its first attempt.",
			1, 2, 5, 10, 30, 60, 300, 900, 3600, 21600),
		step: histogram("baton_step_duration_seconds", "Time from the start of an attempt to its end.",
			0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600),
		gap: histogram("baton_step_gap_seconds", "Time from a result to the next attempt, where the run did not wait or back off.",
			0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
	}
}

// Notified counts a webhook call.
func (m *Metrics) Notified(namespace string, err error) {
	delivered, failed := m.notifications.WithLabelValues(namespace, "delivered"), m.notifications.WithLabelValues(namespace, "failed")
	if err == nil {
		delivered.Inc()
	} else {
		failed.Inc()
	}
}

// Received counts a request to a Forge's hook.
func (m *Metrics) Received(outcome string) { m.deliveries.WithLabelValues(outcome).Inc() }

// ForgetDeletedNamespaces drops the series of each namespace that is deleted from now on.
func (m *Metrics) ForgetDeletedNamespaces(ctx context.Context, informers cache.Informers) error {
	namespaces, err := informers.GetInformer(ctx, &corev1.Namespace{}, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	_, err = namespaces.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(namespace any) {
		if key, err := toolscache.DeletionHandlingObjectToName(namespace); err == nil {
			m.forget(key.Name)
		}
	}})
	return err
}

func (m *Metrics) forget(namespace string) {
	for _, counter := range []*prometheus.CounterVec{m.finished, m.usd, m.tokens, m.calls, m.notifications} {
		counter.DeletePartialMatch(prometheus.Labels{labelNamespace: namespace})
	}
}
