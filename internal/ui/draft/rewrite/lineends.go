package rewrite

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const byteOrderMark = "\ufeff"

var lineBreak = regexp.MustCompile(`\r\n|\r|\n`)

// RestoreEncoding gives an edited text, which has plain newlines, the byte order mark and the line
// ends of the original. A new line ends like the one in whose place it is.
func RestoreEncoding(original, edited string) string {
	body, marked := strings.CutPrefix(original, byteOrderMark)
	var out strings.Builder
	if marked {
		out.WriteString(byteOrderMark)
	}
	if !strings.Contains(body, "\r") {
		return out.String() + edited
	}
	ends, plain := lineBreak.FindAllString(body, -1), lineBreak.ReplaceAllString(body, "\n")
	line, at := 0, 0
	end := func() string { return ends[min(line, len(ends)-1)] }
	for _, edit := range append(udiff.Lines(plain, edited), udiff.Edit{Start: len(plain), End: len(plain)}) {
		for kept := range strings.Lines(plain[at:edit.Start]) {
			out.WriteString(strings.Replace(kept, "\n", end(), 1))
			line++
		}
		out.WriteString(strings.ReplaceAll(edit.New, "\n", end()))
		line, at = line+strings.Count(plain[edit.Start:edit.End], "\n"), edit.End
	}
	return out.String()
}
