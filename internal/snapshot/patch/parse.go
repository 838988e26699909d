package patch

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"baton.dev/baton/internal/snapshot/object"
)

var (
	textHeader = regexp.MustCompile(`^diff --git (.+)\n` +
		`(?:new file mode (\d{6})\n|deleted file mode (\d{6})\n|old mode (\d{6})\nnew mode (\d{6})\n)?` +
		`(?:index ([0-9a-f]{7})\.\.([0-9a-f]{7})(?: (\d{6}))?\n)?(?:--- .+\n\+\+\+ .+\n)?`)
	hunkHeader = regexp.MustCompile(`^@@ -(\d{1,9})(,0)?\S* \+(\d{1,9})(,0)?\S* @@ ?(.*)\n$`)
)

// hunk is some lines of a file, before and after a change.
type hunk struct {
	origin
	before, after []string
}

// parseText reads a section that this package has written for a text file. Its versions have short
// ids, or none if only the mode has changed.
func parseText(text string) (s section, hunks []hunk, ok bool) {
	m := textHeader.FindStringSubmatch(text)
	if m == nil {
		return s, nil, false
	}
	name := m[1][:len(m[1])/2]
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	s.path = strings.TrimPrefix(name, "a/")
	s.before.Entry, s.after.Entry = parseEntry(cmp.Or(m[3], m[4], m[8]), m[6]), parseEntry(cmp.Or(m[2], m[5], m[8]), m[7])
	hunks, ok = parseHunks(text[len(m[0]):])
	return s, hunks, ok && strings.HasPrefix(text, s.modes())
}

func parseEntry(mode, id string) object.Entry {
	bits, err := strconv.ParseUint(mode, 8, 32)
	if err != nil {
		return object.Entry{}
	}
	return object.Entry{Mode: object.Mode(bits), ID: object.ID(id)}
}

func parseHunks(text string) (hunks []hunk, ok bool) {
	lines := splitLines([]byte(text))
	for i := 0; i < len(lines); i++ {
		mark, line := lines[i][0], lines[i][1:]
		if mark == '@' {
			m := hunkHeader.FindStringSubmatch(lines[i])
			if m == nil {
				return nil, false
			}
			hunks = append(hunks, hunk{origin: origin{linesAbove(m[1], m[2]), linesAbove(m[3], m[4]), m[5]}})
			continue
		}
		if i+1 < len(lines) && lines[i+1] == noNewline {
			line, i = strings.TrimSuffix(line, "\n"), i+1
		}
		if len(hunks) == 0 || line == "" || mark != ' ' && mark != '-' && mark != '+' {
			return nil, false
		}
		h := &hunks[len(hunks)-1]
		if mark != '+' {
			h.before = append(h.before, line)
		}
		if mark != '-' {
			h.after = append(h.after, line)
		}
	}
	return hunks, true
}

// linesAbove is the reverse of span.
func linesAbove(number, empty string) int {
	n, _ := strconv.Atoi(number) // It has only digits.
	if empty != "" {
		return n
	}
	return n - 1
}
