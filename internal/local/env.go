package local

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/program"
)

// Env is a list of NAME=VALUE.
type Env = proc.Env

var baseURLVariables = []string{"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"}

// WithAnyKey reads an environment, and makes up the keys that are not set. Models can then be
// looked up, though not called.
func WithAnyKey(env Env) func(name string) string {
	return func(name string) string {
		if value := env.Get(name); value != "" || strings.HasSuffix(name, "_BASE_URL") {
			return value
		}
		return "unset"
	}
}

// WithoutProviders leaves out the variables that define providers.
func WithoutProviders(env Env) Env {
	return without(env, slices.Concat(providers.KeyVariables(nil), baseURLVariables))
}

func without(env Env, names []string) Env {
	for _, name := range names {
		env = env.Without(name + "=")
	}
	return env
}

// declareSecrets tells each worker of the variables that any step declares as secret. The other
// steps must mask them too, since all are started from one environment, and those of a fork's run
// must do without them.
func declareSecrets(env Env, p *program.Program) Env {
	for _, step := range p.Steps {
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(step.Role.Secrets)), slices.Sorted(maps.Keys(step.Secrets))) {
			if _, declared := env.Lookup(protocol.EnvSecretPrefix + name); !declared {
				env = env.With(protocol.EnvSecretPrefix + name + "=" + env.Get(name))
			}
		}
	}
	return env
}

// checkSecrets refuses a step whose secret this environment cannot supply.
func checkSecrets(env Env, keyVariables []string, step *program.Step) error {
	for _, name := range slices.Sorted(maps.Keys(step.Shape.Secrets)) {
		if slices.Contains(keyVariables, name) {
			return fmt.Errorf("step %s has the secret %s, but that variable is a provider's key, which no step gets: use another name", step.Name, name)
		}
		if _, set := env.Lookup(name); !set {
			return fmt.Errorf("step %s needs the secret %s, which a local run takes from your environment: export it", step.Name, name)
		}
	}
	return nil
}
