package patch

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	contextLines = 3
	maxHeading   = 80
	noNewline    = "\\ No newline at end of file\n"
)

// origin says where in a file some lines are: how many come before them in each version, and the last heading of those.
type origin struct {
	beforeStart, afterStart int
	heading                 string
}

// writeHunks writes edits in the unified format.
func writeHunks(out *strings.Builder, at origin, before, after []string, edits []edit) {
	heading, searched := at.heading, 0
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		first, last := edits[0], edits[n-1]
		above, below := min(contextLines, first.Start), min(contextLines, len(before)-last.End)
		start := first.Start - above
		for ; searched < start; searched++ {
			if isHeading(before[searched]) {
				heading = before[searched]
			}
		}
		fmt.Fprintf(out, "@@ -%s +%s @@%s\n", span(at.beforeStart+start, at.beforeStart+last.End+below),
			span(at.afterStart+first.ReplStart-above, at.afterStart+last.ReplEnd+below), formatHeading(heading))
		for _, e := range edits[:n] {
			writeLines(out, ' ', before[start:e.Start])
			writeLines(out, '-', before[e.Start:e.End])
			writeLines(out, '+', after[e.ReplStart:e.ReplEnd])
			start = e.End
		}
		writeLines(out, ' ', before[start:start+below])
		edits = edits[n:]
	}
}

// isHeading is git's rule for a line that may begin a function.
func isHeading(line string) bool {
	c := line[0]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c == '$'
}

func formatHeading(line string) string {
	if line == "" {
		return ""
	}
	return " " + strings.TrimSpace(strings.ToValidUTF8(line[:min(len(line), maxHeading)], ""))
}

func span(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return strconv.Itoa(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func writeLines(out *strings.Builder, mark byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(mark)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n" + noNewline)
		}
	}
}
