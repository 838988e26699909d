// Package clip shortens text, and always shows that it did.
package clip

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var terminalCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b(\[[0-?]*[@-~]|\(B)`) })

// ReplaceCodes replaces each of the codes with which a program colors its output or moves the cursor.
func ReplaceCodes(text, with string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return terminalCodes().ReplaceAllLiteralString(text, with)
}

// Line makes one printable line of at most limit characters, and an ellipsis if there were more.
// A terminal's code becomes a space, so that it joins no secret that a mask has seen in two pieces.
func Line(text string, limit int) string {
	line := make([]rune, 0, min(limit, len(text)))
	for _, r := range strings.TrimSpace(ReplaceCodes(text, " ")) {
		switch {
		case len(line) == limit:
			return string(line) + "…"
		case unicode.IsGraphic(r) && r != ' ':
			line = append(line, r)
		case len(line) > 0 && line[len(line)-1] != ' ':
			line = append(line, ' ')
		}
	}
	return string(line)
}

// Middle keeps the first and the last bytes of a text, limit in all.
func Middle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return join(text[:limit/2], text[len(text)-limit/2:], int64(len(text)))
}

func join(head, tail string, total int64) string {
	head, tail = strings.ToValidUTF8(head, ""), strings.ToValidUTF8(tail, "")
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, total-int64(len(head)+len(tail)), tail)
}

// Ends is a writer that does what Middle does, in memory that does not grow with the text.
type Ends struct {
	Limit      int
	head, tail []byte
	total      int64
}

func (e *Ends) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	n := min(len(p), e.Limit/2-len(e.head))
	e.head, e.tail = append(e.head, p[:n]...), append(e.tail, p[n:]...)
	if len(e.tail) > 2*e.Limit {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.Limit:]...)
	}
	return len(p), nil
}

func (e *Ends) String() string {
	if e.total <= int64(e.Limit) {
		return string(e.head) + string(e.tail)
	}
	return join(string(e.head), string(e.tail[len(e.tail)-e.Limit/2:]), e.total)
}

// List names each of some files once and in order, as far as a message has room.
func List(names []string) string {
	const room = 400
	return Line(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "), room)
}

// Redact replaces a secret, and any long start of it, since programs cut short what they quote.
func Redact(text, secret string) string {
	const minPrefix = 8
	for length := len(secret); length >= min(minPrefix, len(secret)) && length > 0; length-- {
		text = strings.ReplaceAll(text, secret[:length], "[redacted]")
	}
	return text
}
