package brokerclient

import (
	"context"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

// NewBlob returns a writer whose parts are stored with the run. The result must name the Blob, in a
// field that Result.Blobs lists. A write fails with a Refusal if there is no room.
func (c *Client) NewBlob(ctx context.Context) *blobs.Writer {
	return blobs.NewWriter(func(part []byte) error { return c.upload(ctx, protocol.PartPath, part) })
}

// upload waits for its turn, since the broker takes one part of an attempt at a time.
func (c *Client) upload(ctx context.Context, path string, data []byte) error {
	c.uploading.Lock()
	defer c.uploading.Unlock()
	// The transport may still be reading a body after an early answer, while the writer reuses its buffer.
	_, err := c.post(ctx, path, string(c.secret), append([]byte(nil), data...))
	return err
}
