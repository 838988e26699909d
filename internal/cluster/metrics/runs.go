package metrics

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

var (
	runsDesc = prometheus.NewDesc("baton_runs", "Runs that have not ended.", []string{labelNamespace, "phase", "reason"}, nil)
	sizeDesc = prometheus.NewDesc("baton_record_bytes", "Size of the runs' records.", []string{labelNamespace}, nil)
	capDesc  = prometheus.NewDesc("baton_record_cap_bytes", "The caps on that size.", []string{"scope"}, nil)
)

// reasons bounds the label, since a run that is stopping shows the reason that an agent gave.
var reasons = []v1.Reason{
	v1.ReasonRunning, v1.ReasonInvalid, v1.ReasonWorkflowNotFound, v1.ReasonCannotResume,
	v1.ReasonApproval, v1.ReasonQuestion, v1.ReasonBudgetLow, v1.ReasonBackOff, v1.ReasonSuspended,
	v1.ReasonQueued, v1.ReasonQuota, v1.ReasonQuotaMissing, v1.ReasonQuotaInvalid, v1.ReasonRecordCap, v1.ReasonRecordUnavailable,
	v1.ReasonPodNotStarted, v1.ReasonNodeLost, v1.ReasonClaimInUse, v1.ReasonEarlierRun, v1.ReasonRestored,
}

// RunGauges publishes the gauges of runs. It runs on the leader alone, or a sum would count each run twice.
type RunGauges struct {
	Cache    cache.Cache
	Registry prometheus.Registerer
	// NamespaceCap and TotalCap are those of records, and zero where there is none.
	NamespaceCap, TotalCap int64
}

// Start implements manager.Runnable.
func (g RunGauges) Start(ctx context.Context) error {
	collector := &runCollector{
		namespaceCap: g.NamespaceCap, totalCap: g.TotalCap,
		list: func() ([]v1.WorkflowRun, error) {
			var runs v1.WorkflowRunList
			err := g.Cache.List(ctx, &runs, client.UnsafeDisableDeepCopy)
			return runs.Items, err
		},
	}
	if err := g.Registry.Register(collector); err != nil {
		return err
	}
	<-ctx.Done()
	g.Registry.Unregister(collector)
	return nil
}

// runCollector counts the runs that exist at each scrape.
type runCollector struct {
	list                   func() ([]v1.WorkflowRun, error)
	namespaceCap, totalCap int64
}

// Describe implements prometheus.Collector.
func (*runCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- runsDesc
	descs <- sizeDesc
	descs <- capDesc
}

// Collect implements prometheus.Collector.
func (c *runCollector) Collect(out chan<- prometheus.Metric) {
	runs, err := c.list()
	if err != nil {
		out <- prometheus.NewInvalidMetric(runsDesc, err)
		return
	}
	counts, sizes := map[[3]string]int{}, map[string]int64{}
	for i := range runs {
		namespace, status := runs[i].Namespace, &runs[i].Status
		sizes[namespace] += status.Records.Bytes
		if status.Phase.Final() {
			continue
		}
		reason := "Other"
		if slices.Contains(reasons, status.Reason) {
			reason = string(status.Reason)
		}
		counts[[3]string{namespace, string(cmp.Or(status.Phase, v1.PhasePending)), reason}]++
	}
	for labels, count := range counts {
		out <- prometheus.MustNewConstMetric(runsDesc, prometheus.GaugeValue, float64(count), labels[:]...)
	}
	for namespace, size := range sizes {
		out <- prometheus.MustNewConstMetric(sizeDesc, prometheus.GaugeValue, float64(size), namespace)
	}
	for scope, size := range map[string]int64{"namespace": c.namespaceCap, "total": c.totalCap} {
		if size > 0 {
			out <- prometheus.MustNewConstMetric(capDesc, prometheus.GaugeValue, float64(size), scope)
		}
	}
}
