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

// Folders among a workspace's snapshots, with a file for each secret, or mask, that has been found in them.
const (
	foundDir = "found-secrets"
	masksDir = "found-masks"
)

// NoteFound tells the run's later agents of a secret that is in a snapshot or a commit. They need not
// hold it, and can then mask it and keep it out of a push. The note gives nothing away, since it lies
// beside the snapshots and goes with them.
func NoteFound(store string, secret mask.Secret) error {
	return note(store, foundDir, secret.Value, secret.Name+"\x00"+secret.Value)
}

// Found returns what NoteFound has stored.
func Found(store string) (found []mask.Secret) {
	for _, text := range notes(store, foundDir) {
		name, value, _ := strings.Cut(text, "\x00")
		found = append(found, mask.Secret{Name: name, Value: value, Certain: true})
	}
	return found
}

// NoteMask tells the run's push that a model has written a mask into a file.
func NoteMask(store, written string) error { return note(store, masksDir, written, written) }

// NotedMasks returns what NoteMask has stored.
func NotedMasks(store string) []string { return notes(store, masksDir) }

// note stores one text for each key.
func note(store, folder, key, text string) error {
	dir := filepath.Join(store, folder)
	if err := os.MkdirAll(dir, snapshot.DirMode); err != nil {
		return err
	}
	file, draft := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(key)))), filepath.Join(store, "found-"+rand.Text())
	err := os.WriteFile(draft, []byte(text), snapshot.FileMode)
	if err == nil {
		err = os.Rename(draft, file)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return nil
}

func notes(store, folder string) (texts []string) {
	entries, _ := os.ReadDir(filepath.Join(store, folder)) // Mostly there is none.
	for _, entry := range entries {
		if text, _, err := regular.ReadString(filepath.Join(store, folder, entry.Name()), 2*maxFile); err == nil {
			texts = append(texts, text)
		}
	}
	return texts
}
