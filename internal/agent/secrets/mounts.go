package secrets

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot/regular"
)

const (
	// maxFile is the size of the largest Secret.
	maxFile = 1 << 20
	// maxDepth ends a circle of links.
	maxDepth = 16
	// versionLink leads to the present files of a volume. The kubelet replaces it when a Secret changes.
	versionLink = "..data"
)

// Mounts follows the files of a Pod that hold secrets. It is safe for concurrent use.
type Mounts struct {
	mu     sync.Mutex
	mounts []mount
}

type mount struct {
	path, link, version string
	read                bool
}

// newMount takes a volume, or one file of it.
func newMount(path string) mount {
	volume := path
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		volume = filepath.Dir(path)
	}
	return mount{path: path, link: filepath.Join(volume, versionLink)}
}

// NewMounts follows the paths that the agent was told of, and the tokens that a cloud's webhook has added.
func NewMounts(env proc.Env) *Mounts {
	m := &Mounts{}
	for path := range strings.SplitSeq(env.Get(protocol.EnvSecretPaths), "\n") {
		if path != "" {
			m.mounts = append(m.mounts, newMount(path))
		}
	}
	for _, entry := range env {
		if name, path, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_TOKEN_FILE") && filepath.IsAbs(path) {
			m.mounts = append(m.mounts, newMount(path))
		}
	}
	return m
}

// Changed returns all that is in the mounts which have changed since the last call.
func (m *Mounts) Changed() (found []mask.Secret) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.mounts {
		mount := &m.mounts[i]
		if version, _ := os.Readlink(mount.link); !mount.read || version != mount.version { // A subPath has no link, and never changes.
			mount.read, mount.version, found = true, version, append(found, readAll(mount.path, maxDepth)...)
		}
	}
	return found
}

// readAll follows links, of which a volume consists. What the agent cannot read, its step cannot either.
func readAll(path string, depth int) (found []mask.Secret) {
	if text, ok := readFile(path); ok {
		return []mask.Secret{entryOfSecret(path, text)}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if depth > 0 && !strings.HasPrefix(entry.Name(), "..") {
			found = append(found, readAll(filepath.Join(path, entry.Name()), depth-1)...)
		}
	}
	return found
}

func readFile(path string) (text string, ok bool) {
	text, _, err := regular.ReadString(path, maxFile)
	return text, err == nil
}
