package draft

import (
	"fmt"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"
)

// language is one in which a step can be named, with the fields that are written in it. A path that
// ends at a map or a list means each string within, and one that passes a list means each item.
type language struct {
	fields     []string
	references func(source string) []string
	rename     func(source, from, to string) string
}

var languages = []language{{
	fields: []string{
		"prompt", "followUp", "run", "output", "model", "workdir", "env", "with", "approval.message", "comment.body",
		"push.branch", "push.message", "push.pullRequest.title", "push.pullRequest.body",
	},
	references: template.References, rename: template.RenameStep,
}, {
	fields:     []string{"when", "require", "failWhen", "forEach.items", "loop.until", "next.when", "comment.lines"},
	references: expr.References, rename: expr.RenameStep,
}}

// sharedModels are the workflow's own fields that are read as if a step had them.
var sharedModels = []string{"defaults.model", "roles.*.model"}

// textsAt lists the strings at paths. A star is any key.
func textsAt(v *rewrite.Value, paths ...string) (texts []*rewrite.Value) {
	for _, path := range paths {
		key, rest, _ := strings.Cut(path, ".")
		switch {
		case v == nil:
		case v.Kind == source.String && path == "":
			texts = append(texts, v)
		case v.Kind == source.List:
			for _, item := range v.Children {
				texts = append(texts, textsAt(item, path)...)
			}
		case path == "" || key == "*":
			for _, member := range v.Children {
				texts = append(texts, textsAt(member, rest)...)
			}
		default:
			texts = append(texts, textsAt(v.Get(key), rest)...)
		}
	}
	return texts
}

// jumps are the names of the steps that this one can go to.
func (n *node) jumps() []*rewrite.Value {
	return textsAt(n.Value, "next.goto", "approval.onReject.goto")
}

// references lists the steps and the variables that the step's own fields read.
func (n *node) references() (names []string) {
	for _, language := range languages {
		for _, text := range textsAt(n.Value, language.fields...) {
			names = append(names, language.references(text.Text)...)
		}
	}
	return names
}

func (e *edit) rename() error {
	from, to := e.step.name, e.value.Text
	switch holder := e.before.byName[to]; {
	case e.value.Kind != source.String || !compile.ValidStepName(to):
		return fmt.Errorf(`%s cannot be the name of a step; use letters, digits, "_" and "-", start with a letter, and take no word such as input or prev`, source.Quote(to))
	case holder != nil && holder != e.step:
		return fmt.Errorf("there is already a step named %s", source.Quote(to))
	}
	e.step.put("name", e.value)
	if e.before.byName[from] != e.step { // The references mean an earlier step of the same name.
		return nil
	}
	for _, text := range textsAt(e.before.nodes[0].Value, sharedModels...) {
		text.Text = template.RenameStep(text.Text, from, to)
	}
	for _, step := range e.before.nodes {
		for _, name := range append(step.jumps(), textsAt(step.Value, "needs")...) {
			if name.Text == from {
				name.Text = to
			}
		}
		for _, language := range languages {
			for _, text := range textsAt(step.Value, language.fields...) {
				if strings.Contains(text.Text, from) {
					text.Text = language.rename(text.Text, from, to)
				}
			}
		}
	}
	return nil
}
