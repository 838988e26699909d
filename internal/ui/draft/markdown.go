package draft

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/formats/arcturn"
)

// markdownWorkflow is an arcturn file. Its fields are the frontmatter's, and those of arcturn.Entry.
type markdownWorkflow struct {
	file   *source.File
	header *source.Node
	// body is the line after the frontmatter, and 1 if there is none.
	body    int
	outline *arcturn.Outline
	spec    *rewrite.Value
	// read has each step as it was read, and moved is the one that has left its line.
	read  map[*rewrite.Value]arcturn.Entry
	moved *rewrite.Value
}

var (
	stepFields  = []string{"prompt", "role", "model", "contract", "judges", "race"}
	stageFields = []string{"label"}
)

const convertAdvice = "convert the file to native YAML for that"

func readMarkdown(file *source.File) *markdownWorkflow {
	m := &markdownWorkflow{file: file, read: map[*rewrite.Value]arcturn.Entry{}}
	m.header, m.body = source.Frontmatter(file)
	m.spec = rewrite.FromNode(m.header)
	m.spec.Remove(m.spec.Get(stepsKey)) // These would be taken for lists of steps.
	m.spec.Remove(m.spec.Get(finallyKey))
	m.outline = arcturn.ReadOutline(file)
	m.addSteps(m.spec, m.outline.Steps)
	m.spec.Line, m.spec.EndLine = 1, max(file.Lines(), 1)
	m.number()
	return m
}

func (m *markdownWorkflow) addSteps(group *rewrite.Value, entries []arcturn.Entry) {
	list := &rewrite.Value{Key: stepsKey, Kind: source.List}
	for _, entry := range entries {
		members := entry.Steps
		entry.Steps = nil
		step := valueOf(entry)
		for part := range step.All {
			part.Line, part.EndLine = entry.Line, entry.Line
		}
		if entry.Parallel != nil {
			step.Remove(step.Get("prompt"))
			m.addSteps(step, members)
		}
		m.read[step], list.Children, group.EndLine = entry, append(list.Children, step), step.EndLine
	}
	group.Children = append(group.Children, list)
}

// number gives the steps the names that they have in a run, which are those of their places.
func (m *markdownWorkflow) number() {
	for _, step := range newTree(m.spec).nodes[1:] {
		name := "stage" + strconv.Itoa(step.position+1)
		if step.parent.parent != nil {
			name = fmt.Sprintf("stage%d_%d", step.parent.position+1, step.position+1)
		}
		step.put("name", rewrite.String(name))
	}
}

func (m *markdownWorkflow) root() *rewrite.Value { return m.spec }
func (m *markdownWorkflow) name() string         { return m.spec.Get("name").Scalar() }
func (m *markdownWorkflow) ops() []Op            { return []Op{Set, Insert, Delete, Move} }

func (m *markdownWorkflow) editable(step *rewrite.Value) []string {
	switch {
	case step == m.spec:
		return arcturn.SettingKeys()
	case step.Get(stepsKey) != nil:
		return stageFields
	}
	return stepFields
}

func (m *markdownWorkflow) apply(change Change) (outcome, error) {
	e, err := begin(m.spec, change)
	if err != nil {
		return outcome{}, err
	}
	for text := range e.value.All {
		line := strings.TrimSpace(text.Text)
		if text.Text = arcturn.OneLine(line); text.Text != line {
			e.sayf("The lines of the text were joined, since arcturn has one line for each step and setting.")
		}
	}
	if change.Op == Set {
		if !slices.Contains(m.editable(e.step.Value), change.Field) || e.step.parent == nil && len(e.value.Children) > 0 {
			return outcome{}, fmt.Errorf("arcturn has no such field %s; %s", source.Quote(change.Field), convertAdvice)
		}
		if e.value.Kind == source.Null || e.value.Kind == source.String && e.value.Text == "" {
			e.step.Remove(e.step.Get(change.Field))
			return e.finish(), nil
		}
		err = setField(e.step.Value, []segment{{key: change.Field}}, e.value, nil)
	} else {
		err = m.rearrange(e)
	}
	if err != nil {
		return outcome{}, err
	}
	return e.finish(), nil
}

func (m *markdownWorkflow) rearrange(e *edit) error {
	if err := e.rearrange(); err != nil {
		return err
	}
	if e.Op == Move && e.Step != e.Target {
		m.moved = e.step.Value
	}
	if group := e.step.parent; group != nil && group.parent != nil && len(group.Get(stepsKey).Items()) == 0 {
		m.spec.Get(stepsKey).Remove(group.Value) // Its label would become a prompt.
		e.sayf("The stage that had no other branch is gone too.")
	}
	for _, step := range newTree(m.spec).nodes[1:] {
		if err := m.checkShape(step); err != nil {
			return fmt.Errorf("%w; %s", err, convertAdvice)
		}
	}
	m.number()
	return nil
}

func (m *markdownWorkflow) checkShape(step *node) error {
	isGroup := step.kind() == kindGroup
	switch {
	case step.list == finallyKey:
		return errors.New("arcturn has no finally steps")
	case step.Kind != source.Map || isGroup && (step.parent.parent != nil || !step.has("parallel") || len(step.members) == 0):
		return errors.New("the only groups of arcturn are stages of parallel branches")
	}
	for _, field := range step.Children {
		isShape := field.Key == "name" || isGroup && (field.Key == stepsKey || field.Key == "parallel" && len(field.Children) == 0)
		if !isShape && !slices.Contains(m.editable(step.Value), field.Key) {
			return fmt.Errorf("arcturn has no such field %s", source.Quote(field.Key))
		}
	}
	return nil
}
