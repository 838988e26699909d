package client

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/cost"
)

var errWholeDay = errors.New("some runs of that day have been deleted, and their cost is kept only by the day")

func startOfDay(at time.Time) time.Time { return at.UTC().Truncate(24 * time.Hour) }

// addReports returns the runs whose spend it has not added. Unless the reports are complete, a run's
// word that it is counted is not taken.
func (s *costSums) addReports(reports []v1.CostReport, runs []Run, complete bool) (rest []Run, err error) {
	existing, listed := sets.New[[2]string](), sets.New[[2]string]()
	for _, report := range reports {
		for _, id := range report.Spec.Runs {
			listed.Insert([2]string{report.Namespace, id})
		}
	}
	counted := map[[2]string][]Run{}
	for _, run := range runs {
		object := run.Object()
		id, day := [2]string{object.Namespace, cost.ID(object)}, [2]string{object.Namespace, cost.DayOf(object)}
		existing.Insert(id)
		if listed.Has(id) || (complete && !cost.Uncounted(object)) {
			counted[day] = append(counted[day], run)
		} else {
			rest = append(rest, run)
		}
	}
	for _, report := range reports {
		for _, noted := range report.Spec.UnderWay {
			if !existing.Has([2]string{report.Namespace, noted.Run}) {
				s.addRows(report.Namespace, noted.CostReportRow)
			}
		}
		instead, err := s.addReport(&report, counted[[2]string{report.Namespace, report.Spec.Day}])
		if err != nil {
			return nil, err
		}
		rest = append(rest, instead...)
	}
	return rest, nil
}

// addReport is given those of a report's runs that still exist. If the period begins among them, it
// returns them to be added in its place, since a row does not say when each of its runs started.
func (s *costSums) addReport(report *v1.CostReport, runs []Run) (instead []Run, err error) {
	rows := report.Spec.Rows
	divided := slices.ContainsFunc(rows, func(row v1.CostReportRow) bool {
		return s.covers(row.Latest.Time) && startOfDay(row.Latest.Time).Before(s.From)
	})
	switch {
	case divided && hasDeletedRuns(rows, runs):
		return nil, errWholeDay
	case divided && slices.ContainsFunc(runs, func(run Run) bool { return !s.covers(cost.StartOf(run.Object())) }):
		return runs, nil
	}
	s.addRows(report.Namespace, rows...)
	return nil, nil
}

// hasDeletedRuns goes by the sums, since a busy day's report does not list all its runs.
func hasDeletedRuns(rows []v1.CostReportRow, existing []Run) bool {
	var reported, found v1.Amount
	for _, row := range rows {
		reported = reported.Plus(row.Amount)
	}
	for _, run := range existing {
		spend := run.Object().Status.Spend
		found = found.Plus(spend.Minus(spend.Inherited))
	}
	return reported.Minus(found) != v1.Amount{}
}

func (s *costSums) addRows(namespace string, rows ...v1.CostReportRow) {
	for _, row := range rows {
		if s.covers(row.Latest.Time) {
			s.add(CostKey{Namespace: namespace, Workflow: row.Workflow, Model: row.Model, Scripted: row.Scripted}, row.Latest.Time, row.Usage)
		}
	}
}
