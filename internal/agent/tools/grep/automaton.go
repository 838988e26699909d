package grep

import (
	"bufio"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	// maxMemory bounds the states, of which some patterns have millions.
	maxMemory   = 16 << 20
	pointerSize = 8
	// noRune stands before and after a line.
	noRune = -1
)

// automaton is deterministic, and makes each state when a text first needs it.
type automaton struct {
	program *syntax.Prog
	// plain decides the lines that need a new state when there is no room for one.
	plain *regexp.Regexp
	room  int

	start  *state
	states map[string]*state
	// bounds divide the runes beyond ASCII into ranges, within which the program tells none apart.
	bounds []rune
	// seen has a mark for each instruction, during a step.
	seen []bool
}

type state struct {
	// byByte is nil for a step that is not known yet, or that matches. It is also nil for CR and for the
	// bytes beyond ASCII, whose steps are in byRange.
	byByte  [256]*state
	byRange []*state
	// threads are the instructions that the runes so far have led to.
	threads []uint32
	// previous is noRune, or stands for the last rune as one that is, or is not, part of a word.
	previous rune
}

// matched follows a state in which the line is known to match.
var matched = new(state)

func newAutomaton(program *syntax.Prog, plain *regexp.Regexp) *automaton {
	a := &automaton{program: program, plain: plain, room: maxMemory, states: map[string]*state{}, seen: make([]bool, len(program.Inst))}
	bounds := map[rune]bool{utf8.RuneSelf: true}
	for _, inst := range program.Inst {
		for pair := range slices.Chunk(rangesOf(inst.Rune, syntax.Flags(inst.Arg)), 2) {
			bounds[pair[0]], bounds[pair[1]+1] = true, true
		}
	}
	for bound := range bounds {
		if bound >= utf8.RuneSelf {
			a.bounds = append(a.bounds, bound)
		}
	}
	slices.Sort(a.bounds)
	a.start = a.stateOf(nil, noRune)
	return a
}

// rangesOf turns one rune into the ranges, as pairs, that it matches. Anything else is such pairs already.
func rangesOf(runes []rune, flags syntax.Flags) []rune {
	if len(runes) != 1 {
		return runes
	}
	ranges := []rune{runes[0], runes[0]}
	for r := unicode.SimpleFold(runes[0]); flags&syntax.FoldCase != 0 && r != runes[0]; r = unicode.SimpleFold(r) {
		ranges = append(ranges, r, r)
	}
	return ranges
}

// find returns an index into the first line that matches, or -1.
func (a *automaton) find(text []byte) int {
	at := a.start
	for i := 0; ; {
		if at, i = at.run(text, i); i == len(text) {
			if i > 0 && text[i-1] != '\n' && a.follow(at, '\n') == matched {
				return i - 1
			}
			return -1
		}
		r, width := utf8.DecodeRune(text[i:])
		if r == '\r' && (i+1 == len(text) || text[i+1] == '\n') {
			i++
			continue
		}
		switch at = a.follow(at, r); at {
		case matched:
			return i
		case nil:
			start, end := lineAround(text, i)
			if _, line, _ := bufio.ScanLines(text[start:end], true); a.plain.Match(line) {
				return i
			} else if end == len(text) {
				return -1
			}
			at, i = a.start, end
		default:
			i += width
		}
	}
}

// run takes the steps that are in byByte.
func (s *state) run(text []byte, from int) (*state, int) {
	for i, b := range text[from:] {
		next := s.byByte[b]
		if next == nil {
			return s, from + i
		}
		s = next
	}
	return s, len(text)
}

// follow is step, but remembers the answer.
func (a *automaton) follow(from *state, r rune) *state {
	var known **state
	if r < utf8.RuneSelf && r != '\r' {
		known = &from.byByte[r]
	} else {
		if from.byRange == nil {
			from.byRange = make([]*state, len(a.bounds)+1)
		}
		index, _ := slices.BinarySearch(a.bounds, r+1)
		known = &from.byRange[index]
	}
	if *known != nil {
		return *known
	}
	next := a.step(from, r)
	if next != matched {
		*known = next
	}
	return next
}

// step returns nil if there is no room for the next state.
func (a *automaton) step(from *state, r rune) *state {
	if r == '\n' {
		r = noRune
	}
	context := syntax.EmptyOpContext(from.previous, r)
	clear(a.seen)
	var threads []uint32
	// A match may start anywhere.
	pending := append(slices.Clone(from.threads), uint32(a.program.Start))
	for len(pending) > 0 {
		index := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; a.seen[index] {
			continue
		}
		a.seen[index] = true
		switch inst := &a.program.Inst[index]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.Arg&^uint32(context) == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	switch {
	case r == noRune:
		return a.start
	case syntax.IsWordChar(r):
		return a.stateOf(threads, 'a')
	}
	return a.stateOf(threads, ' ')
}

func (a *automaton) stateOf(threads []uint32, previous rune) *state {
	slices.Sort(threads)
	threads = slices.Compact(threads)
	key := utf8.AppendRune(nil, previous)
	for _, thread := range threads {
		key = binary.AppendUvarint(key, uint64(thread))
	}
	found := a.states[string(key)]
	if found == nil && a.room > 0 {
		found = &state{threads: threads, previous: previous}
		a.states[string(key)] = found
		a.room -= pointerSize * (len(found.byByte) + len(a.bounds) + cap(threads))
	}
	return found
}
