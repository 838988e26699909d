package access

import (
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
)

// filtered passes on a list of all namespaces, and leaves out the objects that the person may not read.
func (t *transport) filtered(request *http.Request, asked right) (*http.Response, error) {
	accepted := slices.DeleteFunc(strings.Split(request.Header.Get("Accept"), ","), func(kind string) bool {
		return !strings.HasPrefix(strings.TrimSpace(kind), runtime.ContentTypeJSON)
	})
	request.Header.Set("Accept", strings.Join(accepted, ","))
	response, err := t.Transport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode >= http.StatusInternalServerError:
		_ = response.Body.Close() // It may name an object of any namespace, such as one that is damaged.
		return fail(apierrors.NewServiceUnavailable(fmt.Sprintf("the cluster answered a request for all %s with status %d", asked.resource, response.StatusCode)))
	case response.StatusCode != http.StatusOK:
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
