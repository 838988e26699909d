// Package draft is the builder's side of a workflow. The draft is the text of a file: the package
// describes it, and makes one change to it at a time. It keeps nothing, and writes nothing to disk.
package draft

import "encoding/json"

// Request is the text of a file, and at most one change to it.
type Request struct {
	// Name tells the format, as on the command line. Only its base is used.
	Name   string  `json:"name"`
	Text   string  `json:"text"`
	Change *Change `json:"change,omitempty"`
	// Dir is the folder of a file that the server has opened. The files that it uses are read from there.
	Dir string `json:"-"`
}

// Op is a kind of change.
type Op string

// The kinds of change.
const (
	// Set gives Field of Step a Value. A null or missing Value clears it.
	Set Op = "set"
	// Insert adds the step in Value at Where of Target. It gets a name if it has none.
	Insert Op = "insert"
	// Delete removes Step.
	Delete Op = "delete"
	// Move takes Step to Where of Target.
	Move Op = "move"
	// Rename gives Step the name in Value, in every reference too.
	Rename Op = "rename"
	// Convert turns a file of another tool into native YAML or, with the Value "arcturn", any file into arcturn's.
	Convert Op = "convert"
)

// Where is a place beside or within a step.
type Where string

// The places. Into and Finally are the ends of the two lists of a group or of the workflow.
const (
	Before  Where = "before"
	After   Where = "after"
	Into    Where = "into"
	Finally Where = "finally"
)

// Change is one thing that a person does. Step and Target are paths in the outline of the text that
// it is applied to. The empty path is the workflow.
type Change struct {
	Op   Op     `json:"op"`
	Step string `json:"step,omitempty"`
	// Field is a path from the step, such as prompt, loop.max, next[0].goto or env["A.B"].
	Field  string          `json:"field,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
	Target string          `json:"target,omitempty"`
	Where  Where           `json:"where,omitempty"`
}

// Result is a text after a change, and all that is known of it.
type Result struct {
	Name   string `json:"name"`
	Text   string `json:"text"`
	Format string `json:"format"`
	// Refused says why the change was not made. The rest is then about the text as it came.
	Refused string `json:"refused,omitempty"`
	// Step is the path that the changed step has now.
	Step string `json:"step,omitempty"`
	// Effects say what else the change did, such as giving {{prev}} another meaning.
	Effects []string `json:"effects,omitempty"`

	Valid    bool      `json:"valid"`
	Problems []Problem `json:"problems,omitempty"`
	// Notices are true of the text, and are no problem, such as that a built-in role stands in.
	Notices []string `json:"notices,omitempty"`
	// Outline is the workflow as a group. It is nil if nothing could be read.
	Outline *Step `json:"outline,omitempty"`
	// Partial says that the text has a syntax error, and the outline lacks that line or all from there on.
	Partial bool `json:"partial,omitempty"`
	// Ops are the changes that this text can take.
	Ops []Op `json:"ops,omitempty"`
	// Roles are the file's own and the built-in ones.
	Roles []string `json:"roles"`
}

// Step is a step, or the workflow, as it is written.
type Step struct {
	// Path is such as steps[1].finally[0].
	Path string `json:"path"`
	Name string `json:"name"`
	// Kind is prompt, run, approval, push, comment, uses or group.
	Kind string `json:"kind"`
	// Line and EndLine are the first and the last, counted from 1.
	Line    int `json:"line"`
	EndLine int `json:"endLine"`
	// Fields are all that the step has but its name and its two lists.
	Fields map[string]any `json:"fields"`
	// Defaults are the values that the workflow gives to fields that the step leaves out.
	Defaults map[string]any `json:"defaults,omitempty"`
	// Lines has the first and the last line of each field.
	Lines map[string][2]int `json:"lines,omitempty"`
	// Editable lists the fields that can be set. It is nil in native YAML, where all can.
	Editable []string `json:"editable,omitzero"`
	Steps    []*Step  `json:"steps,omitempty"`
	Finally  []*Step  `json:"finally,omitempty"`
}

// Problem is an error or a warning.
type Problem struct {
	Warning bool   `json:"warning"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Step is the path of the step that has the problem, and Field is a path from there.
	Step  string `json:"step,omitempty"`
	Field string `json:"field"`
	// Line and the columns count from 1, in UTF-16 units. They are 0 for a problem with no place in the text.
	Line      int `json:"line,omitempty"`
	Column    int `json:"column,omitempty"`
	EndColumn int `json:"endColumn,omitempty"`
}
