package gateway

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/spend/providers"
)

const maxProbeReply = 8 << 20

// Reply is what a provider answers to a probe. It leaves out the text of an error, which may quote
// a part of the key.
type Reply struct {
	Status     int
	KeyRefused bool
	// JSON is false for a reply that cannot be from an API, such as a web page.
	JSON bool
	// Models is nil unless the reply lists them all.
	Models []string
}

var (
	// Gemini and xAI refuse a key with status 400.
	aboutKey = regexp.MustCompile(`(?i)api[ _-]?key`)
	// One of OpenAI's keys may be allowed to call models, and not to list them.
	aboutScopes = regexp.MustCompile(`(?i)missing scopes`)
)

// Probe tries a provider's address and key with a request that costs nothing.
func Probe(ctx context.Context, route *providers.Route) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, probeTarget(route), nil)
	if err != nil {
		return Reply{}, errors.New("its address is not valid")
	}
	addProviderHeaders(request.Header, route, "")
	transport := newTransport()
	defer transport.CloseIdleConnections()
	// Without an http.Client, no redirect can take the key elsewhere.
	response, err := transport.RoundTrip(request)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxProbeReply))
	}
	if err != nil {
		// The error may quote a reply that could not be parsed.
		redact := newRedactor(append(slices.Collect(maps.Values(route.Headers)), route.Key)...)
		return Reply{}, errors.New(string(redact.failure([]byte(err.Error()))))
	}
	return readProbeReply(response.StatusCode, body), nil
}

func probeTarget(route *providers.Route) string {
	target := route.BaseURL.JoinPath("models")
	switch {
	case route.Protocol == v1.ProtocolAnthropic:
		target = route.BaseURL.JoinPath("v1", "models")
		query := target.Query()
		query.Set("limit", "1000")
		target.RawQuery = query.Encode()
	case route.Reseller:
		// OpenRouter lists its models to anyone, so that would say nothing of the key.
		target = route.BaseURL.JoinPath("key")
	}
	return target.String()
}

func readProbeReply(status int, body []byte) Reply {
	reply := Reply{Status: status, JSON: gjson.ValidBytes(body)}
	switch status {
	case http.StatusUnauthorized:
		reply.KeyRefused = !aboutScopes.Match(body)
	case http.StatusBadRequest:
		reply.KeyRefused = aboutKey.Match(body)
	case http.StatusOK:
		// Ollama has null for a list of no models.
		list := gjson.GetBytes(body, "data")
		if list.Exists() && !list.IsObject() && !gjson.GetBytes(body, "has_more").Bool() {
			reply.Models = []string{}
			for _, model := range list.Array() {
				reply.Models = append(reply.Models, model.Get("id").String())
			}
		}
	}
	return reply
}
