package access

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// filtered passes on a list or a watch, and leaves out the objects that the person may not read.
func (t *transport) filtered(request *http.Request, asked right) (*http.Response, error) {
	accepted := slices.DeleteFunc(strings.Split(request.Header.Get("Accept"), ","), func(kind string) bool {
		return !strings.HasPrefix(strings.TrimSpace(kind), runtime.ContentTypeJSON)
	})
	request.Header.Set("Accept", strings.Join(accepted, ","))
	response, err := t.Transport.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	if asked.verb == "watch" {
		response.Body = &events{Closer: response.Body, from: json.NewDecoder(response.Body), shows: func(object json.RawMessage) (bool, error) {
			return t.shows(request.Context(), asked, object)
		}, skipsHidden: asked.spansNamespaces()}
		return response, nil
	}
	defer response.Body.Close()
	return t.filterList(request.Context(), asked, response.Body)
}

func (t *transport) shows(ctx context.Context, asked right, object json.RawMessage) (bool, error) {
	var parsed struct {
		Metadata struct {
			Namespace string `json:"namespace"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(object, &parsed); err != nil {
		return false, err
	}
	return t.allows(ctx, asked.in(parsed.Metadata.Namespace))
}

func (t *transport) filterList(ctx context.Context, asked right, body io.Reader) (*http.Response, error) {
	var list struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ListMeta   `json:"metadata"`
		Items           []json.RawMessage `json:"items"`
	}
	if err := json.NewDecoder(body).Decode(&list); err != nil {
		return nil, err
	}
	shown := list.Items[:0]
	for _, item := range list.Items {
		if shows, err := t.shows(ctx, asked, item); err != nil {
			return nil, err
		} else if shows {
			shown = append(shown, item)
		}
	}
	list.Items, list.Metadata.RemainingItemCount = shown, nil
	return respond(http.StatusOK, list)
}

// events is the body of a watch.
type events struct {
	io.Closer
	from  *json.Decoder
	shows func(object json.RawMessage) (bool, error)
	// skipsHidden is false for the watch of one namespace. That ends instead, and is refused when it is made again.
	skipsHidden bool
	pending     bytes.Buffer
}

func (e *events) Read(p []byte) (int, error) {
	for e.pending.Len() == 0 {
		if err := e.next(); err != nil {
			return 0, err
		}
	}
	return e.pending.Read(p)
}

func (e *events) next() error {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := e.from.Decode(&event); err != nil {
		return err
	}
	if event.Type != watch.Bookmark && event.Type != watch.Error {
		switch shows, err := e.shows(event.Object); {
		case err != nil:
			return err
		case !shows && e.skipsHidden:
			return nil
		case !shows:
			return io.EOF
		}
	}
	return json.NewEncoder(&e.pending).Encode(event)
}
