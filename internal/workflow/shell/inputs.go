package shell

import "mvdan.cc/sh/v3/syntax"

// An input of the type command is code by declaration. The compiler lets only the person who starts
// a run, or a workflow's own text, give one its value.

var withArguments = &danger{"in quotes or with other words, and a command must stand alone",
	`give it values through env, and a wrapper a shell, as in timeout 60 sh -c {{inputs.test}}`}

// evaluated runs a variable's value, where the variable is a whole command.
var evaluated = quoting{`eval "`, `"`}

// wholeCommands finds the markers that are all the words of a command and have no quotes.
func wholeCommands(file *syntax.File) map[int]bool {
	numbers := map[int]bool{}
	for node := range syntax.Preorder(file) {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) == 1 {
			if word := call.Args[0].Lit(); word != "" && markerPattern.FindString(word) == word {
				numbers[markerNumber(word)] = true
			}
		}
	}
	return numbers
}

// placeOfCommand is what becomes of a marker's place, if the marker stands for a command.
func placeOfCommand(at place, whole bool) place {
	switch {
	case at.danger == asCode:
		at.danger = nil
	case at.danger == asCommand && whole:
		at = place{quoting: evaluated}
	case at.danger == asCommand:
		at.danger = withArguments
	}
	return at
}
