package protocol

import (
	"path"
	"strings"
	"time"
)

// EnvSharedDirs lists the folders that the agent opens to its group. It is set in the Pods of a run
// whose steps have several users.
const EnvSharedDirs = "BATON_SHARED_DIRS"

// EnvLinger is how long the agent stays after its result has been taken, as a Go duration. A runtime
// clears a container away as soon as it ends, which would take a small node's CPU from the next steps.
const EnvLinger = "BATON_LINGER"

// PodLinger is its value on a cluster, which is enough for several instant steps.
const PodLinger = 400 * time.Millisecond

// What Baton mounts in a step's Pod.
const (
	PodWorkspaceDir = "/workspace"
	PodHomeDir      = "/home/baton"
	PodTempDir      = "/tmp"
	// PodAgentDir holds the agent, in an image that lacks it.
	PodAgentDir = "/baton"
	// PodCredentialsDir holds the agent's token and the git credentials.
	PodCredentialsDir = "/var/run/baton" //nolint:gosec // A directory's name.
	// PodCheckpointsDir is a folder of the run's own volume that lies beside the workspace.
	PodCheckpointsDir = PodCredentialsDir + "/checkpoints"

	// PodVolumePrefix starts the names of those volumes.
	PodVolumePrefix = "baton-"
	// PodServicePrefix starts the name of a service's container.
	PodServicePrefix = "service-"
)

// PodPath cleans a path, and puts a Pod's home directory in place of a leading ~.
func PodPath(written string) string {
	if rest, inHome := strings.CutPrefix(written+"/", "~/"); inHome {
		return path.Join(PodHomeDir, rest)
	}
	return path.Clean(written)
}
