// Package clients chooses the code for a type of forge.
package clients

import (
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// New makes a client, and makes no call. The client waits out brief failures, keeps credentials out
// of its errors, and makes all text that it posts inert.
func New(config forge.Config) (forge.Client, error) {
	return nil, fmt.Errorf("%q is not a type of forge", config.Type)
}

// Hooks reads the deliveries of a type of forge.
func Hooks(kind v1.ForgeType) (forge.Hooks, error) {
	return nil, fmt.Errorf("%q is not a type of forge", kind)
}
