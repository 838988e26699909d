package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
)

// reference is a name that an expression reads. For a step, access is steps.NAME or steps["NAME"].
type reference struct {
	name   string
	access ast.NavigableExpr
}

// references only parses, so it works in a workflow with errors. It finds none if that fails.
func references(source string) (found []reference, info *ast.SourceInfo) {
	library, err := celLibrary()
	if err != nil || len(source) > maxLength {
		return nil, nil
	}
	parsed, issues := library.Parse(source)
	if issues.Err() != nil {
		return nil, nil
	}
	tree := parsed.NativeRep()
	for _, ident := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		switch name := strings.TrimPrefix(ident.AsIdent(), "."); {
		case isLocal(ident):
		case name == VarSteps:
			if access, step, named := member(ident); named {
				found = append(found, reference{step, access})
			}
		case slices.Contains([]string{VarPrev, VarItem, VarIndex, VarIteration}, name):
			found = append(found, reference{name: name})
		}
	}
	return found, tree.SourceInfo()
}

// References lists the steps that an expression reads, and the variables whose meaning depends on its place.
func References(source string) (names []string) {
	found, _ := references(source)
	for _, r := range found {
		names = append(names, r.name)
	}
	return names
}

// RenameStep makes an expression read a step under another name, and changes nothing else in it.
func RenameStep(source, from, to string) string {
	found, info := references(source)
	// The parser places a selection at its dot, and an index at its string. A macro may repeat either.
	var positions []int
	for _, r := range found {
		if r.access == nil || r.name != from {
			continue
		}
		id := r.access.ID()
		if r.access.Kind() == ast.CallKind {
			id = r.access.AsCall().Args()[1].ID()
		}
		if at, known := info.GetOffsetRange(id); known {
			positions = append(positions, len(string([]rune(source)[:at.Start])))
		}
	}
	slices.Sort(positions)
	for _, at := range slices.Backward(slices.Compact(positions)) {
		before, after, spelt := strings.Cut(source[at:], from)
		switch isKeyword := slices.Contains([]string{"in", "true", "false", "null"}, to); {
		case !spelt:
		case strings.TrimSpace(before) == "." && (strings.Contains(to, "-") || isKeyword):
			source = source[:at] + "[" + strconv.Quote(to) + "]" + after
		default:
			source = source[:at] + before + to + after
		}
	}
	return source
}
