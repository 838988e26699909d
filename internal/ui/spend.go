package ui

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/spend/quota"
)

// spend gives the cost since a time, by day, namespace, workflow and model.
func (s server) spend(r *http.Request) (list[client.CostRow], error) {
	since, err := timeParam(r, "since")
	if err != nil {
		return list[client.CostRow]{}, err
	}
	query := client.CostQuery{By: []client.Dimension{client.ByDay, client.ByNamespace, client.ByWorkflow, client.ByModel}, From: since}
	costs, err := s.Client.CostsIn(r.Context(), placeOf(r), query)
	result := list[client.CostRow]{Items: costs.Rows}
	result.warn(costs.Warnings...)
	// Withheld records are normal, and the page shows their spend as unattributed.
	result.warn(slices.DeleteFunc(costs.Unread, client.IsWithheld)...)
	return result, err
}

type quotaView struct {
	Name     string        `json:"name"`
	Place    client.Place  `json:"place"`
	Period   v1.Period     `json:"period,omitempty"`
	ResetsAt *metav1.Time  `json:"resetsAt,omitempty"`
	Problem  string        `json:"problem,omitempty"`
	Queued   int           `json:"queued"`
	Gauges   []quota.Gauge `json:"gauges,omitempty"`
}

func (s server) quotas(r *http.Request) (list[quotaView], error) {
	place, now := placeOf(r), s.Now()
	quotas, err := s.Client.Quotas(r.Context(), place, s.ConfigFile)
	if client.IsRefused(err) { // Quotas belong to the whole cluster, and most teams may not list them.
		return list[quotaView]{}, nil
	}
	views := make([]quotaView, len(quotas))
	for i, q := range quotas {
		views[i] = quotaView{
			Name: q.Name, Place: place, Period: q.Spec.Period, Queued: len(q.Status.Queued),
			ResetsAt: quota.Preview(&q, now).ResetsAt, Problem: quota.Validate(q.Spec).String(), Gauges: quota.GaugesOf(&q, now),
		}
	}
	return list[quotaView]{Items: views}, err
}
