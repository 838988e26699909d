package workspace

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/snapshot/regular"
)

// An idle copy is a folder with the files that a step has left unchanged, and their record. It
// comes and goes by one rename, so each is whole, and only one step gets it.
const (
	idleFiles  = "files"
	idleRecord = "record"

	maxIdleRecord = 1 << 30
)

// Release ends the use of the copy, and leaves its unchanged files for a later one, if there is a
// place for them and nothing can still write to them. All else stays in the caller's directory, the
// copy's repository included.
func (c *Copy) Release() {
	if c.options.Idle == "" {
		return
	}
	// A container or a daemon that the step has started is no child of this process, and may live on.
	// Under a new name, the copy can be told from all others, and nothing more can reach it by its path.
	name := rand.Text()
	parent, released := filepath.Dir(c.top), filepath.Join(c.temp, name)
	if os.Rename(parent, released) != nil || mayBeHeld(name) {
		return
	}
	dir, err := os.MkdirTemp(c.temp, "idle")
	if err != nil || c.files.Salvage(released+strings.TrimPrefix(c.Dir, parent), filepath.Join(dir, idleFiles)) != nil {
		return // The next step makes a new copy.
	}
	var record bytes.Buffer
	err = errors.Join(gob.NewEncoder(&record).Encode(&c.files), os.MkdirAll(c.options.Idle, 0o700))
	if err == nil && os.WriteFile(filepath.Join(dir, idleRecord), record.Bytes(), 0o600) == nil {
		_ = os.Rename(dir, filepath.Join(c.options.Idle, filepath.Base(dir)))
	}
}

// takeIdle moves the files of an idle copy to Dir, if there is one. It checks each of them again.
func (c *Copy) takeIdle() error {
	idle, _ := os.ReadDir(c.options.Idle) // Without the folder there are none.
	taken := filepath.Join(c.temp, "taken")
	for _, entry := range idle {
		if os.Rename(filepath.Join(c.options.Idle, entry.Name()), taken) != nil {
			continue // Another step was faster.
		}
		record, _, err := regular.Read(filepath.Join(taken, idleRecord), maxIdleRecord)
		if err != nil || gob.NewDecoder(bytes.NewReader(record)).Decode(&c.files) != nil || c.files.Salvage(filepath.Join(taken, idleFiles), c.Dir) != nil {
			c.files = mirror.Entry{}
			return errors.Join(mirror.Remove(taken), mirror.Remove(c.Dir))
		}
		return mirror.Remove(taken)
	}
	return nil
}
