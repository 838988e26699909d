package controllers

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "baton.dev/baton/api/v1alpha1"
)

// RecordCaps bound the bytes of records, to protect etcd. Zero is no bound.
type RecordCaps struct{ Namespace, Total int64 }

// recordUsage sums up status.records.bytes.
type recordUsage struct {
	byNamespace map[string]int64
	total       int64
}

func (u *recordUsage) add(run *v1.WorkflowRun, times int64) {
	if u.byNamespace == nil {
		u.byNamespace = map[string]int64{}
	}
	bytes := times * run.Status.Records.Bytes
	u.total += bytes
	if u.byNamespace[run.Namespace] += bytes; u.byNamespace[run.Namespace] == 0 {
		delete(u.byNamespace, run.Namespace)
	}
}

func reached(used, limit int64) bool { return limit > 0 && used >= limit }

// full says why a namespace's runs must wait, or "" if there is room.
func (c RecordCaps) full(used recordUsage, namespace string) string {
	const advice = "the records of %s are at their cap of %s: delete ended runs, or shorten their ttlAfterFinished"
	switch {
	case reached(used.byNamespace[namespace], c.Namespace):
		return fmt.Sprintf(advice, "this namespace", resource.NewQuantity(c.Namespace, resource.BinarySI))
	case reached(used.total, c.Total):
		return fmt.Sprintf(advice, "all namespaces", resource.NewQuantity(c.Total, resource.BinarySI))
	}
	return ""
}

// victims chooses, from runs in order of age, those whose records must go. Where a cap is reached
// it frees a tenth of it, so that not every new record calls for a removal. A namespace that is
// over its own cap pays first, so that others do not pay for it.
func (c RecordCaps) victims(used *recordUsage, oldestFirst []*v1.WorkflowRun) (victims []*v1.WorkflowRun) {
	var spared []*v1.WorkflowRun
	over := map[string]bool{}
	for namespace, bytes := range used.byNamespace {
		over[namespace] = reached(bytes, c.Namespace)
	}
	for _, run := range oldestFirst {
		if over[run.Namespace] && used.byNamespace[run.Namespace] >= c.Namespace-c.Namespace/10 {
			victims = append(victims, run)
			used.add(run, -1)
		} else {
			spared = append(spared, run)
		}
	}
	if !reached(used.total, c.Total) {
		return victims
	}
	for _, run := range spared {
		if used.total >= c.Total-c.Total/10 {
			victims = append(victims, run)
			used.add(run, -1)
		}
	}
	return victims
}
