package brokerclient

import (
	"bytes"
	"context"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

// NewBlob returns a writer whose parts are stored with the run. The result must name the Blob, in a
// field that Result.Blobs lists. A write fails with a RefusedError if there is no room.
func (c *Client) NewBlob(ctx context.Context) *blobs.Writer {
	return blobs.NewWriter(func(part []byte) error {
		_, err := c.transfer(ctx, protocol.PartPath, part)
		return err
	})
}

// Announce says that parts may follow, which keeps the attempt from being overdue. It fails if they are not wanted.
func (c *Client) Announce(ctx context.Context) error {
	_, err := c.transfer(ctx, protocol.PartPath, nil)
	return err
}

// ReadCache returns a file of a cache, which is empty if there is none.
func (c *Client) ReadCache(ctx context.Context, key, name string) ([]byte, error) {
	return c.transfer(ctx, protocol.ReadCachePath+key+"/"+name, nil)
}

// WriteCache stores a file of a cache.
func (c *Client) WriteCache(ctx context.Context, key, name string, data []byte) error {
	_, err := c.transfer(ctx, protocol.WriteCachePath+key+"/"+name, data)
	return err
}

// transfer waits for its turn, since the broker moves one part of an attempt at a time.
func (c *Client) transfer(ctx context.Context, path string, data []byte) ([]byte, error) {
	c.transferring.Lock()
	defer c.transferring.Unlock()
	// After an early answer the transport may still be reading the body, whose buffer the caller uses again.
	return c.post(ctx, path, string(c.secret), bytes.Clone(data))
}
