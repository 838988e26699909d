package runner

import (
	"context"
	"errors"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
	"baton.dev/baton/internal/run/records"
)

// Parts keeps the parts of a run's blobs, which its clients read like records.
type Parts interface {
	// Put may be repeated. After an error that wraps ErrUseRecords, the part is stored as a record.
	Put(ctx context.Context, ref v1.Ref, data []byte) error
}

// ErrUseRecords is wrapped by an error that says why Parts takes nothing at present.
var ErrUseRecords = fmt.Errorf("an attempt may keep only %d MiB of files", protocol.MaxPartsInRecords>>20)

type noParts struct{}

func (noParts) Put(context.Context, v1.Ref, []byte) error {
	return fmt.Errorf("%w on a cluster without an archive", ErrUseRecords)
}

// StorePart stores a part of a live attempt's blob. It returns a protocol.RefusedError if there is no room.
func (r *Runner) StorePart(ctx context.Context, key string, data []byte) error {
	a, err := r.atWork(ctx, key)
	if err != nil {
		return err
	}
	defer r.attempts.noteTransfer(a)
	if len(data) == 0 {
		return nil
	}
	ref, size := blobs.RefOf(data), int64(len(data))
	if err := a.checkRoom(size); err != nil {
		return err
	}
	err = r.config.Parts.Put(ctx, ref, data)
	if errors.Is(err, ErrUseRecords) && a.inRecords.Load()+size <= protocol.MaxPartsInRecords {
		if err := records.PutOnce(ctx, r.config.Store, ref, data); err != nil {
			return err
		}
		a.inRecords.Add(size)
	} else if err != nil {
		return refusal(err)
	}
	a.uploaded.Add(size)
	return nil
}

func (a *attempt) checkRoom(size int64) error {
	if a.uploaded.Load()+size > protocol.MaxUpload {
		return protocol.RefusedError(fmt.Sprintf("an attempt may keep only %d GiB of files", protocol.MaxUpload>>30))
	}
	return nil
}

// atWork returns the attempt with a key, or ErrNoWork if that has ended.
func (r *Runner) atWork(ctx context.Context, key string) (*attempt, error) {
	if err := r.await(ctx, r.opened); err != nil {
		return nil, err
	}
	a, ended := r.attempts.find(key)
	if a == nil || ended {
		return nil, ErrNoWork
	}
	return a, nil
}

// noteTransfer keeps an attempt from being overdue while it sends the files of work that ended in time.
func (s *attempts) noteTransfer(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.reachableSince = s.clock.Now()
}
