package expr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	celpb "google.golang.org/genproto/googleapis/api/expr/v1alpha1"
)

// maxCostAhead is low, since the operator validates the workflows of all namespaces in turn.
const maxCostAhead = maxCost / 10

// Allowance bounds the work of all the evaluations that share it.
type Allowance struct{ spent int64 }

// Ahead is a Scope for use before a run. It has only inputs and an item, so an expression whose
// Variables name anything else must not be evaluated in it.
type Ahead struct {
	Scope
	*Allowance
	Inputs map[string]any
	Copy   any
}

// Run implements Scope.
func (a Ahead) Run() Run { return Run{Inputs: a.Inputs} }

// Item implements Scope.
func (a Ahead) Item() (any, error) { return a.Copy, nil }

// Variables lists the names that the expression may read, as Read knows them.
func (e *Expr) Variables() (names []string) {
	for _, ident := range ast.MatchDescendants(ast.NavigateAST(e.checked.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		name := strings.TrimPrefix(ident.AsIdent(), ".")
		if isDeclared(name) && !isLocal(ident) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Branches gives A and B of CONDITION ? A : B, and nothing for any other expression.
func (e *Expr) Branches() (branches []*Expr) {
	whole, err := cel.AstToCheckedExpr(e.checked)
	call := whole.GetExpr().GetCallExpr()
	if err != nil || call.GetFunction() != operators.Conditional {
		return nil
	}
	for _, branch := range call.GetArgs()[1:] {
		tree, err := cel.CheckedExprToAstWithSource(&celpb.CheckedExpr{Expr: branch, TypeMap: whole.GetTypeMap(), ReferenceMap: whole.GetReferenceMap()}, nil)
		if err != nil {
			return nil
		}
		branches = append(branches, newExpr(e.source, tree))
	}
	return branches
}
