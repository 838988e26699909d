// Package access lets a server make requests for a person, with no right to impersonate. It is a
// transport below the person's client, so nothing that uses the client can go around it.
package access

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Creator is the part of a client that sends reviews.
type Creator interface {
	Create(ctx context.Context, object client.Object, options ...client.CreateOption) error
}

// Server is the server's own connection to the cluster.
type Server struct {
	Host string
	// Transport adds the server's credentials.
	Transport http.RoundTripper
	Reviews   Creator
	Clock     clock.WithTicker
}

// For gives the configuration of a client that can do only what the person's roles allow. Its lists
// of all namespaces have the objects of those namespaces that the person may read.
func (s Server) For(person authenticationv1.UserInfo) *rest.Config {
	return &rest.Config{
		Host: s.Host, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		Transport: &transport{Server: s, person: person, verdicts: cache.NewLRUExpireCacheWithClock(maxVerdicts, s.Clock)},
	}
}

type transport struct {
	Server
	person   authenticationv1.UserInfo
	verdicts *cache.LRUExpireCache
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request, body, err := buffered(request)
	if err != nil {
		return nil, err
	}
	// The API server would answer these two about the server itself.
	switch request.URL.Path {
	case "/apis/authentication.k8s.io/v1/selfsubjectreviews":
		return respond(http.StatusCreated, authenticationv1.SelfSubjectReview{Status: authenticationv1.SelfSubjectReviewStatus{UserInfo: t.person}})
	case "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews":
		return t.reviewSelf(request.Context(), body)
	}

	asked, err := rightFor(request)
	if err == nil && asked.verb == "create" {
		err = t.checkAuthor(asked, body)
	}
	if err != nil {
		return forbid(asked, err)
	}
	switch allowed, err := t.allows(request.Context(), asked); {
	case err != nil:
		return nil, err
	case !allowed && !asked.spansNamespaces():
		return forbid(asked, fmt.Errorf("%s may not %s it", t.person.Username, asked.verb))
	case !allowed:
		return t.filtered(request, asked)
	case asked.streams():
		return t.openStream(request, asked)
	}
	return t.Transport.RoundTrip(request)
}

// buffered gives a copy of a request, which a transport may change, and its body.
func buffered(request *http.Request) (*http.Request, []byte, error) {
	request = request.Clone(request.Context())
	if request.Body == nil {
		return request, nil, nil
	}
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	return request, body, err
}

// checkAuthor does for the person what the admission policies do for those who call the API server
// themselves: a new run or Decision must be in their own name.
func (t *transport) checkAuthor(asked right, body []byte) error {
	var object struct {
		Spec struct {
			StartedBy string   `json:"startedBy"`
			User      string   `json:"user"`
			Groups    []string `json:"groups"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(body, &object); err != nil {
		return err
	}
	author := object.Spec.StartedBy
	if asked.resource == "decisions" {
		author = object.Spec.User
	}
	foreign := func(group string) bool { return !slices.Contains(t.person.Groups, group) }
	if author != t.person.Username || slices.ContainsFunc(object.Spec.Groups, foreign) {
		return errors.New("it must have your own name and groups")
	}
	return nil
}

func (t *transport) reviewSelf(ctx context.Context, body []byte) (*http.Response, error) {
	var review authorizationv1.SelfSubjectAccessReview
	err := json.Unmarshal(body, &review)
	if a := review.Spec.ResourceAttributes; err == nil && a != nil {
		review.Status.Allowed, err = t.review(ctx, right{a.Verb, a.Group, a.Resource, a.Subresource, a.Namespace, a.Name})
	}
	if err != nil {
		return nil, err
	}
	return respond(http.StatusCreated, review)
}

func forbid(asked right, why error) (*http.Response, error) {
	return fail(apierrors.NewForbidden(schema.GroupResource{Group: asked.group, Resource: asked.resource}, asked.name, why))
}

func fail(failure *apierrors.StatusError) (*http.Response, error) {
	status := failure.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return respond(int(status.Code), status)
}

func respond(code int, value any) (*http.Response, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}
