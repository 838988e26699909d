package doctor

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/gateway"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/compile"
)

// requestTimeout is how long a provider or a cluster may take to answer.
const requestTimeout = 10 * time.Second

// Providers checks all that are set up, and the aliases that most workflows use.
func Providers(ctx context.Context, set *providers.Set) []Finding {
	const models subject = "models"
	if len(set.Names()) == 0 {
		return []Finding{models.finding(Warning, "no provider is set up, so only scripted models can answer here").
			remedy("Export ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY, or pass --config.")}
	}
	var aliases []string
	var findings []Finding
	for _, alias := range []string{"default", "smart", "fast"} {
		if _, _, err := set.Resolve(alias); err == nil {
			aliases = append(aliases, alias)
		} else if len(findings) == 0 {
			findings = append(findings, subject(alias).failure(Warning, err))
		}
	}
	return append(checkModels(ctx, set, set.Names(), aliases), findings...)
}

// Workflow checks the models that a workflow uses, and only their providers.
func Workflow(ctx context.Context, set *providers.Set, w *client.Workflow) []Finding {
	used := usedModels{set, map[string]bool{}}
	_, problems := w.Compile(compile.Options{Models: used})
	findings := checkModels(ctx, set, nil, slices.Sorted(maps.Keys(used.names)))
	for _, problem := range problems {
		if !problem.Warning {
			findings = append(findings, subject("workflow").finding(Problem, "%s", problem.Message).remedy("%s", problem.Hint))
		}
	}
	if len(findings) == 0 {
		return []Finding{subject("models").finding(Skipped, "the workflow uses none")}
	}
	return findings
}

// usedModels notes the names that it could resolve. The compiler knows which others matter.
type usedModels struct {
	set   *providers.Set
	names map[string]bool
}

func (u usedModels) Resolve(name string) (protocol.Model, string, error) {
	model, warning, err := u.set.Resolve(name)
	if err == nil {
		u.names[name] = true
	}
	return model, warning, err
}

// probe is what has been learnt of a provider.
type probe struct {
	providers.Summary
	// needed is set if one of the named models is this provider's.
	needed      bool
	reply       gateway.Reply
	unreachable error
}

// checkModels takes names that resolve, and adds their providers to those that it is given.
func checkModels(ctx context.Context, set *providers.Set, providerNames, modelNames []string) (findings []Finding) {
	var needed []string
	for _, name := range modelNames {
		model, _, _ := set.Resolve(name)
		needed = append(needed, model.Provider)
		if !slices.Contains(providerNames, model.Provider) {
			providerNames = append(providerNames, model.Provider)
		}
	}
	probes := map[string]*probe{}
	var all sync.WaitGroup
	for _, name := range providerNames {
		p := &probe{Summary: set.Summary(ctx, name), needed: slices.Contains(needed, name)}
		probes[name] = p
		all.Go(func() { p.send(ctx) })
	}
	all.Wait()

	for _, name := range providerNames {
		findings = append(findings, probes[name].judge())
	}
	for _, name := range modelNames {
		model, warning, _ := set.Resolve(name)
		findings = append(findings, probes[model.Provider].judgeModel(subject(name), model, warning))
	}
	return findings
}

func (p *probe) send(ctx context.Context) {
	if p.Err == nil && p.Route.Script == nil && p.Route.Auth == "" {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		p.reply, p.unreachable = gateway.Probe(ctx, p.Route)
	}
}

func (p *probe) judge() Finding {
	provider, fault := subject(p.Name), Warning
	if p.needed {
		fault = Problem
	}
	switch {
	case p.Err != nil:
		return provider.failure(fault, p.Err)
	case p.Route.Script != nil:
		return provider.finding(OK, "answers from a script")
	case p.Route.Auth != "":
		return provider.finding(Skipped, "uses this machine's %s identity, which only a run tries", p.Route.Auth)
	}
	// The rest of an address may hold a secret.
	host, status := p.Route.BaseURL.Host, p.reply.Status
	switch {
	case p.unreachable != nil:
		return provider.finding(fault, "%s cannot be reached: %v", host, p.unreachable).
			remedy("Start the server, or check its address, your network and HTTPS_PROXY.")
	case p.reply.KeyRefused && p.KeyVariable == "":
		return provider.finding(fault, "%s asks for a key", host).remedy("Export the provider's key, or give its ModelProvider an apiKey.")
	case p.reply.KeyRefused:
		return provider.finding(fault, "%s refuses the key in %s", host, p.KeyVariable).remedy("Export a key that is valid there as %s.", p.KeyVariable)
	case status/100 == 3:
		return provider.finding(fault, "%s redirects elsewhere, which no call follows", host).remedy("Correct the base URL.")
	case status != http.StatusOK || !p.reply.JSON:
		return provider.finding(Warning, "%s gives no list of models (status %d), so its key could not be checked", host, status).
			remedy("If runs fail, check the base URL: it ends in /v1 for OpenAI's protocols, and not for Anthropic's.")
	case p.KeyVariable == "":
		return provider.finding(OK, "%s answers", host)
	}
	return provider.finding(OK, "%s answers with the key in %s", host, p.KeyVariable)
}

func (p *probe) judgeModel(name subject, model protocol.Model, warning string) Finding {
	listed := p.reply.Models == nil || slices.ContainsFunc(p.reply.Models, func(id string) bool { return isModel(id, model.ID) })
	switch {
	case !listed && p.Profile == v1.ProfileOllama:
		return name.finding(Problem, "Ollama does not have %s", model.ID).remedy("Run `ollama pull %s`.", model.ID)
	case !listed && p.Profile != v1.ProfileLlamaCpp: // That one answers to any name.
		// Many providers take names that they do not list.
		return name.finding(Warning, "%s is not among the models that its provider lists", model).
			remedy("Check its name and that your account may use it, or choose another with --model.")
	case warning != "":
		return name.finding(Warning, "%s", warning)
	}
	return name.finding(OK, "%s", model)
}

// isModel allows for Gemini's prefix, Ollama's default tag, and a name that stands for a dated one.
func isModel(listed, id string) bool {
	rest, found := strings.CutPrefix(strings.TrimPrefix(listed, "models/"), id)
	return found && (rest == "" || rest == ":latest" || strings.HasPrefix(rest, "-20"))
}
