package access

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode >= http.StatusInternalServerError && asked.spansNamespaces():
		_ = response.Body.Close() // It may name an object of any namespace, such as one that is damaged.
		return fail(apierrors.NewServiceUnavailable(fmt.Sprintf("the cluster answered a request for all %s with status %d", asked.resource, response.StatusCode)))
	case response.StatusCode != http.StatusOK:
		return response, nil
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

// filterList reads one object at a time, so that a person costs no memory for what they may not see.
func (t *transport) filterList(ctx context.Context, asked right, body io.Reader) (*http.Response, error) {
	var list struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ListMeta   `json:"metadata"`
		Items           []json.RawMessage `json:"items"`
	}
	from, others := json.NewDecoder(body), map[json.Token]any{"apiVersion": &list.APIVersion, "kind": &list.Kind, "metadata": &list.Metadata}
	err := eachMember(from, func() error {
		name, err := from.Token()
		switch {
		case err != nil:
		case name == "items":
			list.Items, err = t.shownItems(ctx, asked, from)
		default:
			err = from.Decode(cmp.Or[any](others[name], new(json.RawMessage)))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	list.Metadata.RemainingItemCount = nil
	return respond(http.StatusOK, list)
}

func (t *transport) shownItems(ctx context.Context, asked right, from *json.Decoder) (shown []json.RawMessage, err error) {
	var item json.RawMessage
	err = eachMember(from, func() error {
		if err := from.Decode(&item); err != nil {
			return err
		}
		shows, err := t.shows(ctx, asked, item)
		if shows {
			shown = append(shown, slices.Clone(item))
		}
		return err
	})
	return shown, err
}

// eachMember calls read for each member of the object or the array that comes next. Null has none.
func eachMember(from *json.Decoder, read func() error) error {
	if start, err := from.Token(); start == nil {
		return err
	}
	for from.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := from.Token()
	return err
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
