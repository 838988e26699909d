package draft

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// edit is a change while it is made to a workflow's values.
type edit struct {
	Change
	// before is the tree as the change found it. Its values are those that are being changed.
	before *tree
	step   *node
	value  *rewrite.Value
	// meanings are those of the workflow's references before steps were rearranged.
	meanings []meaning
	effects  []string
}

func begin(root *rewrite.Value, change Change) (e *edit, err error) {
	e = &edit{Change: change, before: newTree(root)}
	if len(e.before.nodes) > 2*compile.MaxSteps { // A file that is a little too long can still be shortened.
		return nil, fmt.Errorf("the workflow is far past the limit of %d steps, so shorten it in the editor", compile.MaxSteps)
	}
	if e.value, err = rewrite.FromJSON(change.Value); err != nil {
		return nil, err
	}
	if change.Op == Insert {
		if e.step = (&node{Value: e.value}); e.value.Kind != source.Map {
			return nil, errors.New("a new step needs its fields")
		}
		return e, nil
	}
	e.step, err = e.before.at(change.Step)
	return e, err
}

func (e *edit) sayf(format string, args ...any) {
	sentence := fmt.Sprintf(format, args...)
	if rest, found := strings.CutPrefix(sentence, "the "); found { // A name is in quotes, and keeps its case.
		sentence = "The " + rest
	}
	e.effects = append(e.effects, sentence)
}

// finish says where the step is now, and what else has changed.
func (e *edit) finish() outcome {
	const most = 10
	after := newTree(e.before.nodes[0].Value)
	e.compareMeanings(after)
	done := outcome{effects: foreign.Distinct(e.effects)}
	if more := len(done.effects) - most; more > 1 {
		done.effects = append(done.effects[:most], fmt.Sprintf("%d more such changes are not shown.", more))
	}
	if step := after.byValue[e.step.Value]; step != nil {
		done.step = step.path
	}
	return done
}

// nameNewSteps gives the new step and its members names that are free, as their first field.
func (e *edit) nameNewSteps() {
	names := foreign.NewStepNames(slices.Collect(maps.Keys(e.before.byName)))
	holder := &rewrite.Value{Kind: source.Map, Children: []*rewrite.Value{{Key: stepsKey, Kind: source.List, Children: []*rewrite.Value{e.value}}}}
	for _, step := range newTree(holder).nodes[1:] {
		name := step.name
		switch {
		case name == "" && step.kind() == kindGroup:
			name = names.New(kindGroup)
		case name == "":
			name = names.New("step")
		case e.before.byName[name] != nil:
			name = names.New(name)
		}
		step.Remove(step.Get("name"))
		step.put("name", rewrite.String(name))
	}
}

// rearrange inserts, deletes or moves the step.
func (e *edit) rearrange() error {
	if e.Op != Insert && e.step.parent == nil {
		return errors.New("the workflow itself is no step")
	}
	e.meanings = e.before.meanings()
	if e.Op == Delete {
		e.takeOut()
		e.unlink()
		return nil
	}
	target, err := e.before.at(e.Target)
	if err != nil {
		return err
	}
	group, key, err := e.destination(target)
	switch {
	case err != nil:
		return err
	case target == e.step && group != e.step:
		return nil
	case e.step.holds(target):
		return errors.New("a step cannot move into itself")
	}
	if group.Get(key) == nil || group.Get(key).Kind != source.List {
		group.put(key, &rewrite.Value{Kind: source.List})
	}
	list := group.Get(key)
	list.Remove(e.step.Value)
	position := len(list.Children)
	if e.Where == Before || e.Where == After {
		if position = slices.Index(list.Children, target.Value); e.Where == After {
			position++
		}
	}
	list.Insert(position, e.step.Value)
	if e.Op == Move && (group != e.step.parent || key != e.step.list) {
		e.takeOut()
		e.unlink()
		e.leaveSiblings()
	}
	return nil
}

// destination is the group, and the key of its list, that the step is to go to.
func (e *edit) destination(target *node) (group *node, key string, _ error) {
	switch {
	case (e.Where == Before || e.Where == After) && target.parent != nil:
		return target.parent, target.list, nil
	case e.Where == Into && target.kind() == kindGroup:
		return target, stepsKey, nil
	case e.Where == Finally && target.kind() == kindGroup:
		return target, finallyKey, nil
	}
	return nil, "", fmt.Errorf("%s has no place %s", target, source.Quote(string(e.Where)))
}

func (e *edit) takeOut() {
	list := e.step.parent.Get(e.step.list)
	if list.Remove(e.step.Value); len(list.Children) == 0 && e.step.list == finallyKey {
		e.step.parent.Remove(list)
	}
}

// unlink leads the needs and the jumps of the step's former siblings past it.
func (e *edit) unlink() {
	step, siblings := e.step, e.step.siblings()
	if e.before.byName[step.name] != step {
		return
	}
	next, nextTitle := v1.End, "the end"
	if step.position+1 < len(siblings) {
		next, nextTitle = siblings[step.position+1].name, siblings[step.position+1].String()
	}
	for _, sibling := range siblings {
		if sibling == step {
			continue
		}
		for _, jump := range sibling.jumps() {
			if jump.Text == step.name {
				jump.Text = next
				e.sayf("%s now jumps to %s, and no longer to %s.", sibling, nextTitle, step)
			}
		}
		e.passOnNeeds(sibling)
	}
}

// passOnNeeds makes a sibling that needed the step need what that one needed, so the rest keep their order.
func (e *edit) passOnNeeds(sibling *node) {
	needs := sibling.Get("needs")
	isNamed := func(name string) func(*rewrite.Value) bool {
		return func(need *rewrite.Value) bool { return need.Text == name }
	}
	position := slices.IndexFunc(needs.Items(), isNamed(e.step.name))
	if position < 0 {
		return
	}
	needs.Remove(needs.Children[position])
	var gained []string
	for _, need := range e.step.Get("needs").Items() {
		if need.Text != sibling.name && !slices.ContainsFunc(needs.Children, isNamed(need.Text)) {
			needs.Insert(position+len(gained), rewrite.String(need.Text))
			gained = append(gained, source.Quote(need.Text))
		}
	}
	if len(needs.Children) == 0 {
		sibling.Remove(needs)
	}
	if gained == nil {
		e.sayf("%s no longer needs %s.", sibling, e.step)
	} else {
		e.sayf("%s now needs %s in place of %s.", sibling, enumerate(gained), e.step)
	}
}

// leaveSiblings is for a step that has moved to another list, from where it cannot name them.
func (e *edit) leaveSiblings() {
	if needs := e.step.Get("needs"); len(needs.Items()) > 0 {
		e.step.Remove(needs)
		e.sayf("%s has lost its needs, which named steps of the group that it left.", e.step)
	}
	for _, jump := range e.step.jumps() {
		if jump.Text == v1.End {
			e.sayf("The jump of %s to %s now ends another list of steps.", e.step, v1.End)
		} else if jump.Text != e.step.name {
			e.sayf("%s still jumps to %s, which is no longer in the same list.", e.step, source.Quote(jump.Text))
		}
	}
}
