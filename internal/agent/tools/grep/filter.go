package grep

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// filter finds literals by their rarest bytes, since the processor looks for one byte many times faster
// than for anything else.
type filter []anchor

// anchor is a byte to look for, and the literals that may be around it.
type anchor struct {
	value    byte
	literals []anchored
	// found is where one of them is next, or the text's length.
	found int
}

// anchored is a literal without its anchor.
type anchored struct{ before, after literal }

func newFilter(set []literal) (f filter) {
	if costOf(set) >= 1 {
		return nil
	}
	for _, l := range set {
		rarest, _ := l.cheapest()
		for value := range l[rarest].values {
			i := slices.IndexFunc(f, func(a anchor) bool { return a.value == value })
			if i < 0 {
				i, f = len(f), append(f, anchor{value: value})
			}
			f[i].literals = append(f[i].literals, anchored{l[:rarest], l[rarest+1:]})
		}
	}
	return f
}

// reset comes before each new text.
func (f filter) reset() {
	for i := range f {
		f[i].found = -1
	}
}

// next returns an index into the first literal whose anchor is not before from, or the text's length.
func (f filter) next(text []byte, from int) int {
	first := len(text)
	for i := range f {
		if f[i].found < from {
			f[i].found = f[i].find(text, from)
		}
		first = min(first, f[i].found)
	}
	return first
}

func (a *anchor) find(text []byte, from int) int {
	for at := from; ; at++ {
		distance := bytes.IndexByte(text[at:], a.value)
		if distance < 0 {
			return len(text)
		}
		at += distance
		for i := range a.literals {
			if l := &a.literals[i]; l.after.starts(text[at+1:]) && l.before.ends(text[:at]) {
				return at
			}
		}
	}
}

// starts reports whether a text may start with the literal.
func (l literal) starts(text []byte) bool {
	for i := range min(len(l), len(text)) {
		if !l[i].bytes[text[i]] {
			return l[i].open && text[i] >= utf8.RuneSelf
		}
	}
	return true
}

// ends reports whether a text may end with the literal.
func (l literal) ends(text []byte) bool {
	for i := range min(len(l), len(text)) {
		if p, b := &l[len(l)-1-i], text[len(text)-1-i]; !p.bytes[b] {
			return p.open && b >= utf8.RuneSelf
		}
	}
	return true
}

// overlaps reports whether the literal may share a byte with a text, whatever is around that.
func (l literal) overlaps(text string) bool {
	for shift := 1 - len(l); shift < len(text); shift++ {
		if l[max(-shift, 0):].starts([]byte(text[max(shift, 0):])) {
			return true
		}
	}
	return false
}

func (p *position) values(yield func(byte) bool) {
	for value := range byte(math.MaxUint8) { // UTF-8 has no byte 255.
		if p.bytes[value] && !yield(value) {
			return
		}
	}
}

// A cost is a rough time for each byte of a text, where the automaton takes 1. It decides only the speed.
const (
	// passCost is that of looking for one byte, stopCost that of finding it, and lineCost that of
	// reading a line that has the whole literal.
	passCost = 0.015
	stopCost = 8
	lineCost = 60
	// togetherness is how much more often bytes follow each other in a pattern's order than by chance.
	togetherness = 4
)

func costOf(set []literal) (sum float64) {
	for _, l := range set {
		_, cost := l.cheapest()
		sum += cost
	}
	return sum
}

// cheapest returns the position that is best to look for, and what it then costs to find the literal.
func (l literal) cheapest() (index int, cost float64) {
	cost = math.Inf(1)
	chance := 1.0 / togetherness
	for i := range l {
		var count, share float64
		for value := range l[i].values {
			count, share = count+1, share+shareOf(value)
		}
		chance *= min(1, togetherness*share)
		if own := count*passCost + share*stopCost; own < cost && count > 0 && !l[i].open {
			index, cost = i, own
		}
	}
	return index, cost + chance*lineCost
}

// commonBytes are those of source code and English, the most frequent first.
const commonBytes = " et\tr\nnaiso0cl,dup.f)(m/x\"g_h1=bT2v:ASEyCRI-{}w3PN4OD6Mk8LF5*B79UV[]G;H'<>z"

// shareOf estimates how much of a text one byte makes up.
func shareOf(value byte) float64 {
	const (
		largest, ratio, smallest = 0.07, 0.94, 0.0005
		// In a script beyond ASCII, the first bytes of most letters are the same.
		firstOfRune, restOfRune = 0.02, 0.002
	)
	switch rank := strings.IndexByte(commonBytes, value); {
	case rank >= 0:
		return largest * math.Pow(ratio, float64(rank))
	case value < utf8.RuneSelf:
		return smallest
	case utf8.RuneStart(value):
		return firstOfRune
	}
	return restOfRune
}
