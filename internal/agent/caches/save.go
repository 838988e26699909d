package caches

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

// Save stores the folder, unless there is no need to. It returns what a person should know of that.
func (c Cache) Save(ctx context.Context) string {
	switch size, err := c.save(ctx); {
	case err != nil:
		return fmt.Sprintf("the cache %s was not saved: %v", c.Dir, err)
	case size > 0:
		return fmt.Sprintf("the cache %s was saved (%s)", c.Dir, describeSize(size))
	}
	return ""
}

func (c Cache) save(ctx context.Context) (size int64, err error) {
	s, unlock, err := c.lock(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	if !s.Save || s.For != c.declaration() || c.isEmpty() {
		return 0, nil
	}
	if err := c.checkSearched(ctx); err != nil {
		return 0, err
	}
	if s.Key == "" {
		if s.Key, err = c.fullKey(ctx); err != nil {
			return 0, fmt.Errorf("reading its keyFiles: %w", err)
		} else if s.Key == "" {
			return 0, errors.New("no file matches its keyFiles")
		}
	}
	if size, err = c.upload(ctx, s.Key); err != nil {
		return 0, err
	}
	s.Save = false
	return size, c.store(s)
}

func (c Cache) upload(ctx context.Context, key string) (size int64, err error) {
	blob := blobs.NewWriter(func(part []byte) error { return c.Store.WriteCache(ctx, key, string(blobs.RefOf(part)), part) })
	if err := pack(blob, c.Dir, c.Workspace.Secrets); err != nil {
		return 0, err
	}
	if err := blob.Flush(); err != nil {
		return 0, err
	}
	index, err := json.Marshal(blob.Blob())
	if err != nil {
		return 0, err
	}
	return blob.Offset(), c.Store.WriteCache(ctx, key, protocol.CacheIndex, index)
}
