package archive

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"gocloud.dev/blob"
)

const cachesFolder = "/caches/"

// Caches is the folder of the caches that some runs share.
type Caches struct {
	archive          *Archive
	namespace, scope string
}

// Caches gives those of the runs of one namespace, workflow and repository.
func (a *Archive) Caches(namespace, workflow, repository string) Caches {
	return Caches{a, namespace, workflow + "\x00" + repository}
}

// file is not that of an earlier namespace of the same name.
func (c Caches) file(ctx context.Context, key, name string) (string, error) {
	since, err := c.archive.since(ctx, c.namespace)
	scope := sha256.Sum256(fmt.Append(nil, c.scope, "\x00", since.Unix()))
	return fmt.Sprintf("%s%s%x/%s/%s", c.namespace, cachesFolder, scope, key, name), err
}

// Read returns nil if there is no such file.
func (c Caches) Read(ctx context.Context, key, name string) (data []byte, err error) {
	file, err := c.file(ctx, key, name)
	if err != nil {
		return nil, err
	}
	err = c.archive.forStep(ctx, func(ctx context.Context) error {
		data, err = c.archive.read(ctx, file)
		return ignoreNotFound(err)
	})
	return data, err
}

// Write replaces a file even with the same, so that its retention begins anew.
func (c Caches) Write(ctx context.Context, key, name string, data []byte) error {
	file, err := c.file(ctx, key, name)
	if err != nil {
		return err
	}
	return c.archive.forStep(ctx, func(ctx context.Context) error {
		return c.archive.write(ctx, file, Bytes(data), false)
	})
}

// pruneCaches goes by each file's own age. A run that finds a part missing saves the cache anew.
func (a *Archive) pruneCaches(ctx context.Context, namespace string, before time.Time) error {
	return a.removeWhere(ctx, namespace+cachesFolder, func(object *blob.ListObject) bool { return object.ModTime.Before(before) })
}
