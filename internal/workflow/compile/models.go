package compile

import (
	"cmp"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// harnessProtocols are the only protocols that the other makers' programs speak.
var harnessProtocols = map[v1.Harness]v1.Protocol{
	v1.HarnessClaudeCode: v1.ProtocolAnthropic,
	v1.HarnessCodex:      v1.ProtocolOpenAIResponses,
}

// resolveModels finds the model of every prompt step, its fallback, and the one that it may be
// downgraded to.
func (c *compiler) resolveModels() {
	if c.opts.Models == nil {
		return
	}
	m := newModelChecker(c.opts.Models)
	for _, step := range c.nodes {
		if step.Kind != program.KindPrompt {
			continue
		}
		needs := needsOf(c.program, step.Step)
		var options []program.ModelOption
		for _, name := range step.models {
			options = append(options, m.option(step, name, needs))
		}
		setModels(step.Step, options)
		if lowAction(c.program.Budget) == v1.LowDowngrade {
			c.program.Fast = m.use(c.top.In("budget.whenLow"), FastModel, needs)
		}
	}
}

// modelOf is the name of a step's model, and the place where that is written.
func (c *compiler) modelOf(step *node) (diag.Site, string) {
	switch defaults := c.defaults(); {
	case step.spec.Model != "":
		return step.at.In("model"), step.spec.Model
	case step.role.Model != "":
		return c.roleSites[step.spec.Role].In("model"), step.role.Model
	case defaults.Model != "":
		return c.top.In("defaults.model"), defaults.Model
	}
	return step.at, DefaultModel
}

// hasDollarLimit reports whether someone wrote a limit in dollars that covers the step.
func hasDollarLimit(p *program.Program, step *program.Step) bool {
	inDollars := func(limit *v1.Limit) bool { return limit != nil && limit.USD != nil }
	for around := range step.Outward {
		if inDollars(around.Budget) {
			return true
		}
	}
	return inDollars(step.Role.Budget) || inDollars(&p.Budget.Limit)
}

// modelNeeds is what a step asks of its model.
type modelNeeds struct {
	harness v1.Harness
	price   bool
	// fallback is the name of the model to take in its place, if there is one.
	fallback string
}

func needsOf(p *program.Program, step *program.Step) modelNeeds {
	needs := modelNeeds{step.Role.Harness, hasDollarLimit(p, step), step.FallbackName}
	if step.Caller() == nil {
		needs.fallback = cmp.Or(needs.fallback, p.FallbackModel)
	}
	return needs
}

// modelFault is a reason why a step cannot use a model.
type modelFault struct{ text, hint string }

func (n modelNeeds) faults(model protocol.Model) (faults []modelFault) {
	if model.Unpriced && n.price {
		faults = append(faults, modelFault{
			fmt.Sprintf("%s, which has no price, under a limit in dollars", model),
			"give the model a price in its ModelProvider (0 if it is free), or limit tokens instead",
		})
	}
	if need := harnessProtocols[n.harness]; need != "" && need != model.Protocol {
		faults = append(faults, modelFault{
			fmt.Sprintf("%s, which speaks %s, with the harness %s, which needs %s", model, model.Protocol, n.harness, need),
			"choose a model of a provider with that protocol",
		})
	}
	return faults
}

// modelChecker asks about each name once, and reports each of its faults once.
type modelChecker struct {
	resolver ModelResolver
	// hint, if it is set, says what to do about a model that is not offered.
	hint     string
	resolved map[string]resolution
	reported map[[2]string]bool
}

type resolution struct {
	model   protocol.Model
	warning string
	err     error
}

func newModelChecker(resolver ModelResolver) modelChecker {
	return modelChecker{resolver: resolver, resolved: map[string]resolution{}, reported: map[[2]string]bool{}}
}

func (m modelChecker) resolve(name string) resolution {
	r, known := m.resolved[name]
	if !known {
		r.model, r.warning, r.err = m.resolver.Resolve(name)
		m.resolved[name] = r
	}
	return r
}

// first reports whether this is the first time that something is said about a name.
func (m modelChecker) first(name, text string) bool {
	seen := m.reported[[2]string{name, text}]
	m.reported[[2]string{name, text}] = true
	return !seen
}

// use gives the named model or, if no provider offers that, the fallback.
func (m modelChecker) use(at diag.Site, name string, needs modelNeeds) protocol.Model {
	r := m.resolve(name)
	if r.err != nil {
		missing := fmt.Sprintf("asks for %q, but %v", diag.Brief(name), r.err)
		if needs.fallback == "" || m.resolve(needs.fallback).err != nil {
			if m.first(name, missing) {
				at.Failf("%s", missing).Hint(m.hint)
			}
			return protocol.Model{}
		}
		r = resolution{model: m.resolve(needs.fallback).model, warning: "it " + missing}
	}
	if r.warning != "" && m.first(name, r.model.String()) {
		at.Warnf("uses %s: %s", r.model, r.warning)
	}
	for _, fault := range needs.faults(r.model) {
		if m.first(name, fault.text) {
			at.Errorf("uses %s", fault.text).Hint(fault.hint)
		}
	}
	return r.model
}

// fallbackFor gives the model that takes over from the given one in an outage. One that cannot is
// only warned of, so that a file still runs where just one of its providers has a key.
func (m modelChecker) fallbackFor(at diag.Site, model protocol.Model, needs modelNeeds) protocol.Model {
	if needs.fallback == "" || model.ID == "" {
		return protocol.Model{}
	}
	r := m.resolve(needs.fallback)
	faults := needs.faults(r.model)
	if r.err != nil {
		faults = []modelFault{{text: fmt.Sprintf("%q: %v", diag.Brief(needs.fallback), r.err)}}
	}
	if len(faults) == 0 && r.model != model {
		if r.warning != "" && m.first(needs.fallback, r.model.String()) {
			at.Warnf("falls back to %s: %s", r.model, r.warning)
		}
		return r.model
	}
	if len(faults) > 0 && r.model != model && m.first("fallback", faults[0].text) {
		at.Warnf("cannot fall back to %s", faults[0].text).Hint(faults[0].hint)
	}
	return protocol.Model{}
}
