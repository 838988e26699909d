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
	archive *Archive
	folder  string
}

// Caches gives those of the runs of one namespace, workflow and repository.
func (a *Archive) Caches(namespace, workflow, repository string) Caches {
	return Caches{a, fmt.Sprintf("%s%s%x/", namespace, cachesFolder, sha256.Sum256([]byte(workflow+"\x00"+repository)))}
}

// Read returns nil if there is no such file.
func (c Caches) Read(ctx context.Context, key, name string) (data []byte, err error) {
	err = c.archive.forStep(ctx, func(ctx context.Context) error {
		data, err = c.archive.read(ctx, c.folder+key+"/"+name)
		return ignoreNotFound(err)
	})
	return data, err
}

// Write replaces a file even with the same, so that its retention begins anew.
func (c Caches) Write(ctx context.Context, key, name string, data []byte) error {
	return c.archive.forStep(ctx, func(ctx context.Context) error {
		return c.archive.write(ctx, c.folder+key+"/"+name, Bytes(data), false)
	})
}

// pruneCaches goes by each file's own age. A run that finds a part missing saves the cache anew.
func (a *Archive) pruneCaches(ctx context.Context, namespace string, before time.Time) error {
	return a.removeWhere(ctx, namespace+cachesFolder, func(object *blob.ListObject) bool { return object.ModTime.Before(before) })
}
