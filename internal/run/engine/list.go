package engine

import (
	"cmp"

	v1 "baton.dev/baton/api/v1alpha1"
)

// advanceList visits a group's members in order, or as their jumps say.
func (t *transition) advanceList(n *node) *result {
	list := n.List
	for list.At < count(n.step.Children) {
		if len(n.Children) == 0 {
			n.Children = []*v1.Frame{visitFrame(n.Path, n.step.Children[list.At])}
			if limit := n.step.MaxTransitions; limit > 0 && list.Transitions >= limit && wouldRun(t.view(n.only())) {
				return fatalf(v1.ReasonLimitExceeded, "%s needs more than its maxTransitions of %d", n.title(), limit)
			}
		}
		member := n.only()
		ended := t.advance(member)
		if ended == nil {
			return nil
		}
		n.Children = nil
		if ended.latest.Ran {
			list.Latest = ended.latest
		}
		if ended.blocks(member) {
			if ended.cause.Fatal || !member.step.KeepGoing {
				return failure(ended.cause).with(list.Latest)
			}
			list.Failure = cmp.Or(list.Failure, &ended.cause)
		}
		if ended.phase == v1.PhaseSkipped {
			list.At++
			continue
		}
		list.Transitions++
		if ended.sentBack {
			list.At = member.step.OnReject.To
			continue
		}
		next, err := follow(t.view(member))
		if err != nil {
			return expressionFailure(member, "next", err)
		}
		list.At = next
	}
	if list.Failure != nil {
		return failure(*list.Failure).with(list.Latest)
	}
	return &result{phase: v1.PhaseSucceeded, latest: list.Latest}
}

// wouldRun looks ahead at a step's when, since a skipped step is not a transition.
func wouldRun(v view) bool {
	member := v.at
	if member.step.When == nil {
		return true
	}
	wanted, err := member.step.When.Bool(v)
	return wanted || err != nil
}

// follow is the position of the member that comes after one that has ended.
func follow(v view) (int32, error) {
	member := v.at
	for _, jump := range member.step.Next {
		if jump.When == nil {
			return jump.To, nil
		}
		if taken, err := jump.When.Bool(v); taken || err != nil {
			return jump.To, err
		}
	}
	return member.parent.List.At + 1, nil
}
