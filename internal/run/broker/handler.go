package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
)

const (
	// longPoll ends a request before a proxy or a connection tracker would.
	longPoll = 50 * time.Second
	// bodyTime bounds how long a request's body may take to arrive.
	bodyTime       = 2 * time.Minute
	maxWorkRequest = 4 << 10
	// smallResult is the size up to which a result never waits behind larger ones.
	smallResult = 256 << 10
	// uploadTime is how long a large result that has not arrived yet may keep others waiting.
	uploadTime = 5 * time.Second
)

var (
	errMalformed = errors.New("the request is malformed")
	errPosting   = errors.New("the attempt's result is being posted already")
)

// Handler serves the agent protocol, with the given gateway below protocol.GatewayPath. Unless it is
// nil, forges serves protocol.ForgePath.
func (b *Broker) Handler(gateway, forges http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+protocol.WorkPath, b.serve(b.work))
	mux.Handle("POST "+protocol.MergePath, b.serve(b.merge))
	mux.Handle("POST "+protocol.PartPath, b.serve(b.part))
	mux.Handle("POST "+protocol.ReadCachePath+"{key}/{name}", b.serve(b.readCache))
	mux.Handle("POST "+protocol.WriteCachePath+"{key}/{name}", b.serve(b.writeCache))
	mux.Handle("POST "+protocol.TranscriptPath+"{number}", b.serve(b.transcript))
	mux.Handle("POST "+protocol.DraftPath+"{number}", b.serve(b.draft))
	mux.Handle("POST "+protocol.ResultPath, b.serve(b.result))
	mux.Handle(protocol.GatewayPath+"/", http.StripPrefix(protocol.GatewayPath, gateway))
	if forges != nil {
		mux.Handle(protocol.ForgePath, forges)
	}
	return mux
}

func (b *Broker) work(w http.ResponseWriter, request *http.Request) error {
	var body protocol.WorkRequest
	if err := decode(w, request, maxWorkRequest, &body); err != nil {
		return err
	}
	if body.Version > protocol.Version {
		return fmt.Errorf("%w: the agent speaks version %d, and the operator only %d", errMalformed, body.Version, protocol.Version)
	}
	token := body.Secret.ModelToken()
	run, err := b.find(request.Context(), token)
	if err != nil {
		return err
	}
	worker, err := b.config.Identify(request.Context(), bearer(request))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(request.Context(), longPoll)
	defer cancel()
	assignment, err := run.RequestWork(ctx, worker, token.Key())
	if errors.Is(err, context.DeadlineExceeded) {
		w.WriteHeader(http.StatusNoContent)
		return nil
	} else if err != nil {
		return err
	}
	assignment.CABundle = b.config.CABundle
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(assignment)
}

func (b *Broker) merge(w http.ResponseWriter, request *http.Request) error {
	token := protocol.Secret(bearer(request)).ModelToken()
	run, err := b.find(request.Context(), token)
	if err != nil {
		return err
	}
	// Only a live attempt gets a buffer.
	if _, err := run.NeedsResult(request.Context(), token.Key()); err != nil {
		return err
	}
	if _, posting := b.posting.LoadOrStore(token, nil); posting {
		return errPosting
	}
	defer b.posting.Delete(token)
	var result *protocol.Result
	if request.ContentLength != 0 {
		received, release, err := b.receiveResult(w, request)
		if err != nil {
			return err
		}
		defer release()
		result = &received
	}
	ctx, cancel := context.WithTimeout(request.Context(), longPoll)
	defer cancel()
	if err := run.AllowMerge(ctx, token.Key(), result); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (b *Broker) result(w http.ResponseWriter, request *http.Request) error {
	ctx, token := request.Context(), protocol.Secret(bearer(request)).ModelToken()
	run, err := b.find(ctx, token)
	if err != nil {
		return err
	}
	needed, err := run.NeedsResult(ctx, token.Key())
	if err != nil {
		return err
	}
	if _, posting := b.posting.LoadOrStore(token, nil); posting {
		return errPosting
	}
	defer b.posting.Delete(token)
	var result protocol.Result
	if needed {
		var release func()
		if result, release, err = b.receiveResult(w, request); err != nil {
			return err
		}
		defer release()
	} else {
		// A result that is posted again takes no buffer, or one that cannot be stored would hold up other runs.
		body, done := limitBody(w, request, protocol.MaxResult)
		_, _ = io.Copy(io.Discard, body)
		done()
	}
	// After a timeout the runner keeps the result, and the agent posts it again.
	ctx, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	if err := run.Finish(ctx, token.Key(), result); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// receiveResult reads a result once there is memory for it. Unless it fails, the caller releases that.
func (b *Broker) receiveResult(w http.ResponseWriter, request *http.Request) (result protocol.Result, release func(), err error) {
	if release, err = b.acquireBuffer(request.Context(), request.ContentLength); err != nil {
		return result, nil, err
	}
	stalled := time.AfterFunc(uploadTime, release)
	defer stalled.Stop()
	if result, err = readResult(w, request); err != nil {
		release()
	}
	return result, release, err
}

// readResult replaces a result that is too large with a failure that says so.
func readResult(w http.ResponseWriter, request *http.Request) (result protocol.Result, err error) {
	err = decode(w, request, protocol.MaxResult, &result)
	if isTooLarge(err) || (err == nil && max(len(result.Output), len(result.Patch)) > protocol.MaxOutput) {
		message := fmt.Sprintf("the result is larger than the limit of %d MiB for an output", protocol.MaxOutput>>20)
		return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonLimitExceeded, Message: message}}, nil
	}
	return result, err
}

// acquireBuffer waits until a result of the given size may be read.
func (b *Broker) acquireBuffer(ctx context.Context, size int64) (release func(), err error) {
	if size < 0 || size > bufferSize {
		size = bufferSize
	}
	return acquire(ctx, b.buffer, size)
}

// acquire waits for memory, unless little is needed. release may be called twice.
func acquire(ctx context.Context, memory *semaphore.Weighted, size int64) (release func(), err error) {
	if size <= smallResult {
		return func() {}, nil
	}
	return sync.OnceFunc(func() { memory.Release(size) }), memory.Acquire(ctx, size)
}

// serve turns errors into the statuses that the protocol gives a meaning.
func (b *Broker) serve(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		err := handle(w, request)
		status := http.StatusServiceUnavailable
		switch {
		case err == nil:
			return
		case errors.Is(err, runner.ErrNoWork):
			status = http.StatusGone
		case errors.Is(err, ErrUnidentified):
			status = http.StatusUnauthorized
		case errors.Is(err, errMalformed):
			status = http.StatusBadRequest
		case errors.As(err, new(protocol.RefusedError)):
			status = http.StatusConflict
		}
		b.config.Log.V(1).Info("Refused an agent's request", "path", request.URL.Path, "status", status, "cause", err.Error())
		http.Error(w, err.Error(), status)
	}
}

// decode reads a body. One that is cut short is a temporary failure, and worth sending again.
func decode(w http.ResponseWriter, request *http.Request, limit int64, into any) error {
	limited, done := limitBody(w, request, limit)
	defer done()
	body, err := io.ReadAll(limited)
	if err != nil && !isTooLarge(err) {
		return err
	}
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

// limitBody bounds the size of a body, and until done is called the time to read it.
func limitBody(w http.ResponseWriter, request *http.Request, limit int64) (body io.Reader, done func()) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTime))
	return http.MaxBytesReader(w, request.Body, limit), func() { _ = control.SetReadDeadline(time.Time{}) }
}

func isTooLarge(err error) bool {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return tooLarge
}

func bearer(request *http.Request) string {
	return strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
}
