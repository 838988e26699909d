// Package grep finds the lines of a text that package regexp would match, in a fraction of the time.
//
// It looks for bytes that every match must have (literals.go, filter.go), and reads only the lines that
// have them, with one table lookup for each byte (automaton.go).
package grep

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
)

// Pattern is a compiled regular expression. It is not safe for concurrent use.
type Pattern struct {
	automaton *automaton
	literals  []literal
	// filter is empty if it is quicker to read all the text.
	filter filter
}

// Compile takes what regexp.Compile takes.
func Compile(expression string) (*Pattern, error) {
	plain, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	tree = tree.Simplify()
	program, err := syntax.Compile(tree)
	if err != nil {
		return nil, err
	}
	literals := required(tree)
	return &Pattern{automaton: newAutomaton(program, plain), literals: literals, filter: newFilter(literals)}, nil
}

// Lines yields where each line that matches starts, and where the next one does. A line is matched
// without its LF or CRLF.
func (p *Pattern) Lines(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		p.filter.reset()
		for from := 0; from < len(text); {
			start, end := from, len(text)
			if len(p.filter) > 0 {
				candidate := p.filter.next(text, from)
				if candidate == len(text) {
					return
				}
				start, end = lineAround(text, candidate)
			}
			if at := p.automaton.find(text[start:end]); at >= 0 {
				if start, end = lineAround(text, start+at); !yield(start, end) {
					return
				}
			}
			from = end
		}
	}
}

// MayMatch is false for a text that lacks what every match has. The answer also holds after parts of
// the text have been replaced by texts that the pattern Avoids.
func (p *Pattern) MayMatch(text []byte) bool {
	p.filter.reset()
	return len(p.filter) == 0 || p.filter.next(text, 0) < len(text)
}

// Avoids reports whether what MayMatch looks for cannot overlap any of some texts, which are ASCII.
func (p *Pattern) Avoids(texts []string) bool {
	return len(p.filter) > 0 && !slices.ContainsFunc(p.literals, func(l literal) bool { return slices.ContainsFunc(texts, l.overlaps) })
}

// lineAround includes the line's end.
func lineAround(text []byte, at int) (start, end int) {
	start, end = bytes.LastIndexByte(text[:at], '\n')+1, len(text)
	if length := bytes.IndexByte(text[at:], '\n'); length >= 0 {
		end = at + length + 1
	}
	return start, end
}
