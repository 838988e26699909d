package draft

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// Editor reads and changes drafts.
type Editor struct {
	// Options say where the roles and skills are that a file names.
	Options formats.Options
}

// Edit makes the request's change, if it has one, and describes the text that results.
func (e Editor) Edit(request Request) *Result {
	request.Name = filepath.Base(cmp.Or(request.Name, "pasted"))
	if request.Change == nil {
		return e.read(request).describe()
	}
	changed, err := e.change(request)
	if err != nil {
		result := e.read(request).describe()
		result.Refused, result.Step = "The change was not made: "+err.Error()+".", request.Change.Step
		return result
	}
	request.Name, request.Text = cmp.Or(changed.name, request.Name), rewrite.RestoreEncoding(request.Text, changed.text)
	result := e.read(request).describe()
	result.Step, result.Effects = changed.step, changed.effects
	return result
}

// outcome is what a change has made.
type outcome struct {
	// name is set if the file needs another.
	name       string
	text, step string
	effects    []string
}

var errUnreadable = errors.New("the text has no workflow that can be read, so correct it in the editor first")

func (e Editor) change(request Request) (outcome, error) {
	r := e.read(request)
	switch {
	case r.workflow == nil || r.partial:
		return outcome{}, errUnreadable
	case request.Change.Op == Convert && string(request.Change.Value) == `"arcturn"`:
		return r.toArcturn()
	case request.Change.Op == Convert:
		return r.convert()
	case !slices.Contains(r.workflow.ops(), request.Change.Op):
		return outcome{}, fmt.Errorf("a file of the format %s takes no %s; use the editor, or convert it to native YAML", r.format, source.Quote(string(request.Change.Op)))
	}
	changed, err := r.workflow.apply(*request.Change)
	if err == nil {
		changed.text, err = r.workflow.text()
	}
	if errors.Is(err, rewrite.ErrLayout) {
		err = fmt.Errorf("%w, so use the editor", err)
	}
	return changed, err
}

// reading is a text, and what has been made of it.
type reading struct {
	Request
	options formats.Options
	// file is nil for what is no text, and has the reason in problems.
	file     *source.File
	problems diag.List
	format   formats.Format
	// workflow is nil if none could be read. It is partial if lines had to be left out for that.
	workflow workflow
	partial  bool

	loaded   bool
	document *formats.Document
}

func (e Editor) read(request Request) *reading {
	r := &reading{Request: request, options: e.Options, format: formats.Native}
	if r.file, r.problems = source.FromBytes(filepath.Join(request.Dir, request.Name), []byte(request.Text)); r.file != nil {
		r.open()
	}
	return r
}

// load reads the file as the command line does. One whose roles are not found still gets a document.
func (r *reading) load() *formats.Document {
	if r.loaded || r.file == nil {
		return r.document
	}
	load := formats.LoadText
	if r.Dir != "" {
		load = formats.LoadFile
	}
	r.loaded = true
	if r.document, r.problems = load(r.file, r.options); r.document != nil {
		r.problems = append(r.problems, r.compile()...)
	} else if r.format != formats.Native {
		lenient := r.options
		lenient.KeepMissingRoles = true
		r.document, _ = load(r.file, lenient)
	}
	return r.document
}

func (r *reading) compile() diag.List {
	d, options := r.document, compile.Options{Roles: r.options.Roles}
	if d.Run != nil {
		options.Run = compile.RequestOf(d.Name, d.Run.Spec)
	}
	if r.Dir != "" {
		options.Workflows = d.Used
	}
	_, problems := compile.Workflow(d.Name, d.Spec, options)
	return d.Locate(problems)
}

func (r *reading) describe() *Result {
	document := r.load()
	result := &Result{Name: r.Name, Text: r.Text, Format: string(r.format), Valid: !r.problems.HasErrors(), Partial: r.partial, Roles: compile.BuiltinRoles()}
	if r.workflow != nil {
		result.Outline = r.outline()
	}
	if r.workflow != nil && !r.partial {
		result.Ops = r.workflow.ops()
	}
	if document != nil {
		result.Roles = foreign.Distinct(slices.Sorted(maps.Keys(document.Spec.Roles)), result.Roles)
		result.Notices = r.standIns()
	}
	if document != nil && r.format != formats.Native {
		result.Ops = append(result.Ops, Convert)
	}
	for _, p := range r.problems {
		result.Problems = append(result.Problems, r.place(p, result.Outline))
	}
	return result
}

// standIns names the roles of another tool for which a built-in one is taken.
func (r *reading) standIns() (notices []string) {
	if r.format == formats.Native {
		return nil
	}
	for _, name := range (&foreign.Workflow{Spec: r.document.Spec}).MissingRoles() {
		_, configured := r.options.ConfiguredRole(name)
		if _, builtIn := compile.BuiltinRole(name); builtIn && !configured {
			notices = append(notices, fmt.Sprintf("The file of the role %q was not found, so Baton's built-in role of that name stands in.", name))
		}
	}
	return notices
}

const commentsLost = "The comments of the file are not carried over."

var commentLine = regexp.MustCompile(`(?m)^\s*#`)

func (r *reading) convert() (outcome, error) {
	document := r.load()
	switch {
	case r.format == formats.Native:
		return outcome{}, errors.New("the file is native YAML already")
	case document == nil:
		return outcome{}, errors.New("only a file without errors can be converted")
	}
	text, err := document.Manifest()
	converted := outcome{name: strings.TrimSuffix(r.Name, filepath.Ext(r.Name)) + ".yaml", text: string(text), effects: r.standIns()}
	if commentLine.MatchString(r.file.Text) {
		converted.effects = append(converted.effects, commentsLost)
	}
	return converted, err
}

func (r *reading) toArcturn() (outcome, error) {
	document := r.load()
	if document == nil || r.problems.HasErrors() {
		return outcome{}, errors.New("only a file without errors can be converted")
	}
	text, problems := formats.ToArcturn(document)
	var remarks []string
	for _, p := range problems {
		remarks = append(remarks, p.Message)
	}
	if text == nil {
		return outcome{}, errors.New(strings.Join(remarks, "; "))
	}
	if commentLine.MatchString(r.file.Text) {
		remarks = append(remarks, commentsLost)
	}
	return outcome{name: strings.TrimSuffix(r.Name, filepath.Ext(r.Name)) + ".md", text: string(text), effects: remarks}, nil
}
