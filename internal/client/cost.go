package client

import (
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Dimension is something that spend can be grouped by.
type Dimension string

// The dimensions.
const (
	ByMonth     Dimension = "month"
	ByDay       Dimension = "day"
	ByNamespace Dimension = "namespace"
	ByWorkflow  Dimension = "workflow"
	ByRun       Dimension = "run"
	ByStep      Dimension = "step"
	ByModel     Dimension = "model"
)

// Dimensions lists them all.
var Dimensions = []Dimension{ByMonth, ByDay, ByNamespace, ByWorkflow, ByRun, ByStep, ByModel}

// MonthLayout is how a month is written.
const MonthLayout = "2006-01"

// CostQuery says what to sum up. A run counts at its start, and days and months are those of UTC.
type CostQuery struct {
	// By is what to group by. Reports know neither runs nor steps, so those leave out deleted runs.
	By []Dimension
	// From is the first time that counts, and Until the first that does not. Zero is no bound.
	// Until must not lie between the runs of one day.
	From, Until time.Time
}

func (q CostQuery) covers(at time.Time) bool {
	return !at.Before(q.From) && (q.Until.IsZero() || at.Before(q.Until))
}

func (q CostQuery) groupsBy(dimensions ...Dimension) bool {
	return slices.ContainsFunc(q.By, func(by Dimension) bool { return slices.Contains(dimensions, by) })
}

// CostKey has a value for each dimension that is grouped by.
type CostKey struct {
	Month     string `json:"month,omitempty"`
	Day       string `json:"day,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Workflow  string `json:"workflow,omitempty"`
	Run       string `json:"run,omitempty"`
	Step      string `json:"step,omitempty"`
	Model     string `json:"model,omitempty"`
	// Scripted keeps scripted models apart from money that was really spent.
	Scripted bool `json:"scripted,omitempty"`
}

func (k *CostKey) field(dimension Dimension) *string {
	return map[Dimension]*string{
		ByMonth: &k.Month, ByDay: &k.Day, ByNamespace: &k.Namespace, ByWorkflow: &k.Workflow, ByRun: &k.Run, ByStep: &k.Step, ByModel: &k.Model,
	}[dimension]
}

// Values gives the key's value for each of the dimensions.
func (k CostKey) Values(dimensions []Dimension) []string {
	values := make([]string, len(dimensions))
	for i, dimension := range dimensions {
		values[i] = *k.field(dimension)
	}
	return values
}

// CostRow is the spend of one group.
type CostRow struct {
	CostKey
	v1.Usage
}

// Costs is what some runs have spent.
type Costs struct {
	// From is the first time that counts. It is the start of the day that the query names, if the cost
	// of that day's deleted runs cannot be divided. A warning then says so.
	From time.Time `json:"from,omitzero"`
	// Rows are in the order of time, and then the most expensive first.
	Rows []CostRow `json:"rows"`
	// Total leaves out scripted models.
	Total v1.Usage `json:"total"`
	// Unread has an error for each run whose records could not be read. Such a run is counted by
	// its status, without steps and models.
	Unread []error `json:"-"`
	// Warnings name the runs, reports and places that were left out.
	Warnings []error `json:"-"`
}
