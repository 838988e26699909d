package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // These three register their schemes.
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"

	"baton.dev/baton/cmd/manager/app"
)

func (s *settings) bindArchiveFlags(flags *flag.FlagSet) {
	flags.StringVar(&s.archiveURL, "archive-url", "", "The bucket for ended runs: s3://NAME, gs://NAME or azblob://NAME. If it is empty, there is none.")
	flags.StringVar(&s.archiveAddress, "archive-bind-address", ":8444", "Where the archive is served to the API server.")
	flags.DurationVar(&s.Archive.Retention, "archive-retention", 0, "How long the archive keeps a run after its end. 0 is for ever.")
	flags.DurationVar(&s.Archive.DeletionWait, "archive-deletion-wait", time.Hour, "How long the deletion of a run waits for its copy. With 0, runs get no finalizer.")
	flags.BoolVar(&s.releaseRuns, "release-runs", false, "Take away the operator's rights, take Baton's finalizers off all runs, and exit. It is for an uninstall.")
}

// openArchive does not ask the bucket, so that the operator starts while that is down.
func (s *settings) openArchive(ctx context.Context) (options app.ArchiveOptions, err error) {
	options = s.Archive
	if s.archiveURL == "" {
		return options, nil
	}
	if options.Retention < 0 || options.DeletionWait < 0 {
		return options, errors.New("--archive-retention and --archive-deletion-wait must not be negative")
	}
	address, err := url.Parse(s.archiveURL)
	if err != nil || address.Host == "" {
		return options, errors.New("--archive-url must be s3://NAME, gs://NAME or azblob://NAME")
	}
	// A driver keeps its context to renew its credentials, which it needs until the process ends.
	if options.Bucket, err = blob.OpenBucket(context.WithoutCancel(ctx), s.archiveURL); err != nil {
		return options, fmt.Errorf("--archive-url: %w", err)
	}
	// The drivers ignore a path.
	if folder := strings.Trim(address.Path, "/"); folder != "" {
		options.Bucket = blob.PrefixedBucket(options.Bucket, folder+"/")
	}
	options.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.archiveAddress)
	return options, err
}
