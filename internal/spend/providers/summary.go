package providers

import (
	"context"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// Summary describes a provider to someone who checks it.
type Summary struct {
	Name string
	// KeyVariable is empty if no variable has its key.
	KeyVariable string
	Profile     v1.Profile
	// Route is nil if Err says why it cannot be called.
	Route *Route
	Err   error
}

// Names lists the providers that have been set up, by a ModelProvider or by a variable.
func (s *Set) Names() (names []string) {
	for _, mp := range s.ranked {
		names = append(names, mp.Name)
	}
	for _, row := range profiles() {
		name, prefix, getenv := string(row.name), row.variablePrefix(), s.config.Getenv
		if getenv != nil && prefix != "" && getenv(prefix+"_API_KEY")+getenv(prefix+"_BASE_URL") != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Summary describes a provider, and reads its key.
func (s *Set) Summary(ctx context.Context, name string) Summary {
	p, _ := s.provider(name)
	summary := Summary{Name: name, Profile: p.profile().name}
	if p.spec.APIKey != nil {
		summary.KeyVariable = p.spec.APIKey.Env
	}
	summary.Route, summary.Err = s.Route(ctx, protocol.Model{Provider: name})
	return summary
}
