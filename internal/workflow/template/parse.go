package template

import (
	"regexp"
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
)

// RootFacts goes before the name of a fact that is to be that of the workspace, whatever the step's workdir.
const RootFacts = "root."

const escapeHint = `write \{{ for the braces themselves, or ${{ … }} for an expression`

// NamePattern is that of the names of steps and inputs.
var NamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// variables are the names that templates know beside those of steps and facts.
var variables = []string{expr.VarInput, expr.VarInputs, expr.VarPrev, expr.VarJournal, expr.VarItem, expr.VarIndex, expr.VarIteration}

// Reserved reports whether {{name}} has a meaning of its own, so that no step can have the name.
func Reserved(name string) bool { return slices.Contains(variables, name) || isFact(name) }

func isFact(name string) bool { return slices.Contains(protocol.Facts, protocol.Fact(name)) }

// Parse compiles a text that an agent will get.
func Parse(at diag.Site, source string, names expr.Compiler) Template {
	var parts Template
	span := -1 // The position of the open <context> among the parts.
	for _, token := range scan(source) {
		at := at.Near(token.source)
		switch {
		case token.kind == tokenName:
			parts = append(parts, namedPart(at, token, names))
		case token.kind == tokenExpr:
			parts = append(parts, expressionPart(at, token, names))
		case token.kind == tokenUnclosed:
			line, _, _ := strings.Cut(token.source, "\n")
			at.Failf("has %s, which is never closed", diag.Brief(line)).Hint(`end it with }}, or write \` + token.text + " for the text itself")
		case token.kind == tokenCloseSpan && span >= 0:
			parts, span = append(parts[:span], spanPart(at, parts[span].Literal, slices.Clone(parts[span+1:]))), -1
		default:
			if token.kind == tokenOpenSpan && span < 0 {
				span = len(parts)
			}
			parts = append(parts, literalPart(token))
		}
	}
	return parts
}

// ParsePlain compiles a text that no agent renders, and that so cannot depend on the workspace.
func ParsePlain(at diag.Site, source string, names expr.Compiler) Template {
	parts := Parse(at, source, names)
	for _, part := range parts {
		if part.Fact != "" || part.Span != nil {
			at.Near(part.Source).Errorf("cannot use %s, since no agent reads the workspace for it", diag.Brief(part.Source)).
				Hint("have a run step print it, and use that step's output")
		}
	}
	return parts
}

func literalPart(token token) Part {
	if token.source == token.text {
		return Part{Literal: token.text}
	}
	return Part{Source: token.source, Literal: token.text}
}

// faultyPart takes the place of a placeholder that has been reported. It keeps a script around it well-formed.
func faultyPart(token token) Part { return Part{Source: token.source, Literal: "_"} }

func expressionPart(at diag.Site, token token, names expr.Compiler) Part {
	if token.text == "" {
		at.Failf("has an empty expression").Hint(escapeHint)
	}
	compiled := names.Any(at, token.text)
	if compiled == nil {
		return faultyPart(token)
	}
	return Part{Source: token.source, Expr: compiled}
}

func namedPart(at diag.Site, token token, names expr.Compiler) Part {
	name := token.text
	input, isInput := strings.CutPrefix(name, expr.VarInputs+".")
	fact, atRoot := strings.CutPrefix(name, RootFacts)
	switch {
	case isFact(fact):
		return Part{Source: token.source, Fact: protocol.Fact(fact), AtRoot: atRoot}
	case isInput && NamePattern.MatchString(input):
		names.CheckInput(at, input)
		return Part{Source: token.source, Variable: name}
	case slices.Contains(variables, name):
		names.ReadsVariable(at, name)
		return Part{Source: token.source, Variable: name}
	case names.HasStep(name):
		names.ReadsStep(at, name, "output")
		return Part{Source: token.source, Variable: expr.StepVariable(name, "output")}
	}
	reportUnknown(at, token, names.Env)
	return faultyPart(token)
}

func reportUnknown(at diag.Site, token token, env *expr.Env) {
	advice := at.Failf("has %s, which is not a step or a known name", diag.Brief(token.source))
	switch head, _, dotted := strings.Cut(token.text, "."); {
	case head == expr.VarEvent && !env.HasStep(head) && !env.HasInput(token.text):
		advice.Hint("write ${{ " + diag.Brief(token.text) + " }}")
	case dotted && env.HasStep(head):
		advice.Hint("write ${{ steps." + diag.Brief(token.text) + " }}")
	case dotted && slices.Contains([]string{expr.VarSteps, expr.VarInputs, expr.VarItem, "run"}, head):
		advice.Hint("write ${{ " + diag.Brief(token.text) + " }}")
	case env.HasInput(token.text):
		advice.Hint("write {{inputs." + diag.Brief(token.text) + "}}")
	}
	names := slices.Concat(env.Steps(), variables)
	for _, fact := range protocol.Facts {
		names = append(names, string(fact))
	}
	advice.Suggest(token.text, names).Hint(escapeHint)
}
