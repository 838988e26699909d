package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/quota"
	"baton.dev/baton/internal/workflow/formats"
)

// The folders of the quotas' statuses, beside the runs. What a script answers costs no real money.
const (
	quotasDir         = ".quotas"
	scriptedQuotasDir = ".quotas-scripted"
)

// quotaFiles takes the quotas from a configuration, and keeps their statuses in files that all
// processes share by the quota's name.
type quotaFiles struct {
	host  Host
	setup Setup
	// failed is called with any error, since neither a broken file nor a full disk is worth waiting for.
	failed func(error)
	// bound is set once the configuration has had a quota. Until then, a run can do without the file.
	bound atomic.Bool
}

// Quotas returns those that would bind a run with this setup, each with its status. It writes nothing.
func (h Host) Quotas(setup Setup) ([]v1.SpendQuota, error) {
	return (&quotaFiles{host: h, setup: setup}).read()
}

// checkQuotas finds the errors that would keep a configuration's quotas from admitting anything.
func checkQuotas(config *formats.Config) (problems diag.List) {
	for i, q := range config.Quotas {
		problems = append(problems, config.LocateQuota(i, quota.Validate(q.Spec))...)
	}
	return problems
}

func (f *quotaFiles) path(name string) string {
	if f.setup.Script != "" {
		return filepath.Join(f.host.Dir, scriptedQuotasDir, name)
	}
	return filepath.Join(f.host.Dir, quotasDir, name)
}

// read goes to the configuration each time, so that an edit binds the runs that are under way.
func (f *quotaFiles) read() ([]v1.SpendQuota, error) {
	if f.setup.Config == "" {
		return nil, nil
	}
	config, problems := formats.LoadConfig(f.setup.Config)
	if problems.HasErrors() && f.bound.Load() {
		return nil, errors.New(problems.String())
	} else if problems.HasErrors() {
		return nil, nil
	}
	for i := range config.Quotas {
		f.bound.Store(true)
		q := &config.Quotas[i]
		if len(validation.IsDNS1123Subdomain(q.Name)) > 0 {
			return nil, fmt.Errorf("%s: the name of SpendQuota %q may hold only a-z, 0-9, '-' and '.'", f.setup.Config, q.Name)
		}
		q.Status = v1.SpendQuotaStatus{}
		if err := readJSON(f.path(q.Name+".json"), &q.Status); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return config.Quotas, nil
}

func (f *quotaFiles) List(context.Context) ([]v1.SpendQuota, error) {
	quotas, err := f.read()
	return quotas, f.report(err)
}

func (*quotaFiles) Labels(context.Context, string) (labels.Set, error) { return labels.Set{}, nil }

func (f *quotaFiles) Update(ctx context.Context, name string, change func(*v1.SpendQuota) bool) error {
	err := f.update(ctx, name, change)
	if ctx.Err() != nil || errors.Is(err, quota.ErrGone) {
		return err
	}
	return f.report(err)
}

func (f *quotaFiles) update(ctx context.Context, name string, change func(*v1.SpendQuota) bool) error {
	if err := os.MkdirAll(f.path(""), 0o700); err != nil {
		return err
	}
	lock, err := openLock(f.path(name + ".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := awaitLock(ctx, lock); err != nil {
		return err
	}
	quotas, err := f.read()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(quotas, func(q v1.SpendQuota) bool { return q.Name == name })
	if i < 0 {
		return quota.ErrGone
	}
	if !change(&quotas[i]) {
		return nil
	}
	data, err := json.Marshal(quotas[i].Status)
	if err != nil {
		return err
	}
	return writeFile(f.path(name+".json"), data)
}

func (f *quotaFiles) report(err error) error {
	if err != nil {
		f.failed(fmt.Errorf("keeping the quotas: %w", err))
	}
	return err
}

// Ended is true of a run that no process drives. If it is resumed, it queues again.
func (f *quotaFiles) Ended(_ context.Context, run v1.QuotaRun) bool {
	for _, name := range []string{driverFile, workersFile} {
		if busy, err := isPathLocked(filepath.Join(f.host.Dir, run.Name, name)); busy || err != nil {
			return false
		}
	}
	return true
}

// bindQuotas binds a run to its configuration's quotas. Once the run's locks are released, the
// returned function takes the run out of the quotas, and gives back what it has not spent.
func (r *Run) bindQuotas(ctx context.Context, status *v1.WorkflowRunStatus, failed func(error)) (*quota.Binding, func()) {
	manager := quota.NewManager(quota.Config{Store: &quotaFiles{host: r.host, setup: r.header.Setup, failed: failed}})
	meta := r.header.Metadata
	binding := manager.Binding(quota.Run{
		QuotaRun: v1.QuotaRun{Name: meta.Name, UID: meta.UID, Created: meta.CreationTimestamp}, RunQuotas: status.Quotas,
	})
	go manager.Run(ctx)
	return binding, func() {
		binding.Leave()
		manager.Close(runner.DefaultShutdownGrace)
	}
}
