// Package local runs workflows without a cluster. A run is a folder of files, its workers are
// processes, and whichever process holds the folder's lock is its driver: it hosts the runner,
// the broker and the gateway, and serves everyone else who follows the run or decides on it.
package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runname"
)

// version is the layout of the folders that this build writes.
const version = 2

// The entries of a run's folder.
const (
	headerFile  = "run.json"
	statusFile  = "status.json"
	recordsDir  = "records"
	driverFile  = "driver"
	workersFile = "workers"
	tempDir     = "tmp"
	noticesFile = "notices.json"
	// costFile has the spend of an ended run by step and model. The records have it too, but take far longer to read.
	costFile = "cost.json"
	// interruptedFile lists the attempts that were cut short, and whose changes have yet to be taken out.
	interruptedFile = "interrupted.json"
	// ignoredFile exists for a run of version 1 that pushes, and for its successors.
	ignoredFile = "ignored"
)

// Host is what local runs need of this machine.
type Host struct {
	// Dir holds a folder for each run.
	Dir string
	// Agent is the command line of a worker, which must lead to ServeAgent.
	Agent []string
	// Env is the environment. Steps get it without the providers' keys.
	Env Env
	// AwaitCalls is called when a driver stops, with a channel that is closed once its model calls have
	// finished. Those that have not are cut when it returns, or at once if it is nil.
	AwaitCalls func(finished <-chan struct{})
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
	// StartedBy is absent in version 1.
	StartedBy string `json:"startedBy,omitempty"`
	// Event has no payload.
	Event *v1.Event `json:"event,omitempty"`
	// Workspace is absent in version 1.
	Workspace workspace `json:"workspace,omitzero"`
}

// NewName makes up the name of a run. It is needed before Create, since a program can refer to it.
func NewName(workflow string) string { return runName(workflow, rand.String(suffixLength)) }

const suffixLength = 5

func runName(workflow, suffix string) string {
	const longestPrefix = 50
	return runname.Cut(workflow, longestPrefix) + "-" + suffix
}

// Open finds a run by its name. The error is a *DamagedError if its files cannot be read.
func (h Host) Open(name string) (*Run, error) {
	notFound := fmt.Errorf("%w %s", ErrNotFound, name)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, notFound
	}
	run := &Run{host: h, name: name}
	err := readJSON(run.path(headerFile), &run.header)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, notFound
	case err != nil:
	case run.header.Version > version:
		return nil, fmt.Errorf("the local run %s was made by a newer version of Baton", name)
	case run.header.Metadata.Name == "":
		err = fmt.Errorf("%s names no run", run.path(headerFile))
	default:
		run.object, err = run.current()
	}
	switch {
	case errors.Is(err, ErrDeleted):
		return nil, notFound
	case err != nil:
		run.header.Workspace = run.findWorkspace()
		return nil, &DamagedError{run: run, cause: err}
	}
	return run, nil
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
