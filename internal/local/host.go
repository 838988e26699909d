// Package local runs workflows without a cluster. A run is a folder of files, its workers are
// processes, and whichever process holds the folder's lock is its driver: it hosts the runner,
// the broker and the gateway, and serves everyone else who follows the run or decides on it.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/plan"
)

// version is the layout of the folders that this build writes.
const version = 1

// The entries of a run's folder.
const (
	headerFile  = "run.json"
	statusFile  = "status.json"
	recordsDir  = "records"
	driverFile  = "driver"
	workersFile = "workers"
)

// ErrNotFound says that no local run has a name.
var ErrNotFound = errors.New("no such local run")

// Host is what local runs need of this machine.
type Host struct {
	// Dir holds a folder for each run.
	Dir string
	// Agent is the command line of a worker, which must lead to ServeAgent.
	Agent []string
	// Env is the environment. Steps get it without the providers' keys.
	Env Env
}

// DefaultDir is the place for runs by the XDG convention, which ignores a relative path.
func DefaultDir(env Env) (string, error) {
	state := env.Get("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		if env.Get("HOME") == "" {
			return "", errors.New("there is no place for local runs: set XDG_STATE_HOME or HOME")
		}
		state = filepath.Join(env.Get("HOME"), ".local", "state")
	}
	return filepath.Join(state, "baton", "runs"), nil
}

// header is the part of a run that never changes.
type header struct {
	Version  int               `json:"version"`
	Metadata metav1.ObjectMeta `json:"metadata"`
	Setup    Setup             `json:"setup"`
}

// NewName makes up the name of a run. It is needed before Create, since a plan can refer to it.
func NewName(workflow string) string {
	const longestPrefix = 50
	prefix := strings.TrimRight(workflow[:min(len(workflow), longestPrefix)], "-.")
	return prefix + "-" + rand.String(5)
}

// Create makes the folder of a new run, which starts when it is adopted.
func (h Host) Create(ctx context.Context, p *plan.Plan, setup Setup) (*Run, error) {
	if err := h.checkWorkspace(ctx, p, setup.Dir); err != nil {
		return nil, err
	}
	run := &Run{host: h, dir: filepath.Join(h.Dir, p.Run.Name), plan: p, header: header{
		Version: version,
		Metadata: metav1.ObjectMeta{
			Name: p.Run.Name, UID: uuid.NewUUID(), CreationTimestamp: metav1.Now(),
			Annotations: map[string]string{v1.AnnotationWorkflow: p.Name},
		},
		Setup: setup,
	}}
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the folder for local runs: %w", err)
	}
	if err := os.Mkdir(run.dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the run's folder: %w", err)
	}
	if err := run.initialize(); err != nil {
		return nil, errors.Join(fmt.Errorf("storing the run: %w", err), os.RemoveAll(run.dir))
	}
	run.object = run.with(v1.WorkflowRunStatus{})
	return run, nil
}

func (r *Run) initialize() error {
	data, err := json.Marshal(r.header)
	if err != nil {
		return err
	}
	if err := os.Mkdir(r.path(recordsDir), 0o700); err != nil {
		return err
	}
	return writeFile(r.path(headerFile), data)
}

// Open finds a run by its name.
func (h Host) Open(name string) (*Run, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, ErrNotFound
	}
	run := &Run{host: h, dir: filepath.Join(h.Dir, name)}
	err := readJSON(run.path(headerFile), &run.header)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrNotFound
	case err != nil:
		return nil, err
	case run.header.Version > version:
		return nil, fmt.Errorf("the local run %s was made by a newer version of Baton", name)
	}
	return run, run.refresh()
}

// Names lists the runs.
func (h Host) Names() ([]string, error) {
	entries, err := os.ReadDir(h.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing local runs: %w", err)
	}
	var names []string
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(h.Dir, entry.Name(), headerFile)); err == nil {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}
