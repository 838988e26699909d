package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge/clients"
)

const (
	maxBody = 5 << 20
	// maxVerifiedBytes bounds the signed deliveries in hand, each of which counts as minWeight at least.
	maxVerifiedBytes = 32 << 20
	minWeight        = 128 << 10
	// workTime is longer than a forge waits. None delivers again by itself, so a late run is better than none.
	workTime = time.Minute
)

// answer is what a forge shows in its list of deliveries.
type answer struct {
	status int
	// Outcome is one word, which is also a label of the metric.
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
	// Runs are NAMESPACE/NAME.
	Runs []string `json:"runs,omitempty"`
}

// The answers to requests that are not acted on. Anyone can get most of them, so they tell little.
var (
	unknownForge = answer{status: http.StatusNotFound, Outcome: "unknown_forge", Message: "no Forge of this name takes hooks"}
	badSignature = answer{status: http.StatusUnauthorized, Outcome: "bad_signature", Message: "the delivery is not signed with the Forge's webhookSecret"}
	tooLarge     = answer{status: http.StatusRequestEntityTooLarge, Outcome: "too_large", Message: fmt.Sprintf("a delivery may have %d bytes", maxBody)}
	incomplete   = answer{status: http.StatusRequestTimeout, Outcome: "incomplete", Message: "the body did not arrive in time"}
	busy         = answer{status: http.StatusServiceUnavailable, Outcome: "busy", Message: "too many deliveries are in hand; deliver this one again"}
	notReady     = answer{status: http.StatusServiceUnavailable, Outcome: "failed", Message: "the Forge is not ready; its status says why"}
	failed       = answer{status: http.StatusInternalServerError, Outcome: "failed", Message: "the Workflow's status or the operator's log says why; deliver it again"}
)

type handler struct {
	dispatcher *Dispatcher
	unverified unverified
	verified   *semaphore.Weighted
	count      func(outcome string)
	log        logr.Logger
}

func newHandler(dispatcher *Dispatcher, count func(string), log logr.Logger) *handler {
	return &handler{dispatcher: dispatcher, verified: semaphore.NewWeighted(maxVerifiedBytes), count: count, log: log}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := h.receive(r)
	h.count(a.Outcome)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(a) // The sender may have hung up.
}

func (h *handler) receive(r *http.Request) answer {
	var host v1.Forge
	registry := h.dispatcher.forges
	if err := registry.Cache.Get(r.Context(), client.ObjectKey{Name: r.PathValue("forge")}, &host); err != nil && !apierrors.IsNotFound(err) {
		return notReady
	} else if host.Spec.WebhookSecret == nil {
		return unknownForge
	}
	secret, noSecret := registry.Secret(r.Context(), *host.Spec.WebhookSecret)
	hooks, unknownType := clients.Hooks(host.Spec.Type)
	if errors.Join(noSecret, unknownType) != nil {
		return notReady
	}

	if r.ContentLength > maxBody {
		return tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(h.unverified.body(r), maxBody+1))
	switch {
	case err != nil:
		return incomplete
	case len(body) > maxBody:
		return tooLarge
	case hooks.Verify(r.Header, body, secret) != nil:
		return badSignature
	}
	weight := int64(max(len(body), minWeight))
	if !h.verified.TryAcquire(weight) {
		return busy
	}
	defer h.verified.Release(weight)
	h.unverified.forget(connOf(r))

	events, err := hooks.Events(r.Header, body)
	if err != nil {
		return answer{status: http.StatusBadRequest, Outcome: "malformed", Message: err.Error()}
	}
	return h.dispatch(r.Context(), &host, body, events)
}

func (h *handler) dispatch(ctx context.Context, host *v1.Forge, body []byte, events []v1.Event) answer {
	log := h.log.WithValues("forge", host.Name)
	ctx, cancel := context.WithTimeout(logr.NewContext(context.WithoutCancel(ctx), log), workTime)
	defer cancel()
	result, err := h.dispatcher.dispatch(ctx, host, body, events)
	a := answer{status: http.StatusOK, Outcome: "ignored"}
	switch {
	case err != nil:
		log.Error(err, "Failed to act on a delivery")
		a = failed
	case result.created:
		a.Outcome = "started"
	case len(result.runs) > 0:
		a.Outcome = "repeated"
	case result.command:
		a.Outcome = "command"
	}
	a.Runs = result.runs
	return a
}
