package grep

import (
	"math"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	// maxLiteral is more bytes than it takes to tell a line from the others.
	maxLiteral = 32
	// maxSpelled is the most runes of a class beyond ASCII whose bytes are listed.
	maxSpelled = 4
)

// literal is a run of bytes, each of which may have several values.
type literal []position

type position struct {
	bytes [256]bool
	// open says that a rune beyond ASCII may stand here too. Since its length is not known, nor is
	// where the rest of the literal is.
	open bool
}

// required returns literals of which every match has one, or none if it finds no such set.
func required(tree *syntax.Regexp) []literal {
	c := chooser{cost: math.Inf(1)}
	c.walk(tree)
	c.endRun()
	return c.best
}

// chooser goes through the parts that every match has, and keeps the set that is cheapest to look for.
type chooser struct {
	run  literal
	best []literal
	cost float64
}

func (c *chooser) walk(tree *syntax.Regexp) {
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			c.add(rangesOf([]rune{r}, tree.Flags))
		}
	case syntax.OpCharClass:
		c.add(tree.Rune)
	case syntax.OpConcat, syntax.OpCapture:
		for _, part := range tree.Sub {
			c.walk(part)
		}
	case syntax.OpPlus:
		c.walk(tree.Sub[0])
		c.endRun()
	case syntax.OpAlternate:
		c.endRun()
		c.offerBranches(tree.Sub)
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
	default:
		c.endRun()
	}
}

func (c *chooser) add(ranges []rune) {
	if len(c.run) >= maxLiteral {
		c.endRun()
	}
	c.run = append(c.run, spell(ranges)...)
}

func (c *chooser) endRun() {
	if len(c.run) > 0 {
		c.offer([]literal{c.run})
		c.run = nil
	}
}

func (c *chooser) offerBranches(branches []*syntax.Regexp) {
	var all []literal
	for _, branch := range branches {
		found := required(branch)
		if found == nil {
			return
		}
		all = append(all, found...)
	}
	c.offer(all)
}

func (c *chooser) offer(set []literal) {
	if cost := costOf(set); cost < c.cost {
		c.best, c.cost = set, cost
	}
}

// spell returns the positions of one rune from some ranges.
func spell(ranges []rune) literal {
	if spelled := spellBeyondASCII(ranges); spelled != nil {
		return spelled
	}
	var only position
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= min(pair[1], utf8.RuneSelf-1); r++ {
			only.bytes[r] = true
		}
		only.open = only.open || pair[1] >= utf8.RuneSelf
	}
	return literal{only}
}

// spellBeyondASCII returns nil unless the runes are few, and of one length.
func spellBeyondASCII(ranges []rune) (spelled literal) {
	count := 0
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			encoded := utf8.AppendRune(nil, r)
			if count++; count == 1 {
				spelled = make(literal, len(encoded))
			}
			// RuneError also matches any byte that is not UTF-8.
			if r < utf8.RuneSelf || r == utf8.RuneError || count > maxSpelled || len(encoded) != len(spelled) {
				return nil
			}
			for i, b := range encoded {
				spelled[i].bytes[b] = true
			}
		}
	}
	return spelled
}
