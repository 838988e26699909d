// Package clients chooses the code for a type of forge.
package clients

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/gitea"
	"baton.dev/baton/internal/forge/github"
	"baton.dev/baton/internal/forge/gitlab"
)

// driver is the code for one type of forge.
type driver struct {
	kind  v1.ForgeType
	hooks forge.Hooks
	// newAPI makes no call.
	newAPI func(forge.Config) (forge.API, error)
	// readPayload reports whether a payload is of this type of forge, and reads it if so. The name of
	// its event may be empty.
	readPayload func(name string, body []byte) (payload forge.Payload, recognized bool, err error)
}

// Gitea comes before GitHub, whose payloads it imitates.
var drivers = []driver{
	{v1.ForgeGitea, gitea.Hooks{}, gitea.New, gitea.ReadPayload},
	{v1.ForgeGitHub, github.Hooks{}, github.New, github.ReadPayload},
	{v1.ForgeGitLab, gitlab.Hooks{}, gitlab.New, gitlab.ReadPayload},
}

func driverOf(kind v1.ForgeType) (driver, error) {
	for _, d := range drivers {
		if d.kind == kind {
			return d, nil
		}
	}
	return driver{}, fmt.Errorf("%q is not a type of forge", kind)
}

// New makes a client, and makes no call. The client waits out brief failures, keeps credentials out
// of its errors, and makes all text that it posts inert.
func New(config forge.Config) (forge.Client, error) {
	d, err := driverOf(config.Type)
	if err != nil {
		return nil, err
	}
	config.URL = strings.TrimRight(config.URL, "/")
	client := *cmp.Or(config.HTTP, http.DefaultClient)
	if config.HTTP = &client; client.CheckRedirect == nil {
		client.CheckRedirect = keepMethodAndHost
	}
	api, err := d.newAPI(config)
	if err != nil {
		return nil, err
	}
	return forge.NewClient(api, config.Token), nil
}

// keepMethodAndHost refuses a redirect that makes a read of a write, which would then seem to have
// succeeded, and one that would take the token to another host.
func keepMethodAndHost(next *http.Request, earlier []*http.Request) error {
	const maxRedirects = 10
	if next.Method != earlier[0].Method || next.URL.Hostname() != earlier[0].URL.Hostname() || len(earlier) >= maxRedirects {
		return errors.New("the forge or the repository has moved, so use its new address")
	}
	return nil
}

// Hooks reads the deliveries of a type of forge.
func Hooks(kind v1.ForgeType) (forge.Hooks, error) {
	d, err := driverOf(kind)
	return d.hooks, err
}

// ReadPayload reads the body of a delivery of any type of forge. The name of its event, such as
// issue_comment, is told from the body if it is empty.
func ReadPayload(name string, body []byte) (forge.Payload, error) {
	body = []byte(strings.TrimPrefix(string(body), "\ufeff"))
	if err := json.Unmarshal(body, &struct{}{}); err != nil {
		return forge.Payload{}, fmt.Errorf("it is not a JSON object: %w", err)
	}
	for _, d := range drivers {
		if payload, recognized, err := d.readPayload(name, body); recognized || err != nil {
			payload.Type = d.kind
			return payload, err
		}
	}
	return forge.Payload{}, errors.New("it is not the payload of a webhook of GitHub, GitLab or Gitea")
}
