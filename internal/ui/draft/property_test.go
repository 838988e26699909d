package draft_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"baton.dev/baton/internal/ui/draft"
)

// texts are hard to write in one style of YAML or another.
var texts = []string{
	"word", "two words", "no", "3", "", " ", "a: b", "a #b", "it's", `"q" \n`, "[x, {y}]", "- a", "é😀 שלום", "a\tb", "{{input}}", "*a", "a\x01\r\u2028",
	"one\ntwo", "one\ntwo\n", "one\n\n  two\nthree\n", " led\nby space", "kept\n\n", "\nlate", "end ", "---\n...\n", "one two three\nfour\n",
}

type generator struct {
	*rand.Rand
	steps int
	// indent, listIndent and dash are the file's layout.
	indent, listIndent, dash string
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// list writes steps in random styles. Each has a comment with its name, unless it is in brackets.
func (g *generator) list(indent string, depth int) string {
	var b strings.Builder
	gap := pick(g, "", "\n")
	for range 1 + g.IntN(3) {
		g.steps++
		name, inner := fmt.Sprint("s", g.steps), indent+strings.Repeat(" ", len(g.dash))
		above, beside := indent+"# about "+name+";\n", ""
		if g.IntN(2) == 0 {
			above, beside = "", " # about "+name+";"
		}
		b.WriteString(gap + above + indent + g.dash)
		deeper := inner + g.indent
		switch style := g.IntN(6); {
		case style == 0:
			b.WriteString("{name: " + name + ", prompt: " + pick(g, "one two", "'one'", "\"one\\ntwo\",\n"+inner+"env: {A: b},") + "}" + beside + "\n")
		case style == 1 && depth < 2:
			b.WriteString("name: " + name + beside + "\n" + inner + "steps:\n" + g.list(inner+g.listIndent, depth+1))
		case style == 2:
			b.WriteString("name: " + name + beside + "\n" + inner + "steps: [{name: " + name + "x, prompt: one}]\n")
		default:
			prompt := pick(g, "one two", "one\n>two", "'one\n>two'", `"one\ttwo"`, "|\n>one\n\n>  two", "|-\n>one", ">\n>one\n>two\n\n>three", "\n>one", "")
			b.WriteString("name: " + name + beside + "\n" + inner + "prompt: " + strings.ReplaceAll(prompt, "\n>", "\n"+deeper) + "\n")
			b.WriteString(pick(g, "", "", inner+"env:\n"+deeper+"A: b\n", inner+"skills:\n"+inner+g.listIndent+"- a\n", inner+"# retries: 1\n"))
		}
	}
	return b.String()
}

func (g *generator) file() string {
	g.indent, g.listIndent, g.dash = pick(g, " ", "  ", "    "), pick(g, "", "  ", "    "), pick(g, "- ", "- ", "-   ")
	text := "kind: Workflow\nspec:\n" + g.indent + "steps:\n" + g.list(g.indent+g.listIndent, 0) + pick(g, "", "\n# End\n", "---\nkind: Secret\n")
	return strings.ReplaceAll(strings.TrimSuffix(text, pick(g, "", "\n")), "\n", pick(g, "\n", "\r\n"))
}

// model is a step in plain maps, to which changes are made with no regard to any text.
type model = map[string]any

func modelOf(t *testing.T, text string) model {
	t.Helper()
	var document struct{ Spec model }
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return document.Spec
}

// find gives the group that has a step, and its position there.
func find(group model, name string) (model, int) {
	steps, _ := group["steps"].([]any)
	for i, step := range steps {
		if step.(model)["name"] == name {
			return group, i
		}
		if parent, position := find(step.(model), name); parent != nil {
			return parent, position
		}
	}
	return nil, 0
}

// change picks one, and makes it to the model.
func (g *generator) change(spec model, steps []*draft.Step) *draft.Change {
	step, target := pick(g, steps...), pick(g, steps...)
	parent, position := find(spec, step.Name)
	fields := parent["steps"].([]any)[position].(model)
	takeOut := func() { parent["steps"] = slices.Delete(parent["steps"].([]any), position, position+1) }
	putIn := func(step model) draft.Where {
		group, position := find(spec, target.Name)
		where := pick(g, draft.Before, draft.After)
		if target.Kind == "group" && g.IntN(2) == 0 {
			where, group = draft.Into, group["steps"].([]any)[position].(model)
			position = len(group["steps"].([]any))
		} else if where == draft.After {
			position++
		}
		group["steps"] = slices.Insert(group["steps"].([]any), position, any(step))
		return where
	}
	g.steps++
	switch name, op := fmt.Sprint("s", g.steps), g.IntN(8); {
	case op == 0 && len(steps) > 3 && len(step.Steps) < 2:
		takeOut()
		return remove(step.Path)
	case op == 1:
		fields["name"] = name
		return rename(step.Path, name)
	case op == 2:
		added := model{"name": name, "prompt": pick(g, texts...), "env": model{"A": pick(g, texts...)}}
		return insert(putIn(added), target.Path, string(raw(added)))
	case op <= 4 && !strings.HasPrefix(target.Path, step.Path):
		takeOut()
		return move(step.Path, putIn(fields), target.Path)
	}
	field, value := "prompt", any(pick(g, texts...))
	if g.IntN(2) == 0 {
		field = pick(g, "prompt", "env", "skills", "retries")
		value = pick[any](g, nil, 2.0, true, []any{"a", value}, []any{model{"A": value}}, model{"A": value, "B": []any{}}, value)
	}
	fields[field] = value
	maps.DeleteFunc(fields, func(key string, value any) bool { return key == field && value == nil })
	return set(step.Path, field, value)
}

var aboutComment = regexp.MustCompile(`# about s\d+;`)

func comments(text string) []string {
	return slices.Sorted(slices.Values(aboutComment.FindAllString(text, -1)))
}

func TestRandomChangesDoWhatTheySayAndNoMore(t *testing.T) {
	const seeds, changes = 100, 8
	for seed := range uint64(seeds) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		current := edit("flow.yaml", g.file(), nil)
		for range changes {
			steps := flatten(current.Outline)[1:]
			if len(steps) == 0 {
				break
			}
			want := modelOf(t, current.Text)
			change := g.change(want, steps)
			got := edit("flow.yaml", current.Text, change)
			// A block scalar that keeps its blank lines cannot come to stand above further ones.
			mayRefuse := strings.Contains(got.Refused, "comments would be lost") || got.Refused != "" && strings.Contains(got.Text, "|+")
			if mayRefuse && got.Text == current.Text {
				continue
			}
			keepsComments := change.Op == draft.Delete || slices.Equal(comments(got.Text), comments(current.Text))
			keepsEnds := !strings.Contains(current.Text, "\r\n") || strings.Count(got.Text, "\n") == strings.Count(got.Text, "\r\n")
			if got.Refused != "" || !keepsComments || !keepsEnds || !reflect.DeepEqual(modelOf(t, got.Text), want) {
				data, _ := json.Marshal(change)
				t.Errorf("seed %d: %s: %s\n%s\nbecame\n%s", seed, data, got.Refused, current.Text, got.Text)
				break
			}
			current = got
		}
	}
}

func TestRandomChangesOfArcturnKeepItsProse(t *testing.T) {
	const text = "---\nname: flow\n---\nProse.\n\n1) One.\n\n```contract c\na: string\n```\n2) Both:\n  - @qa Two.\n  - [a/b] Three.\n\n3) Four.\n"
	prompts := func(result *draft.Result) (all []string) {
		for _, step := range flatten(result.Outline)[1:] {
			if step.Kind == "prompt" {
				all = append(all, fmt.Sprint(step.Fields))
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	for seed := range uint64(30) {
		g, current := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}, edit("flow.md", text, nil)
		for range 8 {
			steps := flatten(current.Outline)[1:]
			got := edit("flow.md", current.Text, move(pick(g, steps...).Path, pick(g, draft.Before, draft.After, draft.Into), pick(g, steps...).Path))
			if !got.Valid || !slices.Equal(prompts(got), prompts(current)) || !strings.Contains(got.Text, "Prose.\n\n") || strings.Contains(got.Refused, "something else") {
				t.Fatalf("seed %d: %s\n%s\nbecame\n%s", seed, got.Refused, current.Text, got.Text)
			}
			current = got
		}
	}
}

func TestADamagedFileIsEditedOrLeftAlone(t *testing.T) {
	marks := []string{"", "\n", "- ", ": ", "? ", "&a ", "*a", "<<: ", "!", "!!str ", "[", "]", "{", "}", ",", "'", `"`, "|", " #", "\t", "---\n", "\u2028", "é", "1. ", "@"}
	for seed := range uint64(300) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		file := pick(g, append(draft.Examples(), draft.Example{Name: "f.toml", Text: octomind + "'Go.'\n"}, draft.Example{Name: "f.yaml", Text: pikit + "Go.\n"},
			draft.Example{Name: "f.yaml", Text: g.file()}, draft.Example{Name: "f.yaml", Text: g.file()})...)
		text := []rune(file.Text)
		for range 1 + g.IntN(2) {
			at := g.IntN(len(text) + 1)
			text = slices.Replace(text, at, min(at+pick(g, 0, 0, 1, 9, 999), len(text)), []rune(pick(g, marks...))...)
		}
		read := edit(file.Name, string(text), nil)
		if read.Outline == nil {
			continue
		}
		steps := flatten(read.Outline)
		step, target := pick(g, steps...).Path, pick(g, steps...).Path
		change := pick(g, set(step, "prompt", "New."), set(step, "prompt", nil), remove(step), rename(step, "new"),
			move(step, pick(g, draft.After, draft.Into), target), insert(pick(g, draft.Before, draft.Finally), target, `{"prompt": "New."}`))
		got := edit(file.Name, read.Text, change)
		if got.Refused != "" && got.Text != read.Text || got.Refused == "" && (got.Partial || got.Outline == nil) {
			t.Errorf("seed %d: %s: %s\n%s\nbecame\n%s", seed, raw(change), got.Refused, read.Text, got.Text)
		}
	}
}

func chain(steps int) string {
	var b strings.Builder
	b.WriteString(header + "  steps:\n  - {name: s0, run: ls}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&b, "\n  # Step %d.\n  - name: s%[1]d\n    when: steps.s0.output != \"\"\n    prompt: |\n      Go on from {{prev}}\n      and {{s%d}}.\n", i, i-1)
	}
	return b.String()
}

var changesOfAChain = []*draft.Change{nil, set("steps[9]", "prompt", "Stop."), rename("steps[0]", "first"), move("steps[9]", draft.Into, "")}

// Allocations stand for time, which a busy machine would falsify.
func TestTheWorkGrowsWithTheFile(t *testing.T) {
	for i, change := range changesOfAChain {
		work := func(steps int) float64 {
			text := chain(steps)
			return testing.AllocsPerRun(1, func() {
				if got := edit("flow.yaml", text, change); got.Refused != "" || len(got.Outline.Steps) != steps {
					t.Fatal(got.Refused)
				}
			})
		}
		if small, large := work(50), work(500); large > 13*small {
			t.Errorf("change %d: %.0f allocations for 50 steps, and %.0f for 500", i, small, large)
		}
	}
}

func BenchmarkEditOf500Steps(b *testing.B) {
	text := chain(500)
	for i, name := range []string{"read", "set", "rename", "move"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				edit("flow.yaml", text, changesOfAChain[i])
			}
		})
	}
}
