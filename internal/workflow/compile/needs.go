package compile

import (
	"fmt"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
)

// checkParallelWorkflow checks a workflow as the parallel group that it may be.
func checkParallelWorkflow(at diag.Site, spec v1.WorkflowSpec) {
	if spec.Parallel == nil {
		return
	}
	checkRepetition(at, v1.Step{Parallel: spec.Parallel, Steps: spec.Steps})
	if spec.MaxTransitions != 0 {
		at.In("maxTransitions").Errorf("is only for workflows that are not parallel").Hint("remove it")
	}
	if spec.KeepGoing {
		at.In("keepGoing").Errorf("is only for workflows that are not parallel").
			Hint("remove it: every step runs that does not need a failed one")
	}
}

// linkNeeds turns the names in the needs of a group's members into positions. It leaves out those that
// it reports, so what remains has no cycle.
func linkNeeds(group *node) {
	names, positions := make([]string, len(group.members)), map[string]int32{}
	for i, member := range group.members {
		names[i], positions[member.spec.Name] = member.spec.Name, int32(i)
	}
	for _, step := range group.members {
		if len(step.spec.Needs) > 0 && group.spec.Parallel == nil {
			step.at.In("needs").Errorf("is only for members of a parallel group").
				Hint("add parallel: {} beside the steps that this one is among; without that, they run in written order")
			continue
		}
		for i, name := range step.spec.Needs {
			at := step.at.Element("needs", i).Near(name)
			switch position, found := positions[name]; {
			case !found:
				at.Failf("names %q, which is not a member of the same group", diag.Brief(name)).
					Suggest(name, names).Hint("a step can only need its siblings; name the group that holds the other step")
			case slices.Contains(step.Needs, position):
				at.Errorf("names %q twice", diag.Brief(name))
			default:
				step.Needs = append(step.Needs, position)
			}
		}
	}
	breakCycles(group)
	group.LinkNeeds()
}

// breakCycles reports the first cycle that each member closes, and removes every need that closes one.
func breakCycles(group *node) {
	var (
		path  []string
		depth = map[*node]int{}
		done  = map[*node]bool{}
		visit func(step *node)
	)
	visit = func(step *node) {
		if done[step] {
			return
		}
		depth[step], path = len(path), append(path, diag.Brief(step.spec.Name))
		reported := false
		step.Needs = slices.DeleteFunc(step.Needs, func(position int32) bool {
			needed := group.members[position]
			start, seen := depth[needed]
			if !seen || done[needed] {
				visit(needed)
				return false
			}
			if !reported {
				step.at.In("needs").Near(needed.spec.Name).Failf("make a cycle: %s", describeCycle(path[start:])).
					Hint("remove one of these needs; to repeat steps, give their group a loop")
			}
			reported = true
			return true
		})
		done[step], path = true, path[:len(path)-1]
	}
	for _, step := range group.members {
		visit(step)
	}
}

// describeCycle begins and ends with the last of the names, each of which needs the next.
func describeCycle(names []string) string {
	const longest = 8
	last := names[len(names)-1]
	if len(names) > longest {
		names = slices.Concat(names[:longest-2], []string{"…", last})
	}
	return last + " → " + strings.Join(names, " → ")
}

// needsHint says how a step can come to see one that runs beside it.
func needsHint(target, reader *node) string {
	group := commonGroup(target, reader)
	return fmt.Sprintf("add %s to the needs of '%s', or read it from a step after the group",
		group.memberHolding(target).spec.Name, group.memberHolding(reader).spec.Name)
}

// inRunOrder lists the steps inside a group, each after those that it needs and before its members.
func inRunOrder(group *node) (steps []*node) {
	for _, member := range group.InRunOrder() {
		step := group.members[member.Position]
		steps = append(append(steps, step), inRunOrder(step)...)
	}
	for _, step := range group.finally {
		steps = append(append(steps, step), inRunOrder(step)...)
	}
	return steps
}
