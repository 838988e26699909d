package broker

import (
	"fmt"
	"net/http"
	"strconv"

	"baton.dev/baton/internal/protocol"
)

func (b *Broker) transcript(w http.ResponseWriter, request *http.Request) error {
	part, err := partNumber(request)
	if err != nil {
		return err
	}
	return b.receive(w, request, func(run Run, key string, data []byte) error {
		return run.StoreTranscript(request.Context(), key, part, data)
	})
}

func (b *Broker) draft(w http.ResponseWriter, request *http.Request) error {
	parts, err := partNumber(request)
	if err != nil {
		return err
	}
	if request.ContentLength > protocol.MaxTranscriptRest {
		return fmt.Errorf("%w: a draft has at most %d bytes", errMalformed, protocol.MaxTranscriptRest)
	}
	return b.receive(w, request, func(run Run, key string, data []byte) error {
		return run.DraftTranscript(request.Context(), key, parts, data)
	})
}

func partNumber(request *http.Request) (int32, error) {
	number, err := strconv.ParseInt(request.PathValue("number"), 10, 32)
	if err != nil || number < 0 || number > protocol.MaxTranscriptParts {
		return 0, fmt.Errorf("%w: a transcript has at most %d parts", errMalformed, protocol.MaxTranscriptParts)
	}
	return int32(number), nil
}
