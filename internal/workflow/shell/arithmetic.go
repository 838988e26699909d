package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// In arithmetic, bash takes a variable's value for a further expression, and runs the commands in its
// subscripts. A script may still assign a placeholder and calculate with it, so the value is checked.

// numeric leaves out names too, since one could be that of a variable with other text.
var numeric = regexp.MustCompile(`^[-+*/%().\d\s]*$`)

// Accepts reports whether the script can hold a text in this variable without running it.
func (v Value) Accepts(text string) bool { return !v.Calculated || numeric.MatchString(text) }

var variableName = regexp.MustCompile(`[A-Za-z_]\w*`)

// calculated finds the markers that plain assignments, anywhere in the script, take to arithmetic.
func (s *survey) calculated(file *syntax.File) map[int]bool {
	assigned := map[string][]*syntax.Word{}
	var pending []syntax.Node
	for node := range syntax.Preorder(file) {
		if s.dangers[node] == inArithmetic {
			pending = append(pending, node)
		}
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				assigned[node.Name.Value] = append(assigned[node.Name.Value], node.Value)
			}
		case *syntax.WordIter:
			assigned[node.Name.Value] = append(assigned[node.Name.Value], node.Items...)
		}
	}
	markers, read := map[int]bool{}, map[syntax.Node]bool{}
	for i := 0; i < len(pending); i++ {
		text := spelled(pending[i], read)
		for _, marker := range markerPattern.FindAllString(text, -1) {
			markers[markerNumber(marker)] = true
		}
		for _, name := range variableName.FindAllString(text, -1) {
			for _, word := range assigned[name] {
				pending = append(pending, word)
			}
			delete(assigned, name)
		}
	}
	return markers
}

// spelled is the markers and the names whose values a node passes on as they are, among other text. It
// leaves out the nodes that have been read, since arithmetic can be nested thousands deep.
func spelled(root syntax.Node, read map[syntax.Node]bool) string {
	var text strings.Builder
	syntax.Walk(root, func(node syntax.Node) bool {
		if read[node] {
			return false
		}
		read[node] = true
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.ParamExp:
			return !node.Length && node.Index == nil && node.Repl == nil
		case *syntax.Lit:
			text.WriteString(node.Value + " ")
		case *syntax.SglQuoted:
			text.WriteString(node.Value + " ")
		}
		return true
	})
	return text.String()
}
