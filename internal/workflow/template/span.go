package template

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
)

// maxSpanRanges bounds the files that a value can bring into a prompt.
const maxSpanRanges = 10

// Span is the text between <context> and </context>. It brings in the files that it names. If it says
// anything else, it stays as it is, before them.
type Span struct {
	Inner Template `json:"inner"`
	// FilesOnly drops the text in any case.
	FilesOnly bool `json:"filesOnly,omitempty"`
}

// pathPattern leaves out the marks with which prose and Markdown surround a path.
const pathPattern = "[^\\s:,<>\"'`*]+"

var (
	lineRange = regexp.MustCompile(`(` + pathPattern + `):([0-9]{1,9}):([0-9]{1,9})\b`)
	// wholeFile is a path that cannot be mistaken for a word of an answer.
	wholeFile = regexp.MustCompile(`^(` + pathPattern + `)?[./][\pL\pN_][\pL\pN_-]*$`)
	// bareName is a file without a folder or an extension. In scripts without spaces, a sentence would pass for any other.
	bareName = regexp.MustCompile(`^[\w.@+-]*\w$`)
	// hour is what a time of day has in the place of a range's path.
	hour = regexp.MustCompile(`^([0-9-]+T)?[0-9]{1,2}$`)
)

func spanPart(at diag.Site, open string, inner Template) Part {
	span := &Span{Inner: inner, FilesOnly: open == OpenFilesOnly}
	var text strings.Builder
	for _, part := range inner {
		text.WriteString(part.Literal)
		if part.Fact != "" {
			at.Near(part.Source).Errorf("has %s inside %s, where it could be taken for a path", part.Source, open).
				Hint(`paths are relative to the workspace; write \` + open + " for the tag itself")
		}
	}
	if files, _ := span.filesIn(text.String()); span.FilesOnly && !inner.HasPlaceholder() && len(files) == 0 {
		at.Near(open).Warnf("has a <context> span that names no file, and is left out").Hint("write PATH or PATH:START:END on a line")
	}
	return Part{Source: open + inner.String() + closeSpan, Span: span}
}

func (s *Span) render(text *textBuilder, scope expr.Scope) error {
	inner, err := s.Inner.Render(scope)
	if err != nil {
		return err
	}
	files, more := s.filesIn(inner.String())
	if !s.FilesOnly && (len(files) == 0 || more || !s.namesOnlyFiles(inner.String())) {
		if err := text.write(openSpan + inner.String() + closeSpan); err != nil {
			return err
		}
	}
	if len(files) > 0 {
		text.add(protocol.Part{Files: files})
	}
	if more {
		return text.write(fmt.Sprintf("\n(More ranges were named. Only the first %d are shown.)", maxSpanRanges))
	}
	return nil
}

// namesOnlyFiles reports whether each line of a text is blank, a path, or nothing but ranges.
func (s *Span) namesOnlyFiles(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		files := s.filesOfLine(line)
		switch {
		case line == "":
		case len(files) == 1 && files[0].Path == line:
			if !wholeFile.MatchString(line) && !bareName.MatchString(line) {
				return false
			}
		case len(files) != len(lineRange.FindAllString(line, -1)) || strings.Trim(lineRange.ReplaceAllString(line, ""), ", \t") != "":
			return false
		}
	}
	return true
}

// filesIn finds the ranges that a text names, each once, and says whether the limit left any out.
// A text that the author has written out has no limit.
func (s *Span) filesIn(text string) (files []protocol.FileRange, more bool) {
	seen, written := map[protocol.FileRange]bool{}, !s.Inner.HasPlaceholder()
	for line := range strings.Lines(text) {
		for _, file := range s.filesOfLine(strings.TrimSpace(line)) {
			if seen[file] {
				continue
			}
			if !written && len(files) == maxSpanRanges {
				return files, true
			}
			seen[file] = true
			files = append(files, file)
		}
	}
	return files, false
}

func (s *Span) filesOfLine(line string) (files []protocol.FileRange) {
	if !strings.Contains(line, ":") {
		if line != "" && !strings.ContainsAny(line, " \t") && (!s.Inner.HasPlaceholder() || wholeFile.MatchString(line)) {
			return []protocol.FileRange{{Path: line}}
		}
		return nil
	}
	for _, match := range lineRange.FindAllStringSubmatch(line, -1) {
		// Nine digits always fit.
		start, _ := strconv.Atoi(match[2])
		end, _ := strconv.Atoi(match[3])
		path := strings.TrimLeft(match[1], "([")
		if start >= 1 && end >= start && (s.FilesOnly || !hour.MatchString(path)) {
			files = append(files, protocol.FileRange{Path: path, Start: start, End: end})
		}
	}
	return files
}
