package engine

import (
	"cmp"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/expr"
)

// This file keeps steps.NAME.results, for the steps of which a workflow reads them.

// keepResult adds how a branch of the fan n has ended.
func (n *node) keepResult(branch *v1.Frame, ended *result, store *store) {
	if !n.step.KeepsResults {
		return
	}
	kept := v1.Result{Part: v1.Part{Index: branch.Index, Output: ended.latest.Output}, Succeeded: ended.phase == v1.PhaseSucceeded}
	switch {
	case ended.phase == v1.PhaseSkipped:
		kept.Message = store.addText(records.Text{Value: cmp.Or(ended.cause.Message, "skipped")})
	case !kept.Succeeded:
		kept.Message = store.addText(records.Text{Value: ended.cause.Message})
	}
	results := &n.Fan.Results
	results.Latest = append(results.Latest, kept)
	if len(results.Latest) >= partsInStatus {
		*results = v1.Results{Earlier: store.add(&records.Record{Results: &records.Results{Results: *results}})}
	}
}

// bindResults makes the results of a fan that has ended the latest of its step.
func (n *node) bindResults(store *store) {
	if !n.step.KeepsResults {
		return
	}
	fan := n.Fan
	results := &records.Results{Results: fan.Results, Total: fan.Total, Items: fan.Items}
	if n.isParallel() {
		for _, member := range n.step.Children {
			results.Members = append(results.Members, member.LocalName())
		}
	}
	if why := n.whyUnfinished(); why != "" {
		results.Unfinished = store.addText(records.Text{Value: why})
	}
	ref := store.add(&records.Record{Results: results})
	n.update(func(outcome *v1.Outcome) { outcome.Results = ref })
}

// whyUnfinished is the message of the branches that an ended fan has stopped or never started.
func (n *node) whyUnfinished() string {
	switch {
	case n.Stop != nil:
		return n.Stop.Message
	case n.Fan.Next < n.Fan.Total:
		return n.alreadyCertain()
	}
	return ""
}

// dropStaleResults is for a visit that has ended. If it failed before its work, it has no results.
func (n *node) dropStaleResults(ended result) {
	worked := n.Visit.Since != nil && (n.Stop != nil || len(n.Children) > 0)
	if ended.phase == v1.PhaseFailed && !worked {
		n.update(func(outcome *v1.Outcome) { outcome.Results = "" })
	}
}

func (s stepState) Results() (expr.List, error) {
	if s.outcome.Results == "" {
		return expr.List{}, nil
	}
	record, err := s.read(s.outcome.Results)
	if err != nil {
		return expr.List{}, err
	}
	results, err := s.read.Results(record.Results)
	return expr.List{Len: len(results), Read: func(i int) (any, error) {
		result := results[i]
		return expr.Result{
			Index: i, Succeeded: result.Succeeded,
			Item:    func() (any, error) { return s.item(record.Results, i) },
			Output:  func() (any, error) { return s.read.Output(result.Output) },
			JSON:    func() (any, error) { return s.value(s.read.PartJSON(result.Output)) },
			Message: func() (any, error) { return s.read.Output(result.Message) },
		}, nil
	}}, err
}

// item is the element of a copy, or the name of a member.
func (s stepState) item(results *records.Results, index int) (any, error) {
	if results.Items == "" {
		return results.Members[index], nil
	}
	list, err := s.read(results.Items)
	if err != nil {
		return nil, err
	}
	return decode(list.Items[index])
}
