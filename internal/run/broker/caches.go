package broker

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

var cacheKey = regexp.MustCompile(`^[0-9a-f]{64}$`)

// cacheFile reads the path. Only these forms may become a part of a key in the bucket.
func cacheFile(request *http.Request) (key, name string, err error) {
	key, name = request.PathValue("key"), request.PathValue("name")
	if !cacheKey.MatchString(key) || name != protocol.CacheIndex && !blobs.IsPart(v1.Ref(name)) {
		return "", "", fmt.Errorf("%w: it names no file of a cache", errMalformed)
	}
	return key, name, nil
}

func (b *Broker) writeCache(w http.ResponseWriter, request *http.Request) error {
	cache, name, err := cacheFile(request)
	if err != nil {
		return err
	}
	return b.receive(w, request, func(run Run, key string, data []byte) error {
		return run.WriteCache(request.Context(), key, cache, name, data)
	})
}

func (b *Broker) readCache(w http.ResponseWriter, request *http.Request) error {
	cache, name, err := cacheFile(request)
	if err != nil {
		return err
	}
	return b.transfer(request, blobs.MaxPart, func(run Run, key string, release func()) error {
		data, err := run.ReadCache(request.Context(), key, cache, name)
		if err != nil {
			return err
		}
		if data == nil {
			w.WriteHeader(http.StatusNoContent)
			return nil
		}
		defer time.AfterFunc(uploadTime, release).Stop()
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data) //nolint:gosec,nolintlint // It goes to an agent, which asks again if it is cut short.
		return nil
	})
}
