package engine

import (
	"bytes"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// The states of a member in a GraphFrame.
const (
	memberUnstarted = '.'
	memberLive      = 'r'
	memberEnded     = 'e'
	// memberUnmet has ended in a way that skips the members which need it.
	memberUnmet = 'x'
)

// newGraph is nil for a group whose members have no needs.
func newGraph(group *program.Step) *v1.GraphFrame {
	if !group.IsGraph() {
		return nil
	}
	return &v1.GraphFrame{Members: strings.Repeat(string(memberUnstarted), len(group.Children))}
}

func setMember(graph *v1.GraphFrame, index int32, state byte) {
	graph.Members = graph.Members[:index] + string(state) + graph.Members[index+1:]
}

// nextBranch is the first copy or member that could start now.
func (n *node) nextBranch() (index int32, found bool) {
	graph := n.Fan.Graph
	if graph == nil {
		return n.Fan.Next, n.Fan.Next < n.Fan.Total
	}
	i := slices.IndexFunc(n.step.Children, func(member *program.Step) bool { return canStart(member, graph.Members) })
	return int32(i), i >= 0
}

func canStart(member *program.Step, states string) bool {
	return states[member.Position] == memberUnstarted &&
		!slices.ContainsFunc(member.Needs, func(i int32) bool { return states[i] == memberUnstarted || states[i] == memberLive })
}

// startMember has a member of a graph go on from those that it needs, or skips it if one has failed.
func (t *transition) startMember(n *node, frame *v1.Frame) {
	graph, needs := n.Fan.Graph, n.step.Children[frame.Index].Needs
	setMember(graph, frame.Index, memberLive)
	if len(needs) == 0 {
		return
	}
	frame.Scope.After = 0
	for _, needed := range graph.Needed {
		if slices.Contains(needs, needed.Index) {
			frame.Scope.After = converge(frame.Scope.After, needed.After)
		}
		if needed.Index == needs[len(needs)-1] {
			frame.Scope.Prev = needed.Prev
		}
	}
	graph.Needed = slices.DeleteFunc(graph.Needed, func(needed v1.NeededMember) bool { return !n.isStillNeeded(needed.Index) })

	if i := slices.IndexFunc(needs, func(i int32) bool { return graph.Members[i] == memberUnmet }); i >= 0 {
		why := "it needs step '" + n.step.Children[needs[i]].DisplayName() + "', which did not succeed"
		t.decided[frame] = result{phase: v1.PhaseSkipped, cause: v1.Cause{Reason: v1.ReasonNeedsUnmet, Message: why}}
	}
}

func (n *node) isStillNeeded(index int32) bool {
	return slices.ContainsFunc(n.step.Children[index].NeededBy, func(i int32) bool { return n.Fan.Graph.Members[i] == memberUnstarted })
}

// endMember keeps of an ended member of a graph what those that need it start from.
func (n *node) endMember(member *node, ended *result) {
	graph, state := n.Fan.Graph, byte(memberEnded)
	if ended.blocks(member) || ended.phase == v1.PhaseCancelled || ended.cause.Reason == v1.ReasonNeedsUnmet {
		state = memberUnmet
	}
	setMember(graph, member.Index, state)
	if n.isStillNeeded(member.Index) {
		graph.Needed = append(graph.Needed, v1.NeededMember{Index: member.Index, Prev: member.Scope.Prev, After: member.Scope.After})
	}
}

// endClone takes the result of the clone in a parallel workflow. That is no member to count or to
// join, and no minSuccess makes up for it.
func (n *node) endClone(ended *result) {
	if ended.phase == v1.PhaseFailed {
		ended.cause.Fatal = true
		n.Fan.Failure = &ended.cause
	}
}

// learnedBefore is what the ended siblings of a member with needs have bound, and nil for any other frame.
func (n *node) learnedBefore() *v1.Scope {
	if n.Visit == nil || n.step.Needs == nil {
		return nil
	}
	return n.parent.Fan.Learned
}

// lookAheadInGraph counts the members that can start when the attempts now running have ended.
func (t tree) lookAheadInGraph(n *node, h Horizon) forecast {
	states, own := []byte(n.Fan.Graph.Members), forecast{passes: true}
	for _, frame := range n.Children {
		branch := t.lookAhead(n.child(frame), h)
		if branch.passes {
			states[frame.Index] = memberEnded
		}
		own = own.and(branch)
	}
	if n.settled() {
		return own
	}
	return own.and(h.startsInGraph(n.step, states))
}

// startsInGraph is what the members need that can start from the given states, which it changes. It
// goes wave by wave, past the members that are short or may be skipped.
func (h Horizon) startsInGraph(group *program.Step, states []byte) forecast {
	ways := forecast{passes: true}
	for before := ""; before != string(states); {
		before = string(states)
		ways = ways.then(h, func(h Horizon) forecast { return h.nextWave(group, states) })
	}
	if bytes.ContainsAny(states, string(memberUnstarted)+string(memberLive)) {
		return ways.ends()
	}
	return ways
}

func (h Horizon) nextWave(group *program.Step, states []byte) forecast {
	wave, before := forecast{passes: true}, string(states)
	room := len(states)
	if limit := int(group.Parallel.Concurrency); limit > 0 {
		room = limit - strings.Count(before, string(memberLive))
	}
	for _, member := range group.Children {
		if room <= 0 || !canStart(member, before) {
			continue
		}
		entry := h.entryOf(member)
		states[member.Position], room = memberEnded, room-1
		if !entry.passes {
			// It holds up only what needs it, and keeps its workers meanwhile.
			states[member.Position], entry.passes, entry.used = memberLive, true, entry.workers
		}
		wave = wave.and(entry)
	}
	return wave
}
