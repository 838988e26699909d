package agent

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"baton.dev/baton/internal/flock"
)

// Install copies the running program into a directory, as baton-agent, for any user to run. Another
// container does this for a step that has an image of its own. The directory may be shared with Pods
// that install at the same time, and with agents that run from it.
func Install(dir string) error {
	self, err := os.Executable()
	if err == nil {
		err = install(self, filepath.Join(dir, "baton-agent"))
	}
	if err != nil {
		return fmt.Errorf("installing the agent: %w", err)
	}
	return nil
}

func install(source, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil { //nolint:gosec // Steps of any user run the agent.
		return err
	}
	dir, err := os.Open(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := flock.Apply(dir, syscall.LOCK_EX); err != nil {
		return err
	}
	if installed, err := checksum(target); err == nil {
		if wanted, err := checksum(source); err != nil || wanted == installed {
			return err
		}
	}
	// The kubelet starts the agent even if this fails, and must then not find another version. What a
	// killed installer has left may belong to another user.
	partial := target + ".partial"
	_, _ = os.Remove(target), os.Remove(partial)
	defer os.Remove(partial)
	if err := copyProgram(source, partial); err != nil {
		return err
	}
	return os.Rename(partial, target)
}

// checksum tells versions apart. No step can write to the file, so it need not resist forgery.
func checksum(name string) (uint32, error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return sum.Sum32(), err
}

func copyProgram(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(0o755), to.Close())
}
