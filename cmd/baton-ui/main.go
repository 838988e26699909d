// Command baton-ui serves Baton's pages in a cluster. It is in the operator's image, and is a program
// of its own so that the operator does not carry the pages.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/team"
)

const (
	readTimeout = 30 * time.Second
	idleTimeout = 2 * time.Minute
	// maxHeaderBytes bounds what a connection can make the server hold before anyone has signed in.
	maxHeaderBytes = 64 << 10
	// linger lets a Service and an ingress drop this Pod before its port closes.
	linger = 3 * time.Second
	// drainTime lets actions finish. Streams never do, and their pages connect to another replica.
	drainTime = 5 * time.Second
)

func main() {
	config := team.Config{Clock: clock.RealClock{}, Log: logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))}
	address := flag.String("bind-address", ":8080", "Where the pages are served.")
	bindFlags(&config)
	flag.Parse()
	config.Login.ClientSecret = os.Getenv("OIDC_CLIENT_SECRET")
	log.SetLogger(config.Log)
	klog.SetLogger(config.Log)
	source.HideDisk()

	if err := run(*address, config); err != nil {
		config.Log.Error(err, "The pages cannot be served")
		os.Exit(1)
	}
}

func bindFlags(config *team.Config) {
	flag.StringVar(&config.URL, "url", "", "The address at which people open the pages.")
	flag.StringVar(&config.Sessions.Namespace, "namespace", "baton-system", "The namespace of the sessions' Secret.")
	flag.StringVar(&config.Sessions.Name, "sessions-secret", "baton-ui-sessions", "The Secret in which sessions are kept.")
	flag.DurationVar(&config.SessionLifetime, "session-lifetime", 8*time.Hour, "How long a sign-in lasts.")

	oidc := &config.Login
	flag.StringVar(&oidc.Issuer, "oidc-issuer", "", "The URL of the OpenID provider.")
	flag.StringVar(&oidc.ClientID, "oidc-client-id", "", "The client's ID there. Its secret is $OIDC_CLIENT_SECRET.")
	flag.StringVar(&oidc.UsernameClaim, "oidc-username-claim", "email", "The claim that names a person.")
	flag.StringVar(&oidc.GroupsClaim, "oidc-groups-claim", "groups", "The claim that lists their groups.")
	flag.StringVar(&oidc.Prefix, "oidc-prefix", "oidc:", "What goes before each name and group.")
	flag.Func("oidc-scope", "A scope to ask for beside openid. It may be repeated.", func(scope string) error {
		oidc.Scopes = append(oidc.Scopes, scope)
		return nil
	})
}

func run(address string, config team.Config) (err error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	if config.Cluster, err = loader.ClientConfig(); err != nil {
		return err
	}
	serving, stop := context.WithCancel(context.Background())
	defer stop()
	handler, err := team.Handler(serving, config)
	if err != nil {
		return err
	}
	server := &http.Server{Addr: address, Handler: handler, ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes}
	signalled, release := signal.NotifyContext(serving, os.Interrupt, syscall.SIGTERM)
	defer release()
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	config.Log.Info("Serving the pages", "url", config.URL)
	select {
	case err := <-failed:
		return err
	case <-signalled.Done():
	}

	time.Sleep(linger)
	draining, cancel := context.WithTimeout(serving, drainTime)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
