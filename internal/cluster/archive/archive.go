// Package archive keeps ended runs in a bucket. The keys of a namespace are:
//
//	NAMESPACE/runs/NAME/UID/run.json      the run and its Decisions, written once its records are whole
//	NAMESPACE/runs/NAME/UID/records/REF   a record, or a part of a blob
//	NAMESPACE/begun/NAME/UID              empty; the folder got parts while the run was under way
//	NAMESPACE/caches/SCOPE/KEY/FILE       a part or the index of a cache; SCOPE is a hash of workflow, repository and the namespace's start
//	NAMESPACE/names/NAME/TIME_UID_NAME    empty; finds the latest run of a name
//	NAMESPACE/index/TIME_UID_NAME         the run's summary; empty until the copy is whole
//
// TIME is the run's end, written so that later ones sort first. All that is in a run's folder is
// pruned with the run, so further files of a run belong there.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/aws/smithy-go"
	"github.com/go-logr/logr"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// concurrentRequests hides the bucket's latency.
	concurrentRequests = 8
	// largeWrites is how many files of more than smallFile bytes are written at once. The S3 library
	// holds up to 16 MiB of each in memory.
	largeWrites, smallFile = 2, 1 << 20
	keptSummaries, keptFor = 1000, 10 * time.Minute
)

// The errors that callers act on.
var (
	ErrNotFound = errors.New("it is not in the archive")
	ErrExists   = errors.New("it is in the archive already")
	// ErrUnavailable stands for all that can go wrong with the bucket.
	ErrUnavailable = errors.New("the archive's bucket is unavailable")
)

// Archive is a bucket of runs.
type Archive struct {
	// Cluster tells a namespace's runs from those of an earlier one of its name. Without it, all are found.
	Cluster client.Reader

	bucket *blob.Bucket
	log    logr.Logger
	large  *semaphore.Weighted
	// summaries has those that were listed last, since an open page asks for them every few seconds.
	summaries *cache.LRUExpireCache
	// ends has the entries of the deleted runs that were read last, since each record is a request of its own.
	ends *cache.LRUExpireCache
	// hung is when a step last waited for the bucket in vain.
	hung atomic.Pointer[time.Time]
}

// New makes an Archive. It makes no request.
func New(bucket *blob.Bucket, log logr.Logger) *Archive {
	return &Archive{
		bucket: bucket, log: log, large: semaphore.NewWeighted(largeWrites),
		summaries: cache.NewLRUExpireCache(keptSummaries), ends: cache.NewLRUExpireCache(keptSummaries),
	}
}

// query matches the part of an address that may hold a signature.
var query = regexp.MustCompile(`\?[^\s"]+`)

// explain logs a failure of the bucket, and returns an error that a tenant may see.
func (a *Archive) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case codeOf(err) == gcerrors.FailedPrecondition:
		return ErrExists
	}
	a.log.Error(errors.New(query.ReplaceAllString(err.Error(), "")), "A request to the bucket failed")
	return fmt.Errorf("%w; the operator's log has the cause", ErrUnavailable)
}

// explainLookup is explain for a request about a key that may be missing.
func (a *Archive) explainLookup(err error) error {
	if codeOf(err) == gcerrors.NotFound {
		return ErrNotFound
	}
	return a.explain(err)
}

// codeOf keeps an outage from passing for a lost record, which a resume would pay for again. The S3
// driver reports NotFound for any failure whose text has "301" in it, and Azure's for one of DNS.
func codeOf(err error) gcerrors.ErrorCode {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return cmp.Or(s3Codes[refusal.ErrorCode()], gcerrors.Unknown)
	}
	if errors.As(err, new(*smithy.OperationError)) || errors.As(err, new(*net.DNSError)) {
		return gcerrors.Unknown
	}
	return gcerrors.Code(err)
}

var s3Codes = map[string]gcerrors.ErrorCode{
	"NoSuchKey": gcerrors.NotFound, "NotFound": gcerrors.NotFound, "PreconditionFailed": gcerrors.FailedPrecondition,
}
