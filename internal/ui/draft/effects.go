package draft

import (
	"fmt"
	"slices"
	"strings"

	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// contractName is arcturn's placeholder for the answer of the stage before.
const contractName = "contract"

// mostNamed bounds the steps that a sentence names, and how far back prev is followed past steps that may be skipped.
const mostNamed = 4

// meaning is a name that a step reads, and the steps from which its value comes.
type meaning struct {
	reader *node
	// name is empty for the result of the workflow.
	name    string
	origins []*node
}

func (t *tree) meanings() []meaning {
	meanings := []meaning{{reader: t.nodes[0], origins: t.nodes[0].producers()}}
	for _, reader := range t.nodes {
		for _, name := range foreign.Distinct(reader.references()) {
			meanings = append(meanings, meaning{reader, name, t.origins(reader, name)})
		}
	}
	return meanings
}

func (t *tree) origins(reader *node, name string) []*node {
	switch head, _, _ := strings.Cut(name, "."); {
	case name == "":
		return reader.producers()
	case t.byName[name] != nil:
		return t.byName[name].producers()
	case name == expr.VarPrev || head == contractName:
		return foreign.Distinct(reader.previous())
	case name == expr.VarItem || name == expr.VarIndex:
		return reader.innermost("forEach")
	case name == expr.VarIteration:
		return reader.innermost("loop")
	}
	return nil
}

func (n *node) innermost(field string) []*node {
	for ; n != nil; n = n.parent {
		if n.has(field) {
			return []*node{n}
		}
	}
	return nil
}

// producers are the steps whose outputs make up this one's.
func (n *node) producers() (steps []*node) {
	switch {
	case len(n.members) == 0 || n.has("output"):
		return []*node{n}
	case !n.has("parallel"):
		return lastOutputs(n.members, nil)
	}
	for _, member := range n.members {
		steps = append(steps, member.producers()...)
	}
	return steps
}

// lastOutputs lists the steps of a sequence whose output can be the latest at its end. If it may
// make none, those of otherwise are added.
func lastOutputs(sequence []*node, otherwise func() []*node) (steps []*node) {
	for _, step := range slices.Backward(sequence) {
		if step.kind() == kindApproval {
			continue
		}
		if steps = append(steps, step.producers()...); !step.has("when") || len(steps) >= mostNamed {
			return steps
		}
	}
	if otherwise != nil {
		steps = append(steps, otherwise()...)
	}
	return steps
}

// previous lists the steps whose output can be prev when this one starts.
func (n *node) previous() (steps []*node) {
	group := n.parent
	switch {
	case group == nil:
		return nil
	case n.list == finallyKey:
		return group.producers()
	case group.has("parallel") && len(n.Get("needs").Items()) == 0:
		return group.previous()
	case !group.has("parallel"):
		steps = lastOutputs(group.members[:n.position], func() []*node {
			if group.has("loop") {
				return append(group.previous(), lastOutputs(group.members, nil)...)
			}
			return group.previous()
		})
	}
	needs := textsAt(n.Value, "needs")
	for _, sibling := range group.members {
		if mention(needs, sibling) || sibling.Get("next") != nil && mention(textsAt(sibling.Value, "next.goto"), n) {
			steps = append(steps, sibling.producers()...)
		}
	}
	return steps
}

func mention(texts []*rewrite.Value, step *node) bool {
	return slices.ContainsFunc(texts, func(text *rewrite.Value) bool { return text.Text == step.name })
}

// compareMeanings says which references have come to mean something else.
func (e *edit) compareMeanings(after *tree) {
	for _, was := range e.meanings {
		reader := after.byValue[was.reader.Value]
		if reader == nil || was.name == "" && e.Op == Insert {
			continue
		}
		if named := e.before.byName[was.name]; named != nil && e.reportPlace(was.reader, named, after) {
			continue
		}
		origins := after.origins(reader, was.name)
		if slices.EqualFunc(origins, was.origins, func(a, b *node) bool { return a.Value == b.Value }) {
			continue
		}
		subject := fmt.Sprintf("In %s, {{%s}}", reader, was.name)
		if was.name == "" {
			subject = "The result of the workflow"
		}
		e.sayf("%s now comes from %s. It came from %s.", subject, titles(origins, after), titles(was.origins, after))
	}
}

// reportPlace says if a step that is read by name is gone, or has changed sides with its reader.
func (e *edit) reportPlace(reader, named *node, after *tree) bool {
	readerNow, namedNow := after.byValue[reader.Value], after.byValue[named.Value]
	switch {
	case namedNow == nil:
		e.sayf("%s still reads %s, which is gone.", readerNow, named)
	case reader.holds(named) || readerNow.holds(namedNow) || readerNow.parent.has("parallel") && readerNow.parent.holds(namedNow):
		return false
	case named.order < reader.order && namedNow.order > readerNow.order:
		e.sayf("%s reads %s, which now comes after it.", readerNow, named)
	case named.order > reader.order && namedNow.order < readerNow.order:
		e.sayf("%s reads %s, which now comes before it.", readerNow, named)
	default:
		return false
	}
	return true
}

// titles names steps as they are called now, since arcturn's have the names of their places.
func titles(steps []*node, after *tree) string {
	var words []string
	for _, step := range steps {
		if now := after.byValue[step.Value]; now != nil {
			words = append(words, now.String())
		} else {
			words = append(words, "the deleted "+step.String())
		}
	}
	if words == nil {
		return "no step"
	}
	return enumerate(words)
}

func enumerate(words []string) string {
	if len(words) >= mostNamed {
		words = append(slices.Clone(words[:mostNamed-1]), "others")
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return words[0]
}
