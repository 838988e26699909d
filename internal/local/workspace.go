package local

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/protocol"
)

// workspacesDir is beside the runs. It has a folder for each chain of a run and its successors.
const workspacesDir = ".workspaces"

// The entries of a workspace's folder.
const (
	snapshotsDir   = "snapshots"
	checkpointsDir = "checkpoints"
	copyDir        = "copy"
	settingsDir    = "git"
	startFile      = "start.json"
	// membersDir has an empty file for each run of the chain.
	membersDir = "runs"
)

// workspace says where a run and its successors work.
type workspace struct {
	// Name is that of the chain's first run.
	Name string `json:"name"`
	// Copy leads from the workspace's folder to the directory of the steps. It is empty in place.
	Copy string `json:"copy,omitempty"`
	// ForPush says that the first run had a push, for which the workspace was checked.
	ForPush bool `json:"forPush,omitempty"`
	// Version1 says that the first run is from before there were snapshots and copies.
	Version1 bool `json:"version1,omitempty"`
}

func (r *Run) workspace() workspace {
	return cmp.Or(r.header.Workspace, workspace{Name: r.name, Version1: true})
}

func (r *Run) workspacePath(entries ...string) string {
	return filepath.Join(r.host.Dir, workspacesDir, r.workspace().Name, filepath.Join(entries...))
}

// InPlace is false for a run that works in a private copy.
func (r *Run) InPlace() bool { return r.workspace().Copy == "" }

// Dir is the directory in which the steps work.
func (r *Run) Dir() string {
	if r.InPlace() {
		return r.header.Setup.Dir
	}
	return r.workspacePath(r.workspace().Copy)
}

// workerEnv tells a worker where things are.
func (r *Run) workerEnv(base Env) Env {
	env := []string{
		protocol.EnvSnapshots + "=" + r.workspacePath(snapshotsDir),
		protocol.EnvCheckpoints + "=" + r.workspacePath(checkpointsDir),
		protocol.EnvGitSettings + "=" + r.workspacePath(settingsDir),
		protocol.EnvTempDir + "=" + r.workspacePath(tempDir),
	}
	if !r.InPlace() {
		env = append(env, protocol.EnvPrivateCopy+"=true")
	}
	if r.workspace().Version1 {
		env = append(env, protocol.EnvIgnoredFile+"="+r.path(ignoredFile))
	}
	for _, variable := range r.copyVariables() {
		env = append(env, protocol.EnvStepPrefix+variable)
	}
	return r.inDir(base).With(env...)
}

// ShellEnv is the environment of a person's shell in Dir.
func (r *Run) ShellEnv() Env { return r.inDir(r.host.Env).With(r.copyVariables()...) }

// copyVariables have an environment that was activated in the checkout lead to the private copy.
func (r *Run) copyVariables() []string {
	from, err := filepath.EvalSymlinks(r.header.Setup.Dir)
	if err != nil || r.InPlace() {
		return nil
	}
	paths := mirror.Redirector{From: from, To: r.Dir()}
	// The run may have been started below the top.
	for dir := r.workspace().Copy; strings.Count(dir, "/") > 1; dir = filepath.Dir(dir) {
		paths.From, paths.To = filepath.Dir(paths.From), filepath.Dir(paths.To)
	}
	return paths.Variables(r.host.Env.Get)
}

func (r *Run) inDir(base Env) Env {
	env := base.With("PWD=" + r.Dir())
	if r.InPlace() {
		return env
	}
	// Git must find neither the user's repository, as it would inside a hook, nor one around the runs.
	return git.Unpinned(env).With("GIT_CEILING_DIRECTORIES=" + r.workspacePath(copyDir))
}

// joinWorkspace keeps the workspace's folder for as long as the run exists.
func (r *Run) joinWorkspace() error {
	if err := os.MkdirAll(r.workspacePath(membersDir), 0o700); err != nil {
		return err
	}
	// The runs may be inside a repository, such as one of a home directory.
	return errors.Join(
		createOnce(filepath.Join(r.host.Dir, ".gitignore"), "*\n"),
		createOnce(r.workspacePath(membersDir, r.name), ""))
}

// createOnce writes nothing if the file exists, and so works on a full disk.
func createOnce(path, text string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return writeFile(path, []byte(text))
}

// sharesWorkspace reports whether another run of the chain exists.
func (r *Run) sharesWorkspace() bool {
	members, _ := os.ReadDir(r.workspacePath(membersDir)) // A run of version 1 may have no such folder.
	return slices.ContainsFunc(members, func(member fs.DirEntry) bool {
		_, err := os.Stat(filepath.Join(r.host.Dir, member.Name(), headerFile))
		return member.Name() != r.name && !errors.Is(err, fs.ErrNotExist)
	})
}

// leaveWorkspace removes the snapshots and the copy, unless another run needs them.
func (r *Run) leaveWorkspace() error {
	if r.sharesWorkspace() {
		return os.RemoveAll(r.workspacePath(membersDir, r.name))
	}
	return mirror.Remove(r.workspacePath())
}

// findWorkspace is for a run whose header cannot be read.
func (r *Run) findWorkspace() workspace {
	dir := filepath.Join(r.host.Dir, workspacesDir)
	all, _ := os.ReadDir(dir) // Without the folder there is nothing to find.
	for _, entry := range all {
		if _, err := os.Stat(filepath.Join(dir, entry.Name(), membersDir, r.name)); err == nil {
			return workspace{Name: entry.Name()}
		}
	}
	return workspace{}
}

// clearTemp removes what workers that were killed have left, such as the copies of Scratch steps. The
// folder is the whole chain's, so that a successor's copy has the path that its conversation names. A run
// that has ended must therefore leave it alone.
func (r *Run) clearTemp() error { return mirror.Remove(r.workspacePath(tempDir)) }
