// Package markdown tells which of a model's texts can safely be given to a parser of Markdown.
package markdown

import "strings"

const (
	maxDepth = 128
	maxWork  = 200_000
	// bytesPerCell makes a long row count too, since a terminal pads all others to its width.
	bytesPerCell = 16
)

// Affordable reports whether a text takes little memory to parse and to show. Each line is tried against
// all the blocks that are open, and each row of a table is filled up to the widest, so 32 KiB can take
// gigabytes. The estimate errs towards no, and the caller then treats the text as plain.
func Affordable(text string) bool {
	var work, depth, columns int
	for line := range strings.Lines(text) {
		depth = max(depth, depthOf(line))
		if pipes := strings.Count(line, "|"); strings.Trim(line, " \t\r\n") == "" {
			columns = 0
		} else if pipes > 0 || columns > 0 {
			columns = max(columns, pipes+1, len(line)/bytesPerCell)
		}
		if work += depth + columns; depth > maxDepth || work > maxWork {
			return false
		}
	}
	return true
}

// depthOf is the most lists and quotes that a line can be in. Each takes a space or a ">" at its start.
func depthOf(line string) int {
	start := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
	return strings.Count(start, " ") + strings.Count(start, ">") + 4*strings.Count(start, "\t")
}
