package tools

import (
	"bytes"
	"fmt"
	"strings"

	"baton.dev/baton/internal/agent/workspace"
)

// excerpt writes the lines of one file that match, and those around them. It is given all lines, in order.
type excerpt struct {
	builtin
	name   string
	around int
	out    *strings.Builder

	// number is that of the latest line, and showUntil that of the last which follows a match closely enough.
	number, showUntil int
	// before has the latest lines that were not shown, for a match that may follow.
	before []byte
}

// pass takes lines that do not match.
func (e *excerpt) pass(lines []byte) {
	for line := range bytes.Lines(lines) {
		if e.number >= e.showUntil {
			break
		}
		e.show('-', line)
		lines = lines[len(line):]
	}
	e.number += countLines(lines)
	e.before = lastLines(append(e.before, lastLines(lines, e.around)...), e.around)
}

func (e *excerpt) match(line []byte) {
	e.number -= countLines(e.before)
	for earlier := range bytes.Lines(e.before) {
		e.show('-', earlier)
	}
	e.show(':', line)
	e.before, e.showUntil = e.before[:0], e.number+e.around
}

func (e *excerpt) show(mark rune, line []byte) {
	e.number++
	text := e.shorten(string(workspace.WithoutEnd(line)), maxMatchShown)
	fmt.Fprintf(e.out, "%s%c%d%c%s\n", e.place.Relative(e.name), mark, e.number, mark, text)
}

// countLines leaves out a last line without an end, which no match can follow.
func countLines(lines []byte) int { return bytes.Count(lines, []byte{'\n'}) }

func lastLines(lines []byte, count int) []byte {
	start := len(lines)
	for ; count > 0 && start > 0; count-- {
		start = bytes.LastIndexByte(lines[:start-1], '\n') + 1
	}
	return lines[start:]
}
