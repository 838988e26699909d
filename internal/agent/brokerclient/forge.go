package brokerclient

import (
	"context"
	"encoding/json"

	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
)

// OpenPullRequest is that of a forge.Client, on the run's Forge.
func (c *Client) OpenPullRequest(ctx context.Context, request forge.PullRequest) (forge.Posted, error) {
	return c.postToForge(ctx, protocol.PullRequestPath, request)
}

// PutComment is that of a forge.Client, on the run's Forge.
func (c *Client) PutComment(ctx context.Context, comment forge.Comment) (forge.Posted, error) {
	return c.postToForge(ctx, protocol.CommentPath, comment)
}

func (c *Client) postToForge(ctx context.Context, path string, request any) (posted forge.Posted, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return posted, err
	}
	reply, err := c.post(ctx, path, string(c.secret), body)
	if err != nil {
		return posted, err
	}
	return posted, json.Unmarshal(reply, &posted)
}
