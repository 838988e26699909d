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

// partsInMemory bounds the bytes of the large parts that are on their way into a store.
const partsInMemory = 2 * blobs.MaxPart

var errUploading = errors.New("another part of the attempt is being stored")

// uploader is the key in Broker.posting of an attempt that is sending a part.
type uploader protocol.ModelToken

func (b *Broker) part(w http.ResponseWriter, request *http.Request) error {
	return b.receive(w, request, func(run Run, key string, data []byte) error { return run.StorePart(request.Context(), key, data) })
}

// receive reads one part of a live attempt, once there is memory for it. Results do not wait for that memory.
func (b *Broker) receive(w http.ResponseWriter, request *http.Request, store func(run Run, key string, data []byte) error) error {
	ctx, token, size := request.Context(), protocol.Secret(bearer(request)).ModelToken(), request.ContentLength
	run, err := b.find(ctx, token)
	if err != nil {
		return err
	}
	if _, err := run.NeedsResult(ctx, token.Key()); err != nil {
		return err
	}
	if size < 0 || size > blobs.MaxPart {
		return fmt.Errorf("%w: a part must state its length, of at most %d bytes", errMalformed, blobs.MaxPart)
	}
	if _, sending := b.posting.LoadOrStore(uploader(token), nil); sending {
		return errUploading
	}
	defer b.posting.Delete(uploader(token))
	release, err := acquire(ctx, b.parts, size)
	if err != nil {
		return err
	}
	defer release()

	stalled, data := time.AfterFunc(uploadTime, release), make([]byte, size)
	body, done := limitBody(w, request, size)
	_, err = io.ReadFull(body, data)
	done()
	if stalled.Stop(); err != nil {
		return err
	}
	if err := store(run, token.Key(), data); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
