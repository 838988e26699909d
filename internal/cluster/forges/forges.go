// Package forges looks up the Forges of a cluster, with their credentials and their grants.
package forges

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/internal/protocol"
)

// ErrNotGranted refuses a namespace's use of a repository.
var ErrNotGranted = errors.New("no grant allows it")

// withoutRedirects keeps calls to the repository that was granted, which may since have been renamed or given away.
var withoutRedirects = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error {
	return errors.New("the forge or the repository has moved, and a grant follows no redirect")
}}

// Registry gives out the clients of Forges.
type Registry struct {
	Cache client.Reader
	// Namespace is the operator's, which has the Secrets.
	Namespace string

	// clients are kept by a Forge's name, since a GitHub App's holds tokens that take calls to get.
	clients sync.Map
}

// Connection is a Forge with its client.
type Connection struct {
	forge.Client
	Forge *v1.Forge
}

// SiteOf says where a Forge is.
func SiteOf(host *v1.Forge) protocol.ForgeSite {
	return protocol.ForgeSite{Type: host.Spec.Type, URL: strings.TrimRight(host.Spec.URL, "/")}
}

type configured struct {
	config forge.Config
	client forge.Client
}

// +kubebuilder:rbac:groups=baton.dev,resources=forges,verbs=get;list;watch

// OpenFor connects to a Forge on behalf of a namespace. Its error wraps ErrNotGranted if the Forge
// does not exist, or has no grant for that use.
func (r *Registry) OpenFor(ctx context.Context, name, namespace, repository string) (Connection, error) {
	var found v1.Forge
	if err := r.Cache.Get(ctx, client.ObjectKey{Name: name}, &found); apierrors.IsNotFound(err) {
		return Connection{}, fmt.Errorf("there is no Forge %s, so %w", name, ErrNotGranted)
	} else if err != nil {
		return Connection{}, err
	}
	if err := r.CheckGrant(ctx, &found, namespace, repository); err != nil {
		return Connection{}, err
	}
	return r.Open(ctx, &found)
}

// CheckGrant wraps ErrNotGranted unless a namespace may use a repository of a Forge.
func (r *Registry) CheckGrant(ctx context.Context, host *v1.Forge, namespace, repository string) error {
	granted, err := r.granted(ctx, host, namespace)
	if err != nil || slices.ContainsFunc(granted, func(pattern string) bool { return forge.Match(pattern, repository) }) {
		return err
	}
	return fmt.Errorf("namespace %s cannot use %s of Forge %s: %w", namespace, repository, host.Name, ErrNotGranted)
}

// AnyGrantCovers is false for a repository that no namespace may use.
func AnyGrantCovers(host *v1.Forge, repository string) bool {
	return slices.ContainsFunc(host.Spec.Grants, func(grant v1.ForgeGrant) bool {
		return slices.ContainsFunc(grant.Repositories, func(pattern string) bool { return forge.Match(pattern, repository) })
	})
}

// granted lists the patterns of the repositories that a namespace may use.
func (r *Registry) granted(ctx context.Context, host *v1.Forge, name string) (patterns []string, _ error) {
	var namespace corev1.Namespace
	if err := r.Cache.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return nil, err
	}
	for _, grant := range host.Spec.Grants {
		if cached.Selects(&grant.NamespaceSelector, &namespace) {
			patterns = append(patterns, grant.Repositories...)
		}
	}
	return patterns, nil
}

// Open connects to a Forge, and checks no grant.
func (r *Registry) Open(ctx context.Context, host *v1.Forge) (Connection, error) {
	config, err := r.config(ctx, host.Spec)
	if err != nil {
		return Connection{}, err
	}
	if kept, found := r.clients.Load(host.Name); found && reflect.DeepEqual(kept.(configured).config, config) {
		return Connection{kept.(configured).client, host}, nil
	}
	made, err := clients.New(config)
	if err != nil {
		return Connection{}, err
	}
	r.clients.Store(host.Name, configured{config, made})
	return Connection{made, host}, nil
}

func (r *Registry) config(ctx context.Context, spec v1.ForgeSpec) (forge.Config, error) {
	config := forge.Config{Type: spec.Type, URL: strings.TrimRight(spec.URL, "/"), HTTP: withoutRedirects}
	if app := spec.GitHubApp; app != nil {
		key, err := r.Secret(ctx, app.PrivateKey)
		config.AppID, config.AppKey = app.ID, []byte(key)
		return config, err
	}
	var err error
	config.Token, err = r.Secret(ctx, *spec.Token)
	return config, err
}

// Secret reads a value that a Forge names. It is never empty.
func (r *Registry) Secret(ctx context.Context, source v1.OperatorSecret) (string, error) {
	return cached.SecretValue(ctx, r.Cache, r.Namespace, source.SecretRef)
}
