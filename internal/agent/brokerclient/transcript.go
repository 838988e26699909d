package brokerclient

import (
	"context"
	"fmt"

	"baton.dev/baton/internal/protocol"
)

// StoreTranscript returns once a part is stored, or with a protocol.RefusedError if there is no room for it.
func (c *Client) StoreTranscript(ctx context.Context, part int32, packed []byte) error {
	_, err := c.transfer(ctx, fmt.Sprint(protocol.TranscriptPath, part), packed)
	return err
}

// DraftTranscript gives the broker the entries that follow the stored parts.
func (c *Client) DraftTranscript(ctx context.Context, parts int32, packed []byte) error {
	_, err := c.transfer(ctx, fmt.Sprint(protocol.DraftPath, parts), packed)
	return err
}
