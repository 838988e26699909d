// Package team serves the pages in a cluster, to people who have signed in. Each session has a client
// of its own, with which the handlers of package ui can do what that person's roles allow.
package team

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/team/access"
	"baton.dev/baton/internal/team/login"
	"baton.dev/baton/internal/team/session"
	"baton.dev/baton/internal/ui"
)

// ownRequestTimeout bounds a review, and a read or a write of the sessions.
const ownRequestTimeout = 15 * time.Second

// Config is what the pages are served from.
type Config struct {
	// URL is the address at which people open the pages. It has no path.
	URL   string
	Login login.Config
	// Cluster has the server's own credentials.
	Cluster *rest.Config
	// Sessions names a Secret that exists.
	Sessions        kube.ObjectKey
	SessionLifetime time.Duration
	Clock           clock.WithTicker
	Log             logr.Logger
}

type server struct {
	origin   string
	provider *login.Provider
	sessions *session.Store
	visitors *visitors
	log      logr.Logger
}

// Handler serves the pages. Their streams end when ctx does.
func Handler(ctx context.Context, config Config) (http.Handler, error) {
	origin, err := originOf(config.URL)
	if err != nil {
		return nil, fmt.Errorf("the address of the pages: %w", err)
	}
	if config.SessionLifetime < time.Minute {
		return nil, fmt.Errorf("a session must last a minute or more, and not %s", config.SessionLifetime)
	}
	s := &server{origin: origin, log: config.Log}
	if s.provider, err = login.NewProvider(config.Login, origin+callbackPath); err != nil {
		return nil, err
	}
	own, transport, err := connect(config.Cluster)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	s.sessions = &session.Store{Client: own, Secret: config.Sessions, Lifetime: config.SessionLifetime, Realm: config.Login.Realm(), Clock: config.Clock}
	if _, err := s.sessions.Live(ctx); err != nil {
		return nil, err
	}
	asServer, err := cluster.New(config.Cluster, "")
	if err != nil {
		return nil, err
	}
	forPeople := access.Server{Host: config.Cluster.Host, Transport: transport, Reviews: own, Clock: config.Clock}
	s.visitors = newVisitors(ctx, forPeople, cluster.NewSharedList(ctx, asServer, config.Log))
	go s.visitors.endWithSessions(s.sessions, config.Clock.NewTicker(sessionCheck))

	pages := ui.Pages(fromOwnPages(http.HandlerFunc(s.serveAPI)))
	pages.HandleFunc("GET "+loginPath, s.beginLogin)
	pages.HandleFunc("GET "+callbackPath, s.finishLogin)
	pages.Handle("DELETE /api/session", fromOwnPages(http.HandlerFunc(s.logout)))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("/", ui.Guard(s.ownOrigin, pages))
	return mux, nil
}

// originOf writes an address as a browser does in the header Origin.
func originOf(address string) (string, error) {
	parsed, err := login.ParseSecureURL(address)
	if err != nil {
		return "", err
	}
	if !strings.EqualFold(strings.TrimSuffix(address, "/"), parsed.Scheme+"://"+parsed.Host) {
		return "", fmt.Errorf("%q has more than a scheme, a host and a port", address)
	}
	return parsed.Scheme + "://" + canonicalHost(parsed.Scheme, parsed.Host), nil
}

func canonicalHost(scheme, host string) string {
	return strings.TrimSuffix(strings.ToLower(host), map[string]string{"http": ":80", "https": ":443"}[scheme])
}

func (s *server) ownOrigin(r *http.Request) (string, error) {
	if scheme, host, _ := strings.Cut(s.origin, "://"); canonicalHost(scheme, r.Host) != host {
		return "", errors.New("these pages are served at " + s.origin + " only")
	}
	return s.origin, nil
}

// fromOwnPages demands a header that no link, form or image can send. A script of another origin could
// only with a permission that this server never gives. The cookie's SameSite alone would trust sibling hosts.
func fromOwnPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Baton-Page") == "" {
			http.Error(w, "requests from other sites are refused", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// connect gives the server's own client, and the transport with its credentials.
func connect(config *rest.Config) (kube.Client, http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // Each read needs a review, and the API server has its own fairness.
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(authorizationv1.SchemeGroupVersion.WithKind("SubjectAccessReview"), meta.RESTScopeRoot)
	own, err := kube.New(config, kube.Options{Mapper: mapper, HTTPClient: &http.Client{Transport: transport, Timeout: ownRequestTimeout}})
	return own, transport, err
}
