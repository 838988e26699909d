package program

import (
	"math/big"
	"slices"
)

// Links is what follows for a step from the needs in its group.
type Links struct {
	// Position is the step's place among its siblings.
	Position int32
	// NeededBy has the positions of the siblings that name it.
	NeededBy []int32
	// upstream has a bit for each sibling that it needs, directly or through others.
	upstream *big.Int
}

// LinkNeeds fills in the Links of a group's members, whose needs must have no cycle.
func (s *Step) LinkNeeds() {
	for i, member := range s.Children {
		member.Links = Links{Position: int32(i)}
	}
	for _, member := range s.Children {
		s.linkMember(member)
	}
}

func (s *Step) linkMember(member *Step) {
	if member.upstream != nil {
		return
	}
	member.upstream = new(big.Int)
	for _, position := range member.Needs {
		needed := s.Children[position]
		s.linkMember(needed)
		needed.NeededBy = append(needed.NeededBy, member.Position)
		member.upstream.Or(member.upstream, needed.upstream).SetBit(member.upstream, int(position), 1)
	}
}

// IsGraph reports whether any member of the step has needs.
func (s *Step) IsGraph() bool {
	return slices.ContainsFunc(s.Children, func(member *Step) bool { return member.Needs != nil })
}

// DependsOn reports whether another step is, or is inside, a sibling that this one needs, directly or
// through others.
func (s *Step) DependsOn(other *Step) bool {
	for at := range other.Outward {
		if at.Parent == s.Parent {
			return s.Needs != nil && !at.IsFinally && s.upstream.Bit(int(at.Position)) == 1
		}
	}
	return false
}

// NeedNames lists the steps that this one names in its needs.
func (s *Step) NeedNames() (names []string) {
	for _, position := range s.Needs {
		if needed := s.Parent.Children[position]; needed.Kind != KindClone {
			names = append(names, needed.Name)
		}
	}
	return names
}

// InRunOrder lists a group's members as they are written, but each after those that it needs.
func (s *Step) InRunOrder() []*Step {
	ordered, listed := make([]*Step, 0, len(s.Children)), make([]bool, len(s.Children))
	var list func(position int32)
	list = func(position int32) {
		if !listed[position] {
			listed[position] = true
			for _, needed := range s.Children[position].Needs {
				list(needed)
			}
			ordered = append(ordered, s.Children[position])
		}
	}
	for i := range s.Children {
		list(int32(i))
	}
	return ordered
}
