package secrets

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/regular"
)

// foundDir is a folder among a workspace's snapshots, with a file for each secret that has been found in them.
const foundDir = "found-secrets"

// NoteFound tells the run's later agents of a secret that is in a snapshot or a commit. They need not
// hold it, and can then mask it and keep it out of a push. The note gives nothing away, since it lies
// beside the snapshots and goes with them.
func NoteFound(store string, secret mask.Secret) error {
	dir := filepath.Join(store, foundDir)
	if err := os.MkdirAll(dir, snapshot.DirMode); err != nil {
		return err
	}
	file, draft := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(secret.Value)))), filepath.Join(store, "found-"+rand.Text())
	err := os.WriteFile(draft, []byte(secret.Name+"\x00"+secret.Value), snapshot.FileMode)
	if err == nil {
		err = os.Rename(draft, file)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return nil
}

// Found returns what NoteFound has stored.
func Found(store string) (found []mask.Secret) {
	entries, _ := os.ReadDir(filepath.Join(store, foundDir)) // Mostly there is none.
	for _, entry := range entries {
		if text, _, err := regular.ReadString(filepath.Join(store, foundDir, entry.Name()), 2*maxFile); err == nil {
			name, value, _ := strings.Cut(text, "\x00")
			found = append(found, mask.Secret{Name: name, Value: value, Certain: true})
		}
	}
	return found
}
