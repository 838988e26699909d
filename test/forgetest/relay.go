package forgetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// Delivery is a hook as a forge sent it, with Baton's answer if it was passed on.
type Delivery struct {
	Header http.Header
	Body   []byte
	Answer Answer
}

// Answer is what Baton says to a hook. Its status is zero if it said nothing.
type Answer struct {
	Status           int
	Outcome, Message string
	Runs             []string
}

// Post sends the delivery to an address.
func (d Delivery) Post(ctx context.Context, client *http.Client, url string) Answer {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.Body))
	if err != nil {
		return Answer{Message: err.Error()}
	}
	request.Header = d.Header.Clone()
	response, err := client.Do(request)
	if err != nil {
		return Answer{Message: err.Error()}
	}
	defer response.Body.Close()
	answer := Answer{Status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return Answer{Message: fmt.Sprintf("%s: %v", response.Status, err)}
	}
	return answer
}

// Relay stands where an ingress would. It keeps each delivery, so that a test can see what came of
// it, and repeat it.
type Relay struct {
	// URL is on loopback.
	URL string

	mu         sync.Mutex
	deliveries []Delivery
}

// NewRelay starts one that gives each delivery to pass, until the test ends.
func NewRelay(t T, pass func(Delivery) Answer) *Relay {
	r := &Relay{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		delivery := Delivery{Header: request.Header, Body: body}
		delivery.Answer = pass(delivery)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.deliveries = append(r.deliveries, delivery)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// With lists the deliveries whose body has a text, in the order in which they were answered.
func (r *Relay) With(text string) []Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.deliveries), func(d Delivery) bool { return !bytes.Contains(d.Body, []byte(text)) })
}
