package draft

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/formats/arcturn"
)

var (
	stageMarker  = regexp.MustCompile(`^\d+[.)][\s\p{Zs}]*`)
	branchMarker = regexp.MustCompile(`^[\s\p{Zs}]*[-*+][\s\p{Zs}]*`)
)

// text writes the frontmatter and the steps, and keeps each line that has not changed.
func (m *markdownWorkflow) text() (string, error) {
	steps, err := m.stepLines()
	if err != nil {
		return "", err
	}
	text := strings.Join(append(m.headerLines(), steps...), "\n")
	if strings.HasSuffix(m.file.Text, "\n") || m.file.Text == "" {
		text += "\n"
	}
	f, problems := source.FromBytes(m.file.Path, []byte(text))
	if f == nil {
		return "", errors.New(problems[0].Message)
	}
	if !m.says(readMarkdown(f)) {
		return "", errors.New("arcturn would read that line as something else, as it does a prompt that starts with @ or [")
	}
	return text, nil
}

// says reports whether another file has the same settings, prose and steps.
func (m *markdownWorkflow) says(other *markdownWorkflow) bool {
	before, after := m.outline, other.outline
	return before.Preamble == after.Preamble && before.Contracts == after.Contracts && maps.Equal(m.settings(), other.settings()) &&
		slices.EqualFunc(newTree(m.spec).nodes[1:], newTree(other.spec).nodes[1:], func(a, b *node) bool {
			wanted, _ := entryOf(a.Value)
			got, _ := entryOf(b.Value)
			return a.path == b.path && reflect.DeepEqual(wanted, got)
		})
}

func (m *markdownWorkflow) settings() map[string]string {
	settings := map[string]string{}
	for _, key := range arcturn.SettingKeys() {
		if v := m.spec.Get(key); v != nil {
			settings[key] = v.Text
		}
	}
	return settings
}

// entryOf is a step without its members, as arcturn would read it.
func entryOf(step *rewrite.Value) (entry arcturn.Entry, _ error) {
	data, _ := json.Marshal(step.Plain()) // It came from JSON.
	if json.Unmarshal(data, &entry) != nil {
		return entry, errors.New("judges is a number, race is a list, and the other fields are texts")
	}
	entry.Steps, entry.Role = nil, strings.ToLower(entry.Role)
	if entry.Parallel != nil {
		entry.Label = entry.Text()
	}
	if len(entry.Race) == 0 {
		entry.Race = nil
	}
	return entry, nil
}

func (m *markdownWorkflow) lines(first, end int) (lines []string) {
	for line := first; line < end; line++ {
		lines = append(lines, m.file.Line(line))
	}
	return lines
}

func (m *markdownWorkflow) headerLines() []string {
	lines, settings := m.lines(1, m.body), m.settings()
	for _, key := range arcturn.SettingKeys() {
		value, wanted := settings[key]
		switch written := m.header.Get(key); {
		case written == nil && wanted:
			if lines == nil {
				lines = []string{"---", "---"}
			}
			lines = slices.Insert(lines, len(lines)-1, arcturn.Setting(key, value))
		case written != nil && !wanted:
			return slices.Delete(lines, written.Line-1, written.Line) // A change is to one setting.
		case written != nil && written.Text != value:
			lines[written.Line-1] = arcturn.Setting(key, value)
		}
	}
	return lines
}

// stepLines are those after the frontmatter. What stands above a step, such as a contract, goes along with it.
func (m *markdownWorkflow) stepLines() (lines []string, _ error) {
	written := slices.SortedFunc(maps.Keys(m.read), func(a, b *rewrite.Value) int { return cmp.Compare(a.Line, b.Line) })
	first, end := m.file.Lines()+1, m.file.Lines()+1
	above := map[*rewrite.Value][]string{}
	var spacing []string // The blank lines between stages.
	for i, step := range written {
		if i == 0 {
			first = step.Line
		} else if above[step] = m.lines(end, step.Line); isBlank(above[step]) && stageMarker.MatchString(m.file.Line(step.Line)) {
			spacing = above[step]
		}
		end = step.Line + 1
	}
	lines = m.lines(m.body, first)
	for i, step := range newTree(m.spec).nodes[1:] {
		gap, known := above[step.Value]
		delete(above, step.Value)
		switch isStage := step.parent.parent == nil; {
		case !isBlank(gap) || i > 0 && known && step.Value != m.moved:
			lines = append(lines, gap...)
		case i > 0 && isStage:
			lines = append(lines, spacing...)
		}
		line, err := m.line(step, written)
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
	for _, deleted := range written {
		if !isBlank(above[deleted]) {
			lines = append(lines, above[deleted]...)
		}
	}
	return append(lines, m.lines(end, m.file.Lines()+1)...), nil
}

func isBlank(lines []string) bool { return strings.TrimSpace(strings.Join(lines, "")) == "" }

func (m *markdownWorkflow) line(step *node, written []*rewrite.Value) (string, error) {
	wanted, err := entryOf(step.Value)
	if err != nil {
		return "", err
	}
	was, line := m.read[step.Value], m.file.Line(step.Line)
	text := line[len(cmp.Or(stageMarker.FindString(line), branchMarker.FindString(line))):]
	samePrefix := wanted
	samePrefix.Prompt, samePrefix.Line = was.Prompt, was.Line
	switch {
	case step.Line == 0 || !reflect.DeepEqual(samePrefix, was) || was.Prompt == "" && wanted.Prompt != "":
		text = wanted.Text()
	case wanted.Prompt != was.Prompt:
		text = strings.TrimSuffix(strings.TrimRightFunc(text, unicode.IsSpace), was.Prompt) + wanted.Prompt
	}
	marker := m.marker(step, written)
	if bare := strings.TrimRightFunc(marker, unicode.IsSpace); text != "" && bare == marker {
		marker += " "
	} else if text == "" && step.Line == 0 {
		marker = bare
	}
	return marker + text, nil
}

// marker is the step's number or dash, in the style of its own line or else of the first of its kind.
func (m *markdownWorkflow) marker(step *node, written []*rewrite.Value) string {
	pattern, marker := branchMarker, "   - "
	if step.parent.parent == nil {
		pattern, marker = stageMarker, "1. "
	}
	for _, model := range slices.Concat([]*rewrite.Value{step.Value}, written) {
		if found := pattern.FindString(m.file.Line(model.Line)); found != "" {
			marker = found
			break
		}
	}
	if pattern == branchMarker {
		return marker
	}
	return strconv.Itoa(step.position+1) + strings.TrimLeft(marker, "0123456789")
}
