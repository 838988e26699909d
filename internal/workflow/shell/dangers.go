package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// danger is a kind of place where no quoting keeps a value from being run or misread.
type danger struct{ where, hint string }

var (
	inArithmetic = &danger{"in arithmetic, where the shell can run what a value holds",
		"calculate in the placeholder, as in ${{ index + 1 }}, or compare with [ A -eq B ]"}
	inSubscript = &danger{"in a subscript, where the shell can run what a value holds",
		"choose the element in the placeholder, as in ${{ inputs.names[index] }}"}
	asName = &danger{"where the shell takes the name of a variable or a descriptor, and can run what a value holds",
		"write the name out, and keep the placeholder for the value"}
	inEvaluatedVariable = &danger{"in a variable whose value the shell evaluates",
		"assign it to a plain variable"}
	asCommand = &danger{"as the name of a command, where a value would choose what runs",
		"write the command out, choose between commands with case, or use {{inputs.NAME}} of an input with type: command"}
	asCode = &danger{"in text that is run as code",
		`pass it as an argument, as in sh -c 'echo "$1"' sh {{input}}, or through env`}
	asFormat = &danger{"in the format of printf, which would interpret the value",
		`write printf '%s\n' {{input}}`}
	inSplitOperand = &danger{"in an unquoted expansion, whose words test would take as operators",
		"put the expansion in double quotes"}
	inExpansion = &danger{"in a part of ${…} where it cannot be quoted",
		"assign it to a variable first, and quote that"}
	asDelimiter = &danger{"in the delimiter of a here-document",
		"use a fixed word such as EOF; no value can end the document"}
	inClosedHereDoc = &danger{"in a quoted here-document that cannot take a value",
		"use a plain word as its delimiter, as in <<'EOF'"}
	inBackquotes = &danger{"in backquotes with a backslash or a here-document, which the shell reads twice",
		"write $(…) in place of the backquotes"}
	afterJoiner = &danger{`right after a $ or a \, which would act on it`,
		`write \$ or \\ for the character itself`}
	inUnknownPlace = &danger{"in a place that cannot take a value",
		"use it as an argument, in an assignment or in a here-document"}
)

// evaluatedVariables are those whose values bash expands, or takes as arithmetic.
var evaluatedVariables = []string{"BASH_ENV", "ENV", "PS4", "PROMPT_COMMAND", "HISTCMD", "OPTIND", "RANDOM", "SECONDS", "SRANDOM"}

// Evaluates reports whether the shell would run what the variable holds.
func Evaluates(variable string) bool { return slices.Contains(evaluatedVariables, variable) }

// attributes are what a script says of its variables, anywhere in it.
type attributes struct {
	// evaluated adds integers and references to evaluatedVariables.
	evaluated map[string]bool
	arrays    map[string]bool
}

func attributesOf(file *syntax.File) attributes {
	a := attributes{evaluated: map[string]bool{}, arrays: map[string]bool{}}
	for _, name := range evaluatedVariables {
		a.evaluated[name] = true
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && (node.Array != nil || node.Index != nil) {
				a.arrays[node.Name.Value] = true
			}
		case *syntax.DeclClause:
			noteDeclared(a.evaluated, node, "in")
			noteDeclared(a.arrays, node, "aA")
		}
	}
	return a
}

// noteDeclared adds the names of a declaration that has one of the options.
func noteDeclared(names map[string]bool, declaration *syntax.DeclClause, letters string) {
	hasOption := false
	for _, arg := range declaration.Args {
		if arg.Name == nil {
			hasOption = hasOption || arg.Value != nil && isOption(wordText(arg.Value), letters)
		} else if hasOption {
			names[arg.Name.Value] = true
		}
	}
}

// isOption reports whether a word is a cluster of short options with one of the letters.
func isOption(word, letters string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.ContainsAny(word, letters)
}

// dangers holds the nodes in which no placeholder may stand.
type dangers map[syntax.Node]*danger

// find marks the dangerous children of a node.
func (d dangers) find(node syntax.Node, declared attributes) {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		d[node.X] = inArithmetic
	case *syntax.ArithmCmd:
		d[node.X] = inArithmetic
	case *syntax.CStyleLoop:
		markAll(d, inArithmetic, node.Init, node.Cond, node.Post)
	case *syntax.LetClause:
		markAll(d, inArithmetic, node.Exprs...)
	case *syntax.BinaryTest:
		if slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}, node.Op) {
			markAll(d, inArithmetic, node.X, node.Y)
		}
	case *syntax.UnaryTest:
		if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
			d[node.X] = asName
		}
	case *syntax.ParamExp:
		d.findInExpansion(node)
	case *syntax.Redirect:
		d.findInRedirect(node)
	case *syntax.CoprocClause:
		d[node.Name] = asName
	case *syntax.CallExpr:
		d.findInCommand(node.Args)
	case *syntax.Stmt:
		d.findInInput(node)
	default:
		d.findInAssignment(node, declared)
	}
}

func markAll[N syntax.Node](d dangers, danger *danger, nodes ...N) {
	for _, node := range nodes {
		d[node] = danger
	}
}

// descriptorElement starts {NAME[SUBSCRIPT]}>FILE, which assigns to an element of an array.
var descriptorElement = regexp.MustCompile(`^\{\w+\[`)

func (d dangers) findInAssignment(node syntax.Node, declared attributes) {
	switch node := node.(type) {
	case *syntax.Assign:
		d[node.Index] = inSubscript
		if node.Name == nil {
			d[node.Value] = asName
		} else if declared.evaluated[node.Name.Value] {
			d[node.Value], d[node.Array] = inEvaluatedVariable, inEvaluatedVariable
		}
	case *syntax.Word:
		if descriptorElement.MatchString(wordText(node)) {
			markAll(d, inSubscript, node.Parts...)
		}
	case *syntax.ArrayElem:
		d[node.Index] = inSubscript
	case *syntax.WordIter:
		if declared.evaluated[node.Name.Value] {
			markAll(d, inEvaluatedVariable, node.Items...)
		}
	case *syntax.DeclClause:
		// For an array, a declaration reads a value in parentheses as a list of words to expand.
		for _, arg := range node.Args {
			if arg.Name != nil && declared.arrays[arg.Name.Value] {
				d[arg.Value] = inEvaluatedVariable
			}
		}
	}
}

// findInExpansion allows a placeholder only as the default or the alternative of a variable.
func (d dangers) findInExpansion(node *syntax.ParamExp) {
	d[node.Index] = inSubscript
	if node.Slice != nil {
		markAll(d, inArithmetic, node.Slice.Offset, node.Slice.Length)
	}
	if node.Repl != nil {
		markAll(d, inExpansion, node.Repl.Orig, node.Repl.With)
	}
	if node.Exp == nil || node.Exp.Word == nil {
		return
	}
	switch node.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		for _, part := range node.Exp.Word.Parts {
			// Whether single quotes count depends on what is around the expansion.
			if _, isSingle := part.(*syntax.SglQuoted); isSingle {
				d[part] = inExpansion
			}
		}
	default:
		d[node.Exp.Word] = inExpansion
	}
}

func (d dangers) findInRedirect(node *syntax.Redirect) {
	switch node.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		d[node.Word] = asDelimiter
	case syntax.DplIn, syntax.DplOut: // Bash expands the word a second time if it is no number.
		d[node.Word] = asName
	}
}
