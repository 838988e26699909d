// Package s3 runs SeaweedFS, a real S3 server, on the loopback interface.
package s3

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"baton.dev/baton/test/ports"
)

const (
	bucket               = "runs"
	region               = "us-east-1"
	accessKey, secretKey = "baton", "not-a-real-key"
	startTimeout         = 2 * time.Minute
)

// Program is SeaweedFS's, or empty if it is not installed.
var Program = os.Getenv("WEED")

// Env is what an operator needs to use the server. It keeps the SDK from looking for credentials elsewhere.
var Env = map[string]string{"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_EC2_METADATA_DISABLED": "true"}

// Server has one bucket.
type Server struct {
	// Endpoint is its URL.
	Endpoint string
	process  *exec.Cmd
}

// Start returns once the bucket can be written. The server keeps its files in dir.
func Start(ctx context.Context, dir string) (*Server, error) {
	identities := fmt.Sprintf(`{"identities": [{"name": "baton", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, accessKey, secretKey)
	free, err := ports.Free(ctx, 8)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600)); err != nil {
		return nil, err
	}
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, free[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, free[2*i+1]))
	}
	s := &Server{Endpoint: fmt.Sprint("http://127.0.0.1:", free[0]), process: exec.CommandContext(ctx, Program, args...)}
	s.process.Dir = dir
	if err := s.process.Start(); err != nil {
		return nil, fmt.Errorf("starting SeaweedFS, which WEED names: %w", err)
	}
	var last error
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		_, _ = newClient(s.Endpoint).CreateBucket(ctx, &awss3.CreateBucketInput{Bucket: new(bucket)}) // The write below tells.
		last = s.writeSeveral(ctx)
		return last == nil, nil
	})
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("SeaweedFS did not start: %w", last)
	}
	return s, nil
}

// writeSeveral writes at once, since a new server takes one write some seconds before it takes several.
func (s *Server) writeSeveral(ctx context.Context) error {
	var group errgroup.Group
	for i := range 8 {
		group.Go(func() error { return Open(ctx, s.Endpoint, "ready").WriteAll(ctx, fmt.Sprint(i), []byte("ready"), nil) })
	}
	return group.Wait()
}

// Stop ends the server.
func (s *Server) Stop() {
	_ = s.process.Process.Kill() // It may have ended already.
	_ = s.process.Wait()
}

// Open gives a folder of the bucket. The endpoint may be that of a proxy. No request is tried twice.
func Open(ctx context.Context, endpoint, folder string) *blob.Bucket {
	opened, _ := s3blob.OpenBucket(ctx, newClient(endpoint), bucket, nil) // It checks only that it has a client and a name.
	return blob.PrefixedBucket(opened, folder+"/")
}

// URL is the archive.url of such a folder.
func URL(endpoint, folder string) string {
	return fmt.Sprintf("s3://%s/%s?region=%s&endpoint=%s&use_path_style=true", bucket, folder, region, endpoint)
}

func newClient(endpoint string) *awss3.Client {
	return awss3.New(awss3.Options{
		Region: region, BaseEndpoint: &endpoint, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}, nil
		}),
	})
}
