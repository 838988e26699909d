// Package caches restores and saves the folders that last across runs.
//
// A run's agents share a state for each: its key, whether it is to be saved, and a mark for each
// attempt whose files have not been found free of secrets.
package caches

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/flock"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
)

const maxKeyFiles = 10_000

// Store keeps the files of caches.
type Store interface {
	// ReadCache returns no data for a file that is missing.
	ReadCache(ctx context.Context, key, name string) ([]byte, error)
	WriteCache(ctx context.Context, key, name string, data []byte) error
}

// Cache is one folder.
type Cache struct {
	protocol.Cache
	// States is the folder of the states of all the run's caches.
	States string
	Store  Store
	// Workspace has the key's files, and the agent's secrets.
	Workspace *workspace.Place
}

// state is stored under a lock.
type state struct {
	// For is the cache as it was declared, which a successor may change.
	For string `json:"for"`
	// Key is empty until the key's files have been found.
	Key string `json:"key,omitempty"`
	// Restoring is set while the folder is being filled.
	Restoring bool `json:"restoring,omitempty"`
	// Save is false once there is no need to, or if not all that the folder holds has been watched.
	Save bool `json:"save,omitempty"`
}

func (c Cache) statePath(name string) string {
	return filepath.Join(c.States, fmt.Sprintf("%.8x", sha256.Sum256([]byte(c.Dir))), name)
}

func (c Cache) declaration() string {
	declared, _ := json.Marshal(c.Cache) // Strings always encode.
	return fmt.Sprintf("%x", sha256.Sum256(declared))
}

// lock returns the state, which is zero if there is none or it is damaged.
func (c Cache) lock(ctx context.Context) (s state, unlock func(), err error) {
	if err := os.MkdirAll(c.statePath(""), snapshot.DirMode); err != nil {
		return s, nil, err
	}
	file, err := os.OpenFile(c.statePath("lock"), os.O_RDWR|os.O_CREATE, snapshot.FileMode)
	if err != nil {
		return s, nil, err
	}
	if err := flock.Await(ctx, file, syscall.LOCK_EX); err != nil {
		return s, nil, errors.Join(err, file.Close())
	}
	if data, err := os.ReadFile(c.statePath("state")); err != nil || json.Unmarshal(data, &s) != nil {
		s = state{}
	}
	return s, func() { _ = file.Close() }, nil
}

func (c Cache) store(s state) error {
	data, _ := json.Marshal(s) // Strings always encode.
	if err := os.WriteFile(c.statePath("draft"), data, snapshot.FileMode); err != nil {
		return err
	}
	return os.Rename(c.statePath("draft"), c.statePath("state"))
}

// fullKey covers the declaration, the platform and the key's files. It is empty if those are missing.
func (c Cache) fullKey(ctx context.Context) (string, error) {
	matches, err := c.Workspace.Match(ctx, c.KeyFiles, maxKeyFiles)
	if err != nil || len(c.KeyFiles) > 0 && len(matches.Paths) == 0 {
		return "", err
	}
	key := sha256.New()
	fmt.Fprintln(key, c.declaration(), runtime.GOOS, runtime.GOARCH)
	for _, path := range matches.Paths {
		file, err := c.Workspace.OpenMatch(path)
		if err != nil {
			return "", err
		}
		contents := sha256.New()
		_, err = io.Copy(contents, workspace.Stoppable(ctx, file))
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		fmt.Fprintf(key, "%q %x\n", path, contents.Sum(nil))
	}
	return fmt.Sprintf("%x", key.Sum(nil)), nil
}

func (c Cache) isEmpty() bool {
	dir, err := os.Open(c.Dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}
