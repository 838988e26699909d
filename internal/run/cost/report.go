package cost

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// maxRows keeps a report far below the size of an object.
	maxRows = 1000
	// maxUnderWay keeps the write that counts a run small.
	maxUnderWay = 200
	// maxNames bounds the names in a row, since an annotation can give a workflow one of any length.
	maxNames = 512
	// Other is the workflow and the model of what comes after that many rows.
	Other = "(other)"
)

// StartOf is the time at which a run counts. Unlike that of its creation, a restore keeps it.
func StartOf(run *v1.WorkflowRun) time.Time {
	if started := run.Status.StartedAt; started != nil {
		return started.UTC()
	}
	return run.CreationTimestamp.UTC()
}

// DayOf names the report in which a run counts.
func DayOf(run *v1.WorkflowRun) string { return StartOf(run).Format(time.DateOnly) }

// ID stands for a run in a report. It is the same after a restore.
func ID(run *v1.WorkflowRun) string {
	sum := sha256.Sum256([]byte(run.Origin()))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// Uncounted reports whether a run on a cluster has spend that may be in no report yet.
func Uncounted(run *v1.WorkflowRun) bool {
	return HasSpent(&run.Status) && run.Status.Counted != run.UID
}

// Add counts a run in the report of its day, unless that lists it already.
func Add(report *v1.CostReportSpec, run *v1.WorkflowRun, parts Parts) {
	if slices.Contains(report.Runs, ID(run)) {
		return
	}
	report.Day, report.Runs = DayOf(run), append(report.Runs, ID(run))
	report.UnderWay = slices.DeleteFunc(report.UnderWay, func(noted v1.RunCost) bool { return noted.Run == ID(run) })
	for source, usage := range parts {
		row := rowFor(report, v1.CostReportRow{Workflow: run.WorkflowName(), Model: source.Model, Scripted: source.Scripted})
		row.Usage = row.Plus(usage)
		if StartOf(run).After(row.Latest.Time) {
			row.Latest = metav1.NewMicroTime(StartOf(run))
		}
	}
	slices.SortFunc(report.Rows, func(a, b v1.CostReportRow) int {
		return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(a.Model, b.Model))
	})
}

// Note keeps what a run has spent so far in the report of its day, until Add counts it. It reports
// whether that has changed the report.
func Note(report *v1.CostReportSpec, run *v1.WorkflowRun) bool {
	var own v1.CostReportSpec
	Add(&own, run, Unsplit(&run.Status))
	if len(own.Rows) == 0 || slices.Contains(report.Runs, ID(run)) {
		return false
	}
	next := v1.RunCost{Run: ID(run), CostReportRow: own.Rows[0]}
	next.Scripted = run.Status.Spend.Scripted
	i := slices.IndexFunc(report.UnderWay, func(noted v1.RunCost) bool { return noted.Run == next.Run })
	switch {
	case i < 0 && len(report.UnderWay) < maxUnderWay:
		report.Day, report.UnderWay = own.Day, append(report.UnderWay, next)
	case i >= 0 && next.Minus(report.UnderWay[i].Amount) != v1.Amount{}:
		report.UnderWay[i] = next
	default:
		return false
	}
	return true
}

func rowFor(report *v1.CostReportSpec, wanted v1.CostReportRow) *v1.CostReportRow {
	matches := func(row v1.CostReportRow) bool {
		return row.Workflow == wanted.Workflow && row.Model == wanted.Model && row.Scripted == wanted.Scripted
	}
	tooLong := len(wanted.Workflow)+len(wanted.Model) > maxNames
	if tooLong || (len(report.Rows) >= maxRows && !slices.ContainsFunc(report.Rows, matches)) {
		wanted.Workflow, wanted.Model = Other, Other
	}
	i := slices.IndexFunc(report.Rows, matches)
	if i < 0 {
		i, report.Rows = len(report.Rows), append(report.Rows, wanted)
	}
	return &report.Rows[i]
}
