package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/cost"
)

// costsDir has a report for each day, beside the runs. A run is counted there as it is deleted.
const costsDir = ".costs"

// CostReports reads what deleted runs had spent. It returns those that it can read, also with an error.
func (h Host) CostReports() (reports []v1.CostReport, err error) {
	files, err := os.ReadDir(filepath.Join(h.Dir, costsDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		var report v1.CostReport
		if failed := readJSON(filepath.Join(h.Dir, costsDir, file.Name()), &report.Spec); failed != nil {
			err = errors.Join(err, failed)
		} else {
			reports = append(reports, report)
		}
	}
	return reports, err
}

type costPart struct {
	Source cost.Source `json:"source"`
	Usage  v1.Usage    `json:"usage"`
}

// NotedCost is what the driver that ended the run found it to have spent, if it left a note.
func (r *Run) NotedCost() (parts cost.Parts, noted bool) {
	var list []costPart
	if readJSON(r.path(costFile), &list) != nil {
		return nil, false
	}
	parts = cost.Parts{}
	for _, part := range list {
		parts[part.Source] = part.Usage
	}
	return parts, true
}

// noteCost leaves no note after an error, since readers can do without one.
func (r *Run) noteCost(ctx context.Context) {
	status, err := r.stored()
	if err != nil || !status.Phase.Final() || !cost.HasSpent(&status) {
		return
	}
	if parts, err := cost.Split(ctx, r.Records(), &status); err == nil {
		var list []costPart
		for source, usage := range parts {
			list = append(list, costPart{source, usage})
		}
		_ = writeJSON(r.path(costFile), list)
	}
}

// keepCost counts a run that has stopped. It may be repeated.
func (r *Run) keepCost(ctx context.Context) error {
	status, err := r.stored()
	if err != nil || !cost.HasSpent(&status) {
		return nil //nolint:nilerr // A run that is too damaged to tell its cost can still be deleted.
	}
	parts, noted := r.NotedCost()
	if !noted {
		parts, _ = cost.Split(ctx, r.Records(), &status) // What cannot be read is counted without its model.
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := r.host.addCost(ctx, r.with(status), parts); err != nil {
		return fmt.Errorf("keeping the cost of %s: %w", r.name, err)
	}
	return nil
}

func (h Host) addCost(ctx context.Context, run *v1.WorkflowRun, parts cost.Parts) error {
	dir := filepath.Join(h.Dir, costsDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock, err := openLock(filepath.Join(dir, "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := awaitLock(ctx, lock); err != nil {
		return err
	}
	var report v1.CostReportSpec
	path := filepath.Join(dir, cost.DayOf(run)+".json")
	if err := readJSON(path, &report); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	cost.Add(&report, run, parts)
	return writeJSON(path, report)
}
