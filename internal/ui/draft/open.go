package draft

import (
	"slices"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/formats"
)

// workflow is a file of one format, seen as a group of native steps.
type workflow interface {
	root() *rewrite.Value
	name() string
	ops() []Op
	// editable lists the fields of a step that can be set. It is nil if all can.
	editable(step *rewrite.Value) []string
	// apply changes the values, and text then writes them.
	apply(Change) (outcome, error)
	text() (string, error)
}

// open reads the workflow. After a syntax error, it tries without that line, and then without all from there on.
func (r *reading) open() {
	if r.format = formats.FormatOf(r.file); r.format == formats.Arcturn {
		r.workflow = readMarkdown(r.file)
		return
	}
	problems := r.parse(r.file)
	if r.partial = len(problems) > 0 && problems[0].Line > 0; !r.partial {
		return
	}
	line := problems[0].Line
	before, _ := strings.CutSuffix(r.file.Text, r.file.From(line))
	texts := []string{before + "\n" + r.file.From(line+1), before}
	if start := strings.TrimSpace(r.file.Line(line)); strings.HasPrefix(start, "-") || strings.HasPrefix(start, "[") {
		texts = texts[1:] // The fields below would seem to be those of the step above.
	}
	for _, text := range texts {
		if f, _ := source.FromBytes(r.file.Path, []byte(text)); f != nil && len(r.parse(f)) == 0 {
			return
		}
	}
}

// parse returns the problems only if they keep the file from being read at all.
func (r *reading) parse(f *source.File) diag.List {
	if r.format == formats.Octomind {
		file, problems := rewrite.ReadTOML(f)
		if file != nil {
			r.workflow = newConverted(file.Root, r.load(), file.Text)
		}
		return problems
	}
	file, problems := rewrite.ReadYAML(f)
	switch {
	case file == nil:
		return problems
	case formats.IsPikit(file.Nodes):
		r.format = formats.Pikit
		r.workflow = newConverted(file.Documents[0], r.load(), file.Text)
	default:
		if i := slices.IndexFunc(file.Documents, func(d *rewrite.Value) bool { return specOf(d) != nil }); i >= 0 {
			r.workflow = &nativeFile{file: file, document: file.Documents[i]}
		}
	}
	return nil
}
