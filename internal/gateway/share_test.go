package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

func TestStalledUploadsTakeOnlyTheirAttemptsShare(t *testing.T) {
	r := newRig(t, chat, hanging(make(chan struct{})))
	var stalled sync.WaitGroup
	defer stalled.Wait()
	for range 2 {
		body, upload := io.Pipe()
		defer upload.Close()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, chat, body)
		request.Header.Set("Authorization", "Bearer "+token)
		stalled.Go(func() { r.gateway.ServeHTTP(httptest.NewRecorder(), request) })
		// The write returns once the gateway is reading.
		if _, err := upload.Write([]byte("{")); err != nil {
			t.Fatal(err)
		}
	}
	r.post(chat, ask(chat)).expect(t, http.StatusTooManyRequests, "too many calls")
}
