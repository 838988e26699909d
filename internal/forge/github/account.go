package github

import (
	"context"
	"crypto/rsa"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	gh "github.com/google/go-github/v93/github"

	"baton.dev/baton/internal/forge"
)

// renewBefore is the least time that an installation token has left when it is given out.
const renewBefore = 10 * time.Minute

// account is a way to sign in.
type account interface {
	Login(ctx context.Context) (string, error)
	// access is good for at least one repository.
	access(ctx context.Context, owner, name string) (*access, error)
}

// access is a token with its client, which remembers that token's rate limit.
type access struct {
	client  *gh.Client
	token   string
	expires time.Time
	revoked atomic.Bool
}

// endpoint is where the API is.
type endpoint struct {
	http          *http.Client
	rest, graphQL string
}

func (e endpoint) client(token string) (*gh.Client, error) {
	// The library would wait out a secondary limit until the primary one is reset, for up to an hour.
	return gh.NewClient(gh.WithHTTPClient(e.http), gh.WithAuthToken(token), gh.WithURLs(&e.rest, nil),
		gh.WithMaxSecondaryRateLimitRetryAfterDuration(secondaryWait))
}

// user has one token for all repositories.
type user struct {
	endpoint
	own *access
}

func newUser(to endpoint, token string) (*user, error) {
	client, err := to.client(token)
	return &user{to, &access{client: client, token: token}}, err
}

func (u *user) access(context.Context, string, string) (*access, error) { return u.own, nil }

func (u *user) Login(ctx context.Context) (string, error) {
	found, _, err := u.own.client.Users.Get(ctx, "")
	if statusOf(err) != http.StatusForbidden {
		return found.GetLogin(), err
	}
	// Only GraphQL tells the account of an installation token, such as that of GitHub Actions.
	var reply struct {
		Data struct{ Viewer struct{ Login string } }
	}
	query, queryErr := u.own.client.NewRequest(ctx, http.MethodPost, u.graphQL, map[string]string{"query": "{viewer{login}}"})
	if queryErr == nil {
		_, queryErr = u.own.client.Do(query, &reply)
	}
	if queryErr != nil {
		return "", queryErr
	}
	if reply.Data.Viewer.Login == "" {
		return "", err
	}
	return strings.TrimSuffix(reply.Data.Viewer.Login, "[bot]") + "[bot]", nil
}

// app has a token for each repository, which is good for no other.
type app struct {
	endpoint
	id  int64
	key *rsa.PrivateKey
	// tokens has an *access for each path, in lower case.
	tokens sync.Map
}

func newApp(to endpoint, id int64, key []byte) (*app, error) {
	parsed, err := jwt.ParseRSAPrivateKeyFromPEM(key)
	if err != nil {
		return nil, fmt.Errorf("the private key of the GitHub App is not an RSA key in PEM: %w", err)
	}
	return &app{endpoint: to, id: id, key: parsed}, nil
}

// apps signs in as the App itself. Its times leave room for a clock that is a minute off.
func (a *app) apps() (*gh.AppsService, error) {
	now := time.Now()
	token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: fmt.Sprint(a.id), IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(a.key)
	if err != nil {
		return nil, err
	}
	client, err := a.client(token)
	if err != nil {
		return nil, err
	}
	return client.Apps, nil
}

func (a *app) Login(ctx context.Context) (string, error) {
	apps, err := a.apps()
	if err != nil {
		return "", err
	}
	found, _, err := apps.Get(ctx, "")
	return found.GetSlug() + "[bot]", err
}

func (a *app) access(ctx context.Context, owner, name string) (*access, error) {
	path := strings.ToLower(owner + "/" + name)
	if stored, found := a.tokens.Load(path); found {
		if kept := stored.(*access); !kept.revoked.Load() && time.Until(kept.expires) > renewBefore {
			return kept, nil
		}
	}
	apps, err := a.apps()
	if err != nil {
		return nil, err
	}
	installation, _, err := apps.GetRepositoryInstallation(ctx, owner, name)
	if statusOf(err) == http.StatusNotFound {
		return nil, fmt.Errorf("install the GitHub App on %s, which was %w", path, forge.ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	token, _, err := apps.CreateInstallationToken(ctx, installation.GetID(), &gh.InstallationTokenOptions{Repositories: []string{name}})
	if err != nil {
		return nil, err
	}
	made := &access{token: token.GetToken(), expires: token.GetExpiresAt().Time}
	if made.client, err = a.client(made.token); err != nil {
		return nil, err
	}
	a.tokens.Store(path, made)
	return made, nil
}
