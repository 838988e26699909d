package checkout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// askTimeout bounds the question to a remote, without whose answer the tracking refs decide.
const askTimeout = 20 * time.Second

// Unpushed lists the commits of HEAD that none of the addresses has, each as its short id and subject.
// It goes by the tracking refs of the remotes with those addresses. Only if they leave any commit does
// it ask the first address, as for a checkout that has no such refs.
func (c *Checkout) Unpushed(ctx context.Context, addresses []string) ([]string, error) {
	if c.repo == nil || c.Head(ctx) == "" {
		return nil, nil
	}
	known, err := c.trackingRefs(ctx, addresses)
	if err != nil {
		return nil, err
	}
	commits, err := c.commitsBeyond(ctx, known)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	return c.commitsBeyond(ctx, slices.Concat(known, c.remoteTips(ctx, addresses[0])))
}

// trackingRefs returns the commits of those refs.
func (c *Checkout) trackingRefs(ctx context.Context, addresses []string) ([]string, error) {
	config, err := settings(ctx, c.git)
	if err != nil {
		return nil, err
	}
	var patterns []string
	for key, urls := range config {
		name, ofRemote := strings.CutPrefix(key, "remote.")
		name, isURL := strings.CutSuffix(name, ".url")
		matches := func(address string) bool { return hostAndPath(address) == hostAndPath(urls[0]) }
		if ofRemote && isURL && slices.ContainsFunc(addresses, matches) {
			patterns = append(patterns, "refs/remotes/"+name+"/")
		}
	}
	if len(patterns) == 0 {
		return nil, nil
	}
	commits, err := c.git.Line(ctx, append([]string{"for-each-ref", "--format=%(objectname)"}, patterns...)...)
	return strings.Fields(commits), err
}

// hostAndPath is the same for git@host:a/b.git and https://host/a/b.
func hostAndPath(address string) string {
	_, rest, hasScheme := strings.Cut(address, "://")
	if !hasScheme {
		rest = strings.Replace(address, ":", "/", 1)
	}
	host, path, _ := strings.Cut(rest, "/")
	host = host[strings.LastIndex(host, "@")+1:]
	return strings.ToLower(host) + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

func (c *Checkout) remoteTips(ctx context.Context, address string) (commits []string) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	listing, _ := c.git.Line(ctx, "ls-remote", "--", address) // A remote that does not answer has nothing to add.
	for line := range strings.Lines(listing) {
		commit, _, _ := strings.Cut(line, "\t")
		commits = append(commits, commit)
	}
	return commits
}

func (c *Checkout) commitsBeyond(ctx context.Context, known []string) ([]string, error) {
	var excluded strings.Builder
	for _, commit := range known {
		excluded.WriteString("^" + commit + "\n")
	}
	out, err := c.git.Feed(ctx, excluded.String(),
		"log", "--no-show-signature", "--format=%h %s", "--ignore-missing", "--stdin", "HEAD", "--")
	if err != nil {
		return nil, fmt.Errorf("looking for commits that the remote lacks: %w", err)
	}
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), nil
}
