package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
	"baton.dev/baton/internal/run/records"
)

const partRetries, retryPause = 5, time.Second

var errOtherFile = errors.New("another file has that name already")

// Download writes artifacts below a folder, each under its Name, and whole or not at all. It replaces no
// file. Those that it could not fetch have Missing set afterwards.
func Download(ctx context.Context, run Run, artifacts []Artifact, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil { //nolint:gosec // The umask decides, as for any download.
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var (
		get    = fetchParts(ctx, run.Records())
		open   *protocol.Artifacts
		reader *blobs.Reader
	)
	for _, artifact := range inStoredOrder(artifacts) {
		if artifact.of != open {
			open, reader = artifact.of, blobs.NewReader(artifact.of.Blob, get)
		}
		if err := writeArtifact(root, artifact, reader.Section(artifact.file.Offset, artifact.Size)); err != nil {
			artifact.Missing = err.Error()
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// ReadArtifact fetches the contents of an artifact that is not missing, as they are read.
func ReadArtifact(ctx context.Context, run Run, artifact Artifact) io.Reader {
	return blobs.NewReader(artifact.of.Blob, fetchParts(ctx, run.Records())).Section(artifact.file.Offset, artifact.Size)
}

// fetchParts asks again for a part that may come yet, so that one request does not fail a large file.
// Once that has been in vain, it waits for no other part.
func fetchParts(ctx context.Context, store records.Store) func(v1.Ref) ([]byte, error) {
	retries := partRetries
	return func(ref v1.Ref) ([]byte, error) {
		for ; ; retries-- {
			data, err := store.Get(ctx, ref)
			if err == nil {
				retries = partRetries
			}
			if err == nil || retries == 0 || errors.Is(err, records.ErrNotFound) || IsWithheld(err) || IsDeleted(err) {
				return data, err
			}
			select {
			case <-time.After(retryPause):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
}

// inStoredOrder lets each part be fetched once. It leaves out what is missing.
func inStoredOrder(artifacts []Artifact) (kept []*Artifact) {
	for i := range artifacts {
		if artifacts[i].Missing == "" {
			kept = append(kept, &artifacts[i])
		}
	}
	slices.SortFunc(kept, func(a, b *Artifact) int {
		return cmp.Or(cmp.Compare(a.Attempt, b.Attempt), cmp.Compare(a.file.Offset, b.file.Offset))
	})
	return kept
}

func writeArtifact(root *os.Root, artifact *Artifact, contents io.Reader) error {
	switch _, err := root.Lstat(artifact.Name); {
	case err == nil:
		return requireSame(root, artifact, contents)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := root.MkdirAll(path.Dir(artifact.Name), 0o777); err != nil {
		return err
	}
	draft, mode := path.Join(path.Dir(artifact.Name), ".baton-"+rand.Text()), fs.FileMode(0o666)
	if artifact.file.Executable {
		mode = 0o777
	}
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(draft, artifact.Name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(draft))
	}
	return nil
}

// requireSame lets a download be repeated.
func requireSame(root *os.Root, artifact *Artifact, contents io.Reader) error {
	if info, err := root.Lstat(artifact.Name); err != nil || !info.Mode().IsRegular() || info.Size() != artifact.Size {
		return errOtherFile
	}
	file, err := root.Open(artifact.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	present, wanted := sha256.New(), sha256.New()
	if _, err := io.Copy(present, file); err != nil {
		return err
	}
	if _, err := io.Copy(wanted, contents); err != nil {
		return fmt.Errorf("comparing it with the file of that name: %w", err)
	}
	if !bytes.Equal(present.Sum(nil), wanted.Sum(nil)) {
		return errOtherFile
	}
	return nil
}
