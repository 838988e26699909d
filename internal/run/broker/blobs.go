package broker

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

// partsInMemory bounds the bytes of the large parts that are on their way to or from a store.
const partsInMemory = 2 * blobs.MaxPart

var errMoving = errors.New("another part of the attempt is on its way")

// mover is the key in Broker.posting of an attempt that has a part on its way.
type mover protocol.ModelToken

func (b *Broker) part(w http.ResponseWriter, request *http.Request) error {
	return b.receive(w, request, func(run Run, key string, data []byte) error { return run.StorePart(request.Context(), key, data) })
}

// receive reads a part, and stores it.
func (b *Broker) receive(w http.ResponseWriter, request *http.Request, store func(run Run, key string, data []byte) error) error {
	size := request.ContentLength
	if size < 0 || size > blobs.MaxPart {
		return fmt.Errorf("%w: a part must state its length, of at most %d bytes", errMalformed, blobs.MaxPart)
	}
	return b.transfer(request, size, func(run Run, key string, release func()) error {
		stalled, data := time.AfterFunc(uploadTime, release), make([]byte, size)
		body, done := limitBody(w, request, size)
		_, err := io.ReadFull(body, data)
		done()
		if stalled.Stop(); err == nil {
			err = store(run, key, data)
		}
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	})
}

// transfer lets a live attempt move one part at a time, once there is memory for it. Results do not
// wait for that memory. With release, an agent that stalls keeps no other waiting.
func (b *Broker) transfer(request *http.Request, size int64, move func(run Run, key string, release func()) error) error {
	ctx, token := request.Context(), protocol.Secret(bearer(request)).ModelToken()
	run, err := b.find(ctx, token)
	if err != nil {
		return err
	}
	if _, err := run.NeedsResult(ctx, token.Key()); err != nil {
		return err
	}
	if _, moving := b.posting.LoadOrStore(mover(token), nil); moving {
		return errMoving
	}
	defer b.posting.Delete(mover(token))
	release, err := acquire(ctx, b.parts, size)
	if err != nil {
		return err
	}
	defer release()
	return move(run, token.Key(), release)
}
