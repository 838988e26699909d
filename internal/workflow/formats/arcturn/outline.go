package arcturn

import (
	"maps"
	"slices"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// Outline is the body of a file as its author wrote it, for an editor. Unlike the converted workflow, it holds
// nothing that follows from a step's place or role, so either can be changed. It need not be valid.
type Outline struct {
	Preamble string
	// Contracts are the fenced blocks that declare them.
	Contracts string
	Steps     []Entry
}

// Entry is a step, or with Parallel a stage of branches. Its fields are named as a native step's are.
type Entry struct {
	Model    string   `json:"model,omitempty"`
	Role     string   `json:"role,omitempty"`
	Prompt   string   `json:"prompt"`
	Contract string   `json:"contract,omitempty"`
	Judges   int      `json:"judges,omitempty"`
	Race     []string `json:"race,omitempty"`

	Parallel *struct{} `json:"parallel,omitempty"`
	Label    string    `json:"label,omitempty"`
	Steps    []Entry   `json:"steps,omitempty"`

	// Line is where the entry was read.
	Line int `json:"-"`
}

// ReadOutline gives what can be read of a file, even of one with errors. It does not look for roles.
func ReadOutline(text *source.File) *Outline {
	f, _ := parse(text, &foreign.Report{})
	o := &Outline{Preamble: f.preamble}
	var blocks []string
	for _, name := range slices.Sorted(maps.Keys(f.contracts)) {
		blocks = append(blocks, f.contracts[name].block())
	}
	o.Contracts = strings.Join(blocks, "\n")
	for _, s := range f.stages {
		var entries []Entry
		for _, st := range s.steps {
			entries = append(entries, Entry{Model: st.model, Role: st.role, Prompt: st.prompt, Contract: st.contract, Judges: st.judges, Race: st.race, Line: st.node.Line})
		}
		if s.parallel {
			entries = []Entry{{Parallel: &struct{}{}, Label: s.label, Steps: entries, Line: s.node.Line}}
		}
		o.Steps = append(o.Steps, entries...)
	}
	return o
}

// Text is what follows the entry's number or dash.
func (e Entry) Text() string {
	switch {
	case e.Parallel == nil:
		s := &step{model: e.Model, role: e.Role, prompt: e.Prompt, contract: e.Contract, judges: e.Judges, race: e.Race}
		return strings.TrimSpace(s.line())
	case e.Label == "" || strings.HasSuffix(e.Label, ":"):
		return e.Label
	}
	return e.Label + ":"
}

// Setting is a line of the frontmatter.
func Setting(key, value string) string { return key + ": " + quoted(value) }

// SettingKeys lists the keys of the frontmatter.
func SettingKeys() []string { return slices.Clone(settingKeys) }

// OneLine joins the lines of a text, since a step or a setting has only one.
func OneLine(text string) string {
	return strings.Join(slices.DeleteFunc(splitAndTrim(text, "\n"), func(line string) bool { return line == "" }), " ")
}
