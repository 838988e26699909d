package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
)

const standardPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// host is the machine or container that the agent runs in.
type host struct {
	// workspace is an absolute path without links.
	workspace string
	// env is what a step's programs start from. It holds none of the agent's own variables.
	env proc.Env
	// stepEnv is added to that for a prompt or a command.
	stepEnv proc.Env
	run     string
	// inPod is false in a local run.
	inPod          bool
	gitCredentials string
	// gitSettings and ignoredFile are set in a local run.
	gitSettings, ignoredFile string
	// snapshots is the store of a local run.
	snapshots string
	// privateCopy is true in a local run that does not work in place.
	privateCopy bool
	// secretsID is empty unless the Pod holds Secrets.
	secretsID string
	// checkpoints is unset if there is no place for them outside the workspace.
	checkpoints string
	// cacheState is unset unless caches last across runs.
	cacheState string
	// idleCopies is unset unless a copy of the workspace may serve a later step.
	idleCopies string
	// temp holds the agent's temporary directories.
	temp    string
	ownHome string
	// shared are the folders in which steps of other users work too.
	shared []string
}

// newHost makes up for what an image that was built for root, or from scratch, lacks.
func newHost(env proc.Env) (*host, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the workspace: %w", err)
	}
	h := &host{
		workspace: dir, env: env.Without(protocol.EnvPrefix), run: env.Get(protocol.EnvRun),
		inPod: env.Get(protocol.EnvCA) != "", gitCredentials: env.Get(protocol.EnvGitCredentials),
		gitSettings: env.Get(protocol.EnvGitSettings), ignoredFile: env.Get(protocol.EnvIgnoredFile),
		snapshots: env.Get(protocol.EnvSnapshots), temp: cmp.Or(env.Get(protocol.EnvTempDir), os.TempDir()),
		privateCopy: env.Get(protocol.EnvPrivateCopy) != "",
		secretsID:   env.Get(protocol.EnvSecretsID),
		checkpoints: env.Get(protocol.EnvCheckpoints),
		idleCopies:  env.Get(protocol.EnvIdleCopies),
		cacheState:  env.Get(protocol.EnvCacheState),
	}
	for _, entry := range env {
		if variable, ok := strings.CutPrefix(entry, protocol.EnvStepPrefix); ok {
			h.stepEnv = append(h.stepEnv, variable)
		}
	}
	if env.Get("PATH") == "" {
		h.env = h.env.With("PATH=" + standardPath)
	}
	if unix.Access(env.Get("HOME"), unix.W_OK) != nil {
		// Without a temporary directory there is no home either, which a step may not need.
		if h.ownHome, err = os.MkdirTemp(h.temp, "baton-home-"); err == nil {
			h.env = h.env.With("HOME=" + h.ownHome)
		}
	}
	if h.inPod {
		h.configureGit()
	}
	if h.shared = filepath.SplitList(env.Get(protocol.EnvSharedDirs)); len(h.shared) > 0 {
		unix.Umask(groupUmask)
	}
	return h, nil
}

// configureGit makes up for a volume that belongs to root, and a user who has no name. The name
// goes into a file, where a step's own settings win over it.
func (h *host) configureGit() {
	h.env = git.Configure(h.env, map[string]string{"safe.directory": "*"})
	file := filepath.Join(h.env.Get("HOME"), ".gitconfig")
	if _, err := os.Stat(file); err != nil {
		settings := fmt.Appendf(nil, "[user]\nname = %s\nemail = %s\n[safe]\ndirectory = *\n", git.Name, git.Email)
		_ = os.WriteFile(file, settings, 0o600) // If this fails, git reports the missing identity to a step that needs it.
	}
}

// ownFolders are Baton's. They stay out of a copy, should they be inside the workspace.
func (h *host) ownFolders() (folders []string) {
	for _, folder := range []string{h.snapshots, h.checkpoints, h.temp} {
		if path, err := filepath.EvalSymlinks(folder); folder != "" && err == nil && path != h.workspace {
			folders = append(folders, path)
		}
	}
	return folders
}

func (h *host) callGrace() time.Duration {
	if h.inPod {
		return podCallGrace
	}
	return localCallGrace
}

func (h *host) close() {
	if h.ownHome != "" {
		_ = mirror.Remove(h.ownHome)
	}
}
