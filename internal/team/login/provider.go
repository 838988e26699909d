// Package login signs people in with OpenID Connect's code flow, with PKCE, a state and a nonce.
package login

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	authenticationv1 "k8s.io/api/authentication/v1"
)

const providerTimeout = 15 * time.Second

// Config describes a provider, and this client of it.
type Config struct {
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for beside openid.
	Scopes []string
	Naming
}

// Realm changes with any setting by which a name would come to mean someone else.
func (c Config) Realm() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{c.Issuer, c.ClientID, c.UsernameClaim, c.GroupsClaim, c.Prefix}))
	return fmt.Sprintf("%x", sum[:6])
}

// ParseSecureURL refuses an address to which codes and cookies would travel in the clear.
func ParseSecureURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	if isLocal := ip.IsLoopback() || parsed.Hostname() == "localhost"; parsed.Host == "" || (parsed.Scheme != "https" && (parsed.Scheme != "http" || !isLocal)) {
		return nil, fmt.Errorf("%q does not start with https:// and a host", address)
	}
	return parsed, nil
}

// Provider is asked for its endpoints at the first sign-in, so sessions go on while it is down.
type Provider struct {
	config     Config
	callback   string
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// NewProvider checks the configuration. Callback is the address to which the provider sends people back.
func NewProvider(config Config, callback string) (*Provider, error) {
	if _, err := ParseSecureURL(config.Issuer); err != nil {
		return nil, fmt.Errorf("the issuer: %w", err)
	}
	if config.ClientID == "" {
		return nil, errors.New("the client ID is empty")
	}
	if err := config.validate(); err != nil {
		return nil, err
	}
	return &Provider{config: config, callback: callback, client: &http.Client{Timeout: providerTimeout}}, nil
}

// Attempt is what a browser keeps while it is at the provider.
type Attempt struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// Begin gives the address at which a person signs in. With again, the provider is told to ask who
// they are even if it knows.
func (p *Provider) Begin(ctx context.Context, again bool) (address string, attempt Attempt, err error) {
	_, client, err := p.discover(ctx)
	if err != nil {
		return "", attempt, err
	}
	attempt = Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	options := []oauth2.AuthCodeOption{oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)}
	if again {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	return client.AuthCodeURL(attempt.State, options...), attempt, nil
}

// Finish takes the query with which the provider has sent a person back, and says who that is.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, answer url.Values) (nobody authenticationv1.UserInfo, err error) {
	switch {
	case attempt.State == "" || answer.Get("state") != attempt.State:
		return nobody, errors.New("this sign-in did not begin in this browser, or took too long")
	case answer.Has("error"):
		return nobody, fmt.Errorf("your provider answered %.60q %.300q", answer.Get("error"), answer.Get("error_description"))
	}
	provider, client, err := p.discover(ctx)
	if err != nil {
		return nobody, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := client.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(attempt.Verifier))
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		// Its body is left out, since it may quote the client's secret.
		return nobody, fmt.Errorf("your provider refused the code, with status %d and %.60q", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return nobody, fmt.Errorf("asking your provider for a token: %w", err)
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return nobody, fmt.Errorf("your provider's ID token is not valid: %w", err)
	}
	if attempt.Nonce == "" || token.Nonce != attempt.Nonce {
		return nobody, errors.New("your provider's ID token belongs to another sign-in")
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return nobody, err
	}
	if party, named := claims["azp"]; named && party != p.config.ClientID {
		return nobody, errors.New("your provider's ID token was issued to another client")
	}
	return p.config.personOf(claims)
}

func (p *Provider) discover(ctx context.Context) (provider *oidc.Provider, client *oauth2.Config, err error) {
	if provider = p.discovered.Load(); provider == nil {
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer); err != nil {
			return nil, nil, fmt.Errorf("asking %s for its endpoints: %.300s", p.config.Issuer, err.Error())
		}
		p.discovered.Store(provider)
	}
	scopes := slices.DeleteFunc(slices.Clone(p.config.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })
	return provider, &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: p.callback, Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}, nil
}
