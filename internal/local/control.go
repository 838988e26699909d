package local

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
)

// controlPath is where a driver streams its feed (GET) and takes a request (POST).
const controlPath = "/control"

var errNoDriver = errors.New("no process is running the run")

// endpoint is how to reach a driver. It is kept in the driver's lock file, which only the run's owner
// can read, and means something only while the lock is held.
type endpoint struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// controlRequest asks a driver for one thing. Exactly one field is set, or Discard with Cancel.
type controlRequest struct {
	Decision *v1.DecisionSpec `json:"decision,omitempty"`
	Suspend  *bool            `json:"suspend,omitempty"`
	Cancel   bool             `json:"cancel,omitempty"`
	// Discard leaves out the finally steps.
	Discard bool `json:"discard,omitempty"`
}

func (d *driver) serveControl(w http.ResponseWriter, req *http.Request) {
	switch {
	case subtle.ConstantTimeCompare([]byte(req.Header.Get("Authorization")), []byte("Bearer "+d.endpoint.Token)) != 1:
		http.Error(w, "the token is not this run's", http.StatusUnauthorized)
	case req.Method == http.MethodGet:
		d.serveFeed(w, req)
	default:
		var refusal *engine.Refusal
		if err := d.handleRequest(req); errors.As(err, &refusal) {
			http.Error(w, refusal.Why, http.StatusConflict)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

func (d *driver) handleRequest(req *http.Request) error {
	var request controlRequest
	switch err := json.NewDecoder(req.Body).Decode(&request); {
	case err != nil:
		return err
	case request.Decision != nil:
		return d.runner.Decide(req.Context(), *request.Decision)
	case request.Suspend != nil:
		d.runner.Suspend(*request.Suspend)
	case request.Discard:
		d.runner.Discard()
	case request.Cancel:
		d.runner.Cancel()
	}
	return nil
}

// serveFeed streams updates until the driver has stopped and released the run.
func (d *driver) serveFeed(w http.ResponseWriter, req *http.Request) {
	encoder := json.NewEncoder(w)
	for at := (cursor{}); ; {
		updates, more := d.feed.read(&at)
		for _, update := range updates {
			if encoder.Encode(update) != nil {
				return
			}
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-more:
		case <-d.done:
			return
		case <-req.Context().Done():
			return
		}
	}
}

func (r *Run) driven() (bool, error) { return isPathLocked(r.path(driverFile)) }

// call makes a request of the run's driver, and returns the body of a good reply.
func (r *Run) call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	if driven, err := r.driven(); err != nil {
		return nil, err
	} else if !driven {
		return nil, errNoDriver
	}
	var to endpoint
	if err := readJSON(r.path(driverFile), &to); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, to.URL+controlPath, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+to.Token)
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		if driven, _ := r.driven(); !driven && ctx.Err() == nil {
			return nil, errNoDriver
		}
		return nil, fmt.Errorf("reaching the process that runs %s: %w", r.name, err)
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	why := strings.TrimSpace(string(text))
	if reply.StatusCode == http.StatusConflict {
		return nil, &engine.Refusal{Why: why}
	}
	return nil, errors.New(why)
}

func (r *Run) send(ctx context.Context, request controlRequest) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	reply, err := r.call(ctx, http.MethodPost, body)
	if err != nil {
		return err
	}
	return reply.Close()
}

// watchDriver returns when the feed ends, whether the driver stopped or was killed.
func (r *Run) watchDriver(ctx context.Context, changed func(v1.WorkflowRunStatus), activity func(protocol.Activity)) error {
	stream, err := r.call(ctx, http.MethodGet, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	for decoder := json.NewDecoder(stream); ; {
		var next struct {
			Status   *v1.WorkflowRunStatus `json:"status"`
			Activity *protocol.Activity    `json:"activity"`
		}
		switch {
		case decoder.Decode(&next) != nil:
			return ctx.Err()
		case next.Status != nil:
			changed(*next.Status)
		case next.Activity != nil && activity != nil:
			activity(*next.Activity)
		}
	}
}
