package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"baton.dev/baton/internal/source/diag"
)

// bindNames checks the variables that an expression reads, and reports whether all exist. It turns
// each way to write a step's field or an input into the one variable that is declared for it.
func (c Compiler) bindNames(at diag.Site, tree *ast.AST) bool {
	known := true
	for _, ident := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		switch name := strings.TrimPrefix(ident.AsIdent(), "."); {
		case isLocal(ident):
		case name == VarSteps:
			known = c.bindStep(at, ident) && known
		case name == VarInputs:
			if access, input, found := member(ident); found {
				known = c.CheckInput(at.Near(input), input) && known
				rename(access, InputVariable(input))
			} else {
				c.ReadsVariable(at.Near(name), name)
			}
		case name == VarEvent:
			known = c.bindEvent(at, ident) && known
		case name == "run":
			if _, field, found := member(ident); found {
				c.ReadsVariable(at.Near(field), name+"."+field)
			}
		case variables[name].celType != nil:
			c.ReadsVariable(at.Near(name), name)
		case c.HasStep(name) && !isQualifier(ident) && !isTypeName(c.cel, name):
			at.Near(name).Failf("reads %s, which is not a variable", name).Hint("write " + stepPath(name) + ".output")
			known = false
		}
	}
	return known
}

func (c Compiler) bindStep(at diag.Site, steps ast.NavigableExpr) bool {
	step, name, found := member(steps)
	if !found {
		at.Near(VarSteps).Failf("reads steps without naming one").Hint(`write steps.NAME or steps["NAME"], with the name spelt out`)
		return false
	}
	at = at.Near(name)
	if !c.HasStep(name) {
		advice := at.Failf("reads step '%s', which does not exist", diag.Brief(name))
		if i := slices.IndexFunc(c.steps, func(s string) bool { return strings.HasPrefix(s, name+"-") }); i >= 0 {
			advice.Hint(`CEL reads "-" as minus; write ` + stepPath(c.steps[i]))
		}
		advice.Suggest(name, c.steps)
		return false
	}
	access, field, _ := member(step)
	c.ReadsStep(at, name, field)
	if _, found := stepFields[field]; !found {
		fields := slices.Sorted(maps.Keys(stepFields))
		at.Failf("reads %s, which is not a field of a step", stepPath(name)+"."+diag.Brief(field)).
			Suggest(field, fields).Hint("a step has " + strings.Join(fields, ", "))
		return false
	}
	rename(access, StepVariable(name, field))
	return true
}

func stepPath(name string) string {
	if strings.Contains(name, "-") {
		return VarSteps + `["` + name + `"]`
	}
	return VarSteps + "." + name
}

// isQualifier reports whether an identifier is the first part of run.name, or of a function's name.
func isQualifier(ident ast.NavigableExpr) bool {
	return slices.Contains([]string{"run", "regex", "lists", "strings", "optional"}, ident.AsIdent())
}

func isTypeName(env *cel.Env, name string) bool {
	_, found := env.CELTypeProvider().FindIdent(name)
	return found
}

// member finds the operand.NAME or operand["NAME"] around an operand.
func member(operand ast.NavigableExpr) (access ast.NavigableExpr, name string, found bool) {
	access, hasParent := operand.Parent()
	switch {
	case !hasParent:
	case access.Kind() == ast.SelectKind && !access.AsSelect().IsTestOnly():
		return access, access.AsSelect().FieldName(), true
	case access.Kind() == ast.CallKind && access.AsCall().FunctionName() == operators.Index:
		name, found = stringLiteral(access.AsCall().Args()[1])
	}
	return access, name, found
}

func stringLiteral(expr ast.Expr) (string, bool) {
	text, isString := expr.AsLiteral().(types.String)
	return string(text), isString
}

func rename(expr ast.Expr, variable string) {
	expr.SetKindCase(ast.NewExprFactory().NewIdent(expr.ID(), variable))
}

// isLocal reports whether a macro around an identifier defines it, as in files.map(item, …).
func isLocal(ident ast.NavigableExpr) bool {
	name := ident.AsIdent()
	for inner := ident; ; {
		outer, found := inner.Parent()
		if !found {
			return false
		}
		if outer.Kind() == ast.ComprehensionKind {
			loop := outer.AsComprehension()
			inside := inner.ID() != loop.IterRange().ID() && inner.ID() != loop.AccuInit().ID()
			if inside && (name == loop.IterVar() || name == loop.IterVar2() || name == loop.AccuVar()) {
				return true
			}
		}
		inner = outer
	}
}
