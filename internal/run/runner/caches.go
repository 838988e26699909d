package runner

import (
	"context"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// Caches keeps the files of the caches that a run may share with others.
type Caches interface {
	// Read returns nil if there is no such file.
	Read(ctx context.Context, key, name string) ([]byte, error)
	Write(ctx context.Context, key, name string, data []byte) error
}

const errNoCaches protocol.RefusedError = "the installation has no archive"

// ReadCache gives a live attempt a file of a cache, or nil.
func (r *Runner) ReadCache(ctx context.Context, key, cache, name string) ([]byte, error) {
	if _, err := r.atWork(ctx, key); err != nil {
		return nil, err
	}
	if r.config.Caches == nil {
		return nil, errNoCaches
	}
	data, err := r.config.Caches.Read(ctx, cache, name)
	return data, refusal(err)
}

// WriteCache stores a file of a cache. Only Baton's own step may, since no code of a user's runs beside it.
func (r *Runner) WriteCache(ctx context.Context, key, cache, name string, data []byte) error {
	a, err := r.atWork(ctx, key)
	switch {
	case err != nil:
		return err
	case r.config.Caches == nil:
		return errNoCaches
	case a.task.Step.Kind != program.KindCaches:
		return protocol.RefusedError("a step cannot save a cache")
	}
	if err := a.checkRoom(int64(len(data))); err != nil {
		return err
	}
	a.uploaded.Add(int64(len(data)))
	return refusal(r.config.Caches.Write(ctx, cache, name, data))
}

// refusal keeps an agent from waiting for a store that is down.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	return protocol.RefusedError(err.Error())
}
