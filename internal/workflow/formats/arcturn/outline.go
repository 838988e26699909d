package arcturn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// Outline is a file as its author wrote it, for an editor. Unlike the converted workflow, it holds
// nothing that follows from a step's place or role, so either can be changed. It need not be valid.
type Outline struct {
	Frontmatter map[string]string `json:"frontmatter"`
	Preamble    string            `json:"preamble,omitempty"`
	// Contracts are the fenced blocks that declare them.
	Contracts string  `json:"contracts,omitempty"`
	Steps     []Entry `json:"steps"`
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

// ReadOutline parses a file, without looking for its roles. With errors, it gives what it could read.
func ReadOutline(text *source.File) (*Outline, diag.List) {
	report := &foreign.Report{}
	f, header := parse(text, report)
	o := &Outline{Frontmatter: map[string]string{"name": f.name}, Preamble: f.preamble}
	for _, n := range header.Children {
		o.Frontmatter[n.Key] = n.Text
	}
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
	return o, report.Problems
}

// Markdown writes the file. Fields has, for each of its lines, the path of the field that the line
// came from, such as steps[2].steps[0], or "" for none.
func (o *Outline) Markdown() (text string, fields []string) {
	var b strings.Builder
	write := func(field, lines string) {
		b.WriteString(lines)
		fields = append(fields, slices.Repeat([]string{field}, strings.Count(lines, "\n"))...)
	}
	write("", "---\n")
	for _, key := range foreign.Distinct(settingKeys, slices.Sorted(maps.Keys(o.Frontmatter))) {
		if value := OneLine(o.Frontmatter[key]); value != "" {
			write("frontmatter."+key, key+": "+quoted(value)+"\n")
		}
	}
	write("", "---\n")
	for _, section := range [][2]string{{"preamble", o.Preamble}, {"contracts", o.Contracts}} {
		if prose := strings.Trim(section[1], "\n"); prose != "" {
			write(section[0], prose+"\n\n")
		}
	}
	for i, entry := range o.Steps {
		path := fmt.Sprintf("steps[%d]", i)
		for j, line := range entry.stage(i + 1).lines() {
			if j == 0 {
				write(path, line+"\n")
			} else {
				write(fmt.Sprintf("%s.steps[%d]", path, j-1), line+"\n")
			}
		}
	}
	return b.String(), fields
}

// Text is what follows the entry's number or dash.
func (e Entry) Text() string {
	s := e.stage(1)
	if s.parallel {
		return s.label
	}
	return strings.TrimSpace(s.steps[0].line())
}

// Setting is a line of the frontmatter.
func Setting(key, value string) string { return key + ": " + quoted(value) }

// SettingKeys lists the keys of the frontmatter.
func SettingKeys() []string { return slices.Clone(settingKeys) }

func (e Entry) stage(number int) *stage {
	s := &stage{number: number, parallel: e.Parallel != nil, label: OneLine(e.Label)}
	if s.label != "" && !strings.HasSuffix(s.label, ":") {
		s.label += ":"
	}
	entries := []Entry{e}
	if s.parallel {
		entries = e.Steps
	}
	for _, e := range entries {
		s.add(&step{model: OneLine(e.Model), role: OneLine(e.Role), prompt: OneLine(e.Prompt), contract: OneLine(e.Contract), judges: e.Judges, race: e.Race})
	}
	return s
}

// OneLine joins the lines of a text, since a step or a setting has only one.
func OneLine(text string) string {
	return strings.Join(slices.DeleteFunc(splitAndTrim(text, "\n"), func(line string) bool { return line == "" }), " ")
}
